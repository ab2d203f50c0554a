package clienttest

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// startExample runs examples/apollo, and reports what it prints and then how it exited.
func startExample(t *testing.T, token, voucherID, baseURL string) *subscriber {
	const folder = "../../examples/apollo"
	if _, err := exec.LookPath("node"); err != nil {
		missing(t, "Node")
	}
	if _, err := os.Stat(folder + "/node_modules"); err != nil {
		missing(t, "Apollo Client")
	}
	node := exec.CommandContext(t.Context(), "node", "main.js", voucherID, baseURL+"/graphql")
	node.Dir, node.Env = folder, append(os.Environ(), "TOKEN="+token)
	output := must(node.StdoutPipe())
	node.Stderr = node.Stdout
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	s := &subscriber{t, make(chan string, 1000)}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			s.messages <- lines.Text()
		}
		_ = node.Wait()
		s.messages <- node.ProcessState.String()
	}()
	return s
}

func TestApolloExampleBuysOnceThroughALostReplyAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	link := testenv.Proxy(t, database)
	first, second, cutOff := startReplica(t, database), startReplica(t, database), startReplica(t, link.URL)
	link.Cut()
	// With a limit of two, only the requestId keeps a retry from buying again.
	first.create("tea", service.NewVoucher{TotalStock: 2, PerUserLimit: 2, StartsAt: new(time.Now().Add(time.Hour))})

	var current atomic.Pointer[replica]
	current.Store(first)
	var attempts atomic.Int32
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward := func(target *replica, w http.ResponseWriter) {
			httputil.NewSingleHostReverseProxy(must(url.Parse(target.URL))).ServeHTTP(w, r)
		}
		if bytes.Contains(body, []byte("query Sale")) {
			first.edit("tea", service.VoucherEdit{StartsAt: to(time.Now().Add(2 * time.Second))})
			time.Sleep(time.Second) // a public read may be that old
		}
		if bytes.Contains(body, []byte("mutation Buy")) {
			switch attempts.Add(1) {
			case 1:
				reply := httptest.NewRecorder()
				if forward(first, reply); strings.Contains(reply.Body.String(), "NOT_STARTED") {
					t.Error("the countdown ended before the start")
				}
				panic(http.ErrAbortHandler)
			case 2:
				forward(cutOff, w)
				return
			}
		}
		forward(current.Load(), w)
	}))
	context.AfterFunc(t.Context(), balancer.Close)

	example := startExample(t, tokenOf(access.Caller{ID: "ann"}), "tea", balancer.URL)
	example.await("NO_ANSWER: trying again")
	example.await("UNAVAILABLE: trying again")
	example.await("PURCHASED: ")
	if stock := second.voucher("tea").Stock; stock != 1 {
		t.Errorf("%d units are left, want 1", stock)
	}
	current.Store(second)
	first.stop()
	second.buy("bob", "tea")
	example.await("0 left, SOLD_OUT")
	example.await("exit status 0")
}

func TestApolloExampleGivesUpOnABadToken(t *testing.T) {
	t.Parallel()
	example := startExample(t, "nonsense", "tea", startReplica(t, sqlite(t)).URL)
	example.await("token is not a JWT")
	example.await("exit status 1")
}
