package clienttest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const (
	secret = "a secret for the tests of clients"
	// patience is reached only by a test that is failing.
	patience = 90 * time.Second
)

var admin = access.Caller{ID: "root", Roles: access.Admin}

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// missing skips a test for want of something that `make test` installs, or in CI fails it.
func missing(t *testing.T, what string) {
	t.Helper()
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed; `make test` installs it", what)
}

func tokenOf(caller access.Caller) string { return must(auth.Sign([]byte(secret), caller, time.Hour)) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type replica struct {
	*app.App
	t    *testing.T
	stop func()
}

func sqlite(t *testing.T) string { return "sqlite:" + t.TempDir() + "/test.db" }

func startReplica(t *testing.T, database string, flags ...string) *replica {
	t.Helper()
	config := must(app.ParseConfig(append(flags,
		"--listen=127.0.0.1:0", "--database-pool=4", "--log-level=error", "--jwt-secret="+secret, "--database="+database)...))
	ctx, cancel := context.WithCancel(t.Context())
	server := must(app.Open(ctx, config, os.Stderr))
	ended := make(chan error, 1)
	go func() { ended <- server.Run(ctx) }()
	r := &replica{App: server, t: t, stop: sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the replica did not stop cleanly: %v", err)
		}
	})}
	t.Cleanup(r.stop)
	return r
}

// persist repeats a call for as long as a starved or recovering database is unavailable.
func persist[T any](t *testing.T, call func() (T, error)) (value T) {
	t.Helper()
	eventually(t, "the database answers", func() bool {
		var err error
		value, err = call()
		if refusals := service.Refusals(err); err != nil && (len(refusals) == 0 || refusals[0].Code != service.CodeUnavailable) {
			t.Fatal(err)
		}
		return err == nil
	})
	return value
}

// create fills in the title and the limit, if they are left out.
func (r *replica) create(id string, v service.NewVoucher) {
	r.t.Helper()
	v.ID, v.PerUserLimit = &id, max(1, v.PerUserLimit)
	if v.Title == "" {
		v.Title = "Tea"
	}
	persist(r.t, func() (*service.Voucher, error) { return r.Service.CreateVoucher(r.t.Context(), admin, v) })
}

func (r *replica) edit(id string, edit service.VoucherEdit) {
	r.t.Helper()
	persist(r.t, func() (*service.Voucher, error) { return r.Service.UpdateVoucher(r.t.Context(), admin, id, edit) })
}

func to[T any](value T) service.Edit[T] { return service.Edit[T]{Given: true, Value: &value} }

func (r *replica) voucher(id string) *service.Voucher {
	r.t.Helper()
	return persist(r.t, func() (*service.Voucher, error) { return r.Service.Voucher(r.t.Context(), admin, id) })
}

type order struct{ ID, Code string }

func (r *replica) buy(buyer, voucherID string) order {
	r.t.Helper()
	var answer struct {
		Data struct{ PurchaseVoucher struct{ Order order } }
	}
	eventually(r.t, buyer+" has an order", func() bool {
		response := r.post(access.Caller{ID: buyer}, fmt.Sprintf(`mutation { purchaseVoucher(voucherId: %q) { order { id code } } }`, voucherID), "*/*")
		defer response.Body.Close()
		return json.Unmarshal(must(io.ReadAll(response.Body)), &answer) == nil && answer.Data.PurchaseVoucher.Order.ID != ""
	})
	return answer.Data.PurchaseVoucher.Order
}

func (r *replica) post(caller access.Caller, query, accept string) *http.Response {
	body := fmt.Sprintf(`{"query":%s}`, must(json.Marshal(query)))
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL+"/graphql", strings.NewReader(body)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}}
	if caller.SignedIn() {
		request.Header.Set("Authorization", "Bearer "+tokenOf(caller))
	}
	return must(http.DefaultClient.Do(request))
}
