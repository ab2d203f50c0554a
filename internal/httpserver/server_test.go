package httpserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestRoutes(t *testing.T) {
	cfg := Config{Routes: map[string]http.Handler{"GET /console": http.HandlerFunc(echo)}}
	withServer(t, cfg, func(_ *testing.T, s *testServer) {
		c := s.connect()
		c.send("POST /graphql").expect(200, "hi")
		c.send("POST /graphql/").expect(200, "hi")
		c.send("GET /console").expect(200, "hi")
		c.send("GET /").expect(200, "GraphiQL")
		c.send("GET /healthz").expect(200, "ok")
		c.send("GET /readyz").expect(200, "ok")
		c.send("GET /metrics").expect(404, "")
		c.send("GET /debug/pprof/").expect(404, "")
	})
}

func TestReadinessFollowsItsCheckWithoutRunningItPerRequest(t *testing.T) {
	var checks atomic.Int32
	cfg := Config{Ready: func(ctx context.Context) error {
		if checks.Add(1) == 1 {
			<-ctx.Done()
			return errors.New("database is silent")
		}
		return nil
	}}
	withServer(t, cfg, func(t *testing.T, s *testServer) {
		c := s.connect()
		for range 10 {
			c.send("GET /readyz").expect(503, "not ready\n")
		}
		c.send("GET /healthz").expect(200, "ok")
		time.Sleep(readinessReuse)
		c.send("GET /readyz").expect(200, "ok")
		if checks.Load() != 2 {
			t.Errorf("%d checks, want 2", checks.Load())
		}
	})
}

func TestSlowOversizedAndAmbiguousRequestsAreCutOff(t *testing.T) {
	withServer(t, Config{}, func(t *testing.T, s *testServer) {
		s.connect().expectClosedAfter(requestTimeout)
		if unasked, _ := io.ReadAll(s.connect().answers); len(unasked) > 0 {
			t.Errorf("a client that sent nothing got %q", unasked)
		}
		s.connect().send("POST /graphql", "Transfer-Encoding: identity").expect(400, "not valid HTTP")
		s.connect().send("POST /graphql", "Transfer Encoding: chunked").expect(400, "not valid HTTP")
		s.connect().write("POST /graphql HTTP/1.1\r\nHo").expectClosedAfter(requestTimeout)
		s.connect().write("POST /graphql HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\nhi").expectClosedAfter(requestTimeout)
		s.connect().write("POST /graphql HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\n").expect(408, `"limit":"read_timeout"`)
		s.connect().write("POST /graphql HTTP/1.1\r\nHost: test\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nhi").expect(400, "not valid HTTP")
		s.connect().send("GET /", slices.Repeat([]string{"A: b"}, maxHeaderFields)...).expect(431, `"limit":"headers"`)
		s.connect().send("GET /", "Cookie: "+strings.Repeat("x", 2*maxHeaderBytes)).expect(431, `"limit":"headers"`)

		idle := s.connect()
		idle.send("POST /graphql").expect(200, "hi")
		idle.expectClosedAfter(idleTimeout)

		deaf := s.connect().send("POST /graphql")
		time.Sleep(responseTimeout + time.Second)
		deaf.expectClosedAfter(0)
	})
}

func TestConnectionPastTheCapIsToldToRetryButProbesPass(t *testing.T) {
	registry := prometheus.NewRegistry()
	withServer(t, Config{MaxConnections: 2, Metrics: registry}, func(t *testing.T, s *testServer) {
		first, second := s.connect().send("POST /graphql?5s"), s.connect().send("POST /graphql?5s")
		time.Sleep(2 * evictAfter)
		header, last := s.connect().send("POST /graphql").expect(503, `"code":"UNAVAILABLE","limit":"connections","retryAfterMs":`)
		if header.Get("Retry-After") != "1" || !last {
			t.Errorf("refusal has headers %v, and ends the connection: %v", header, last)
		}
		s.connect().send("GET /healthz").expect(200, "ok")
		s.connect().send("GET /readyz").expect(200, "ok")
		s.connect().expectClosedAfter(overflowLifetime)
		if err := testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP voucherd_http_connections Open connections within the cap.
# TYPE voucherd_http_connections gauge
voucherd_http_connections 2
# HELP voucherd_http_connections_refused_total Connections that arrived past the cap.
# TYPE voucherd_http_connections_refused_total counter
voucherd_http_connections_refused_total 4
`)); err != nil {
			t.Error(err)
		}

		first.expect(200, "hi")
		second.expect(200, "hi")
		_ = first.conn.Close()
		synctest.Wait()
		s.connect().send("POST /graphql").expect(200, "hi")
	})
}

func TestRefusalsArePacedWithoutDelayingAdmissions(t *testing.T) {
	withServer(t, Config{MaxConnections: 1}, func(t *testing.T, s *testServer) {
		working := s.connect().send("POST /graphql?1h")
		start := time.Now()
		for range overflowSlots {
			s.connect().send("POST /graphql").expect(503, "connections")
		}
		next := s.connect().send("POST /graphql")
		_ = working.conn.Close()
		next.expect(200, "hi")
		if waited := time.Since(start); waited > hangUpDelay {
			t.Errorf("the first refusals and an admission waited %v", waited)
		}

		s.connect().send("POST /graphql").expect(503, "connections")
		if waited := time.Since(start); waited != overflowRest {
			t.Errorf("one more refusal waited %v, want %v", waited, overflowRest)
		}
	})
}

func TestIdleConnectionsMakeRoomAtTheCap(t *testing.T) {
	withServer(t, Config{MaxConnections: 2}, func(_ *testing.T, s *testServer) {
		idle, working := s.connect(), s.connect().send("POST /graphql?5s")
		idle.send("POST /graphql").expect(200, "hi")
		idle.write("P") // which is not yet a request
		s.connect().send("POST /graphql").expect(503, "connections")
		time.Sleep(evictAfter)
		s.connect().send("POST /graphql").expect(200, "hi")
		idle.expectClosedAfter(0)
		working.expect(200, "hi")
	})
}

func TestDrainFinishesRequestsAndWaitsForNothingElse(t *testing.T) {
	withServer(t, Config{}, func(t *testing.T, s *testServer) {
		working, idle, silent := s.connect().send("POST /graphql?2s"), s.connect(), s.connect()
		idle.send("POST /graphql").expect(200, "hi")
		invited := s.connect().write("POST /graphql HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
		invited.expect(100, "")
		start := time.Now()
		s.shutDown()
		idle.expectClosedAfter(0)
		silent.expectClosedAfter(0)
		invited.write("hi").expect(200, "hi")
		working.expect(200, "hi")
		if err := s.wait(); err != nil || time.Since(start) > 3*time.Second {
			t.Errorf("drained in %v with error %v", time.Since(start), err)
		}
	})
}

func TestDrainDelayFailsReadinessWhileStillServing(t *testing.T) {
	withServer(t, Config{DrainDelay: 5 * time.Second}, func(t *testing.T, s *testServer) {
		s.shutDown()
		time.Sleep(4 * time.Second)
		s.connect().send("GET /readyz").expect(503, "draining")
		s.connect().send("GET /healthz").expect(200, "ok")
		if _, last := s.connect().send("POST /graphql").expect(200, "hi"); !last {
			t.Error("the client was not told to move on")
		}
	})
}

func TestDrainGivesUpOnAStuckRequest(t *testing.T) {
	withServer(t, Config{}, func(t *testing.T, s *testServer) {
		stuck := s.connect().send("POST /graphql?1h")
		s.shutDown()
		stuck.expectClosedAfter(drainTimeout)
		if err := s.wait(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Serve returned %v", err)
		}
	})
}

func TestOnlyListedOriginsMayCallFromABrowser(t *testing.T) {
	const shop = "https://shop.example.com"
	for name, test := range map[string]struct {
		listed []string
		want   string
	}{
		"off":       {nil, ""},
		"listed":    {[]string{" HTTPS://Shop.example.com:443/"}, shop},
		"subdomain": {[]string{"https://*.example.com"}, shop},
		"other":     {[]string{"https://example.com", "http://shop.example.com"}, ""},
		"any":       {[]string{"*"}, "*"},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, Config{CORSOrigins: test.listed}, func(t *testing.T, s *testServer) {
				c := s.connect()
				actual, _ := c.send("POST /graphql", "Origin: "+shop).expect(200, "hi")
				if got := actual.Get("Access-Control-Allow-Origin"); got != test.want {
					t.Errorf("allowed %q, want %q", got, test.want)
				}
				if test.listed == nil {
					return
				}
				preflight, _ := c.send("OPTIONS /graphql", "Origin: "+shop, "Access-Control-Request-Method: POST",
					"Access-Control-Request-Headers: authorization,content-type").expect(204, "")
				if got := preflight.Get("Access-Control-Allow-Origin"); got != test.want {
					t.Errorf("preflight allowed %q, want %q", got, test.want)
				}
			})
		})
	}
}

func TestOriginThatCouldNeverMatchOrMatchesTooMuchIsRefused(t *testing.T) {
	for _, origin := range []string{"shop.example.com", "https://shop.example.com/app", "https://*example.com", "localhost:3000"} {
		if _, err := ParseOrigins([]string{origin}); err == nil || !strings.Contains(err.Error(), origin) {
			t.Errorf("%s gave %v", origin, err)
		}
	}
}

func TestGraphiQLLinkKeepsTheTokenInTheFragment(t *testing.T) {
	const query = "mutation { buy(note: \"a+b & 100% #1\") }\n"
	base, fragment, _ := strings.Cut(GraphiQLLink("http://localhost:8081/", "a.b.c", query), "#")
	values, err := url.ParseQuery(fragment)
	if err != nil || base != "http://localhost:8081/" || values.Get("token") != "a.b.c" || values.Get("query") != query {
		t.Errorf("got %s with %v, %v", base, values, err)
	}
}

// listen serves on a real socket until the test ends, and returns its address.
func listen(tb testing.TB, serve func(context.Context, net.Listener) error) string {
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- serve(tb.Context(), listener) }()
	tb.Cleanup(func() {
		if err := <-served; err != nil {
			tb.Error(err)
		}
	})
	return listener.Addr().String()
}

// ask sends a request on a new connection, and leaves that open.
func ask(tb testing.TB, address string) {
	conn, err := new(net.Dialer).DialContext(tb.Context(), "tcp", address)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, "GET /graphql HTTP/1.1\r\nHost: test\r\n\r\n")
	answer := make([]byte, len("HTTP/1.1 200"))
	if _, err := io.ReadFull(conn, answer); err != nil || !slices.Equal(answer, []byte("HTTP/1.1 200")) {
		tb.Fatalf("got %q, %v", answer, err)
	}
}

func TestOpsServerAnswersAndStopsCleanly(t *testing.T) {
	ask(t, listen(t, func(ctx context.Context, l net.Listener) error {
		return ServeOps(ctx, l, http.HandlerFunc(echo), slog.Default())
	}))
}

func memoryInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a sync.Pool outlasts one collection
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func TestOpenConnectionCostsLittleMemory(t *testing.T) {
	address := listen(t, func(ctx context.Context, l net.Listener) error {
		return Serve(ctx, l, Config{GraphQL: http.HandlerFunc(echo)})
	})
	const connections = 300
	before := memoryInUse()
	for range connections {
		ask(t, address)
	}
	if each := (memoryInUse() - before) / connections; each > 40<<10 {
		t.Errorf("a connection costs %d bytes", each)
	}
}

// scarceListener fails as a process does that has no file descriptor left.
type scarceListener struct {
	net.Listener
	failures int
}

func (l *scarceListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestServerOutlastsAFailureToAccept(t *testing.T) {
	ask(t, listen(t, func(ctx context.Context, l net.Listener) error {
		return Serve(ctx, &scarceListener{l, 2}, Config{GraphQL: http.HandlerFunc(echo), Logger: slog.New(slog.DiscardHandler)})
	}))
}
