package httpserver

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/valyala/fasthttp"
)

// The first header that fasthttp writes starts its clock, a goroutine that never
// ends, and so must not belong to a test's bubble.
var _ = new(fasthttp.ResponseHeader).Header()

// pipeListener connects clients with no socket, so that the real timeouts can
// run on synctest's clock.
type pipeListener struct {
	arrivals chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.arrivals:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { l.once.Do(func() { close(l.closed) }); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

type testServer struct {
	t        *testing.T
	listener *pipeListener
	shutDown func()
	// wait returns what Serve returned.
	wait func() error
}

// echo answers with the request's body, after the delay that its URL asks for.
func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusRequestTimeout)
		return
	}
	delay, _ := time.ParseDuration(r.URL.RawQuery)
	select {
	case <-time.After(delay):
		_, _ = w.Write(body)
	case <-r.Context().Done():
	}
}

func withServer(t *testing.T, cfg Config, test func(*testing.T, *testServer)) {
	synctest.Test(t, func(t *testing.T) {
		if cfg.Logger = slog.New(slog.DiscardHandler); cfg.GraphQL == nil {
			cfg.GraphQL = http.HandlerFunc(echo)
		}
		ctx, cancel := context.WithCancel(t.Context())
		listener := &pipeListener{arrivals: make(chan net.Conn), closed: make(chan struct{})}
		served := make(chan error, 1)
		go func() { served <- Serve(ctx, listener, cfg) }()
		s := &testServer{t, listener, cancel, sync.OnceValue(func() error { return <-served })}
		test(t, s)
		cancel()
		_ = s.wait()
		time.Sleep(time.Second) // a handler that the drain gave up on has yet to learn of it
	})
}

type client struct {
	t       *testing.T
	conn    net.Conn
	answers *bufio.Reader
}

func (s *testServer) connect() *client {
	near, far := net.Pipe()
	s.t.Cleanup(func() { _ = near.Close() })
	s.listener.arrivals <- far
	synctest.Wait()
	return &client{s.t, near, bufio.NewReader(near)}
}

func (c *client) write(text string) *client {
	go func() { _, _ = io.WriteString(c.conn, text) }()
	synctest.Wait()
	return c
}

// send starts a request such as "GET /healthz", whose body is "hi".
func (c *client) send(request string, headers ...string) *client {
	return c.write(request + " HTTP/1.1\r\n" + strings.Join(append(headers, "Host: test", "Content-Length: 2"), "\r\n") + "\r\n\r\nhi")
}

// expect reads a response, and returns its headers and whether it ends the connection.
func (c *client) expect(status int, fragment string) (header http.Header, last bool) {
	c.t.Helper()
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		c.t.Fatalf("no response: %v", err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), fragment) {
		c.t.Errorf("got %d %q, want %d with %q", response.StatusCode, body, status, fragment)
	}
	synctest.Wait()
	return response.Header, response.Close
}

// expectClosedAfter waits for the server to hang up.
func (c *client) expectClosedAfter(want time.Duration) {
	c.t.Helper()
	start := time.Now()
	_, _ = io.Copy(io.Discard, c.answers)
	if took := time.Since(start); took < want || took > want+time.Second {
		c.t.Errorf("closed after %v, want %v", took, want)
	}
}
