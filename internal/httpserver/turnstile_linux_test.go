package httpserver

import (
	"bufio"
	"context"
	"crypto/sha256"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

// A probe's socket stands for the database's: it becomes readable after all the rest.
func TestSocketIsNotKeptWaitingBehindABacklogOfRequests(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const backlog = 3000
	var served, servedAtProbe atomic.Int64
	load := make([]byte, 1<<18)
	address := listen(t, func(ctx context.Context, l net.Listener) error {
		return Serve(ctx, l, Config{
			GraphQL: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				sha256.Sum256(load)
				served.Add(1)
			}),
			Routes: map[string]http.Handler{"/probe": http.HandlerFunc(func(http.ResponseWriter, *http.Request) { servedAtProbe.Store(served.Load()) })},
		})
	})
	clients := make([]*client, backlog+1)
	ask := func(c *client, path string) {
		if _, err := io.WriteString(c.conn, "GET "+path+" HTTP/1.1\r\nHost: test\r\n\r\n"); err != nil {
			t.Fatal(err)
		}
	}
	hear := func(c *client) {
		if response, err := http.ReadResponse(c.answers, nil); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("got %v, %v", response, err)
		}
	}
	for i := range clients {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil || conn.SetDeadline(time.Now().Add(time.Minute)) != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		clients[i] = &client{t, conn, bufio.NewReader(conn)}
		ask(clients[i], "/probe")
		hear(clients[i])
	}

	for _, c := range clients[:backlog] {
		ask(c, "/graphql")
	}
	ask(clients[backlog], "/probe")
	for _, c := range clients {
		hear(c)
	}
	if ahead := servedAtProbe.Load(); ahead > backlog/2 || served.Load() != backlog {
		t.Errorf("%d of %d requests were served, %d of them ahead of the probe", served.Load(), backlog, ahead)
	}
}
