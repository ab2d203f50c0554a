package drill_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const (
	secret = "a secret of thirty-two bytes or more"
	units  = 20
)

var admin = access.Caller{ID: "admin", Roles: access.Admin}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a real server with a database of its own.
func serve(t *testing.T) *app.App {
	t.Helper()
	config, err := app.ParseConfig("--listen=127.0.0.1:0", "--jwt-secret="+secret, "--database=sqlite:"+filepath.Join(t.TempDir(), "drill.db"))
	must(t, err)
	server, err := app.Open(t.Context(), config, io.Discard)
	must(t, err)
	stopped := make(chan error)
	go func() { stopped <- server.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
	return server
}

func crowd(urls ...string) drill.Crowd {
	return drill.Crowd{
		URLs: urls, Secret: []byte(secret), Buyers: 60, Connections: 8, Patience: time.Minute, TimeLimit: 2 * time.Minute,
	}
}

func onlyVoucher(t *testing.T, server *app.App) *service.Voucher {
	t.Helper()
	page, err := server.Service.Vouchers(t.Context(), admin, service.VoucherFilter{}, service.PageRequest{First: 2})
	must(t, err)
	if len(page.Nodes) != 1 {
		t.Fatalf("the server has %d vouchers, want 1", len(page.Nodes))
	}
	return page.Nodes[0]
}

// A reply has every field that the drill asks for and that a lie changes.
type reply struct {
	Data struct {
		PurchaseVoucher *answer `json:",omitzero"`
		Voucher         *stock  `json:",omitzero"`
		Orders          *struct {
			Nodes    []drill.Order
			PageInfo json.RawMessage
		} `json:",omitzero"`
		Now, Change json.RawMessage `json:",omitzero"`
	}
	Errors []json.RawMessage `json:",omitzero"`
}

type stock struct{ TotalStock, Stock int }

type answer struct {
	Outcome      service.Outcome
	RetryAfterMs int
	Order        *drill.Order
}

// liar is a proxy that lets lie change each of a server's replies, one at a time.
func liar(t *testing.T, server *app.App, lie func(*reply)) string {
	var oneAtATime sync.Mutex
	return proxy(t, func(w http.ResponseWriter, r *http.Request) {
		var said reply
		if err := json.Unmarshal(forward(server, r), &said); err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		lie(&said)
		_ = json.NewEncoder(w).Encode(said)
	})
}

func proxy(t *testing.T, handle http.HandlerFunc) string {
	front := httptest.NewServer(handle)
	t.Cleanup(front.Close)
	return front.URL
}

// forward returns the server's reply, or nothing.
func forward(server *app.App, r *http.Request) []byte {
	req, _ := http.NewRequestWithContext(context.Background(), r.Method, server.URL+r.URL.Path, r.Body)
	req.Header, req.Close = r.Header, true
	response, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

func isPurchase(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte("purchaseVoucher"))
}

// results spells out the five verdicts, as in "pass fail pass untested pass".
func results(verdicts []drill.Verdict) string {
	var words []string
	for _, v := range verdicts {
		words = append(words, string(v.Result))
	}
	return strings.Join(words, " ")
}
