package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"
)

// wantNoReply sends an inline Redis command and checks that the connection
// stays open and silent.
func wantNoReply(t *testing.T, addr, command string) {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s\r\n", command)
	must(t, err)
	must(t, conn.SetReadDeadline(time.Now().Add(quiet)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read after %q: %v, want a timeout", command, err)
	}
}

func TestProxyFaultsAndHeals(t *testing.T) {
	t.Parallel()
	server := PrivateRedis(t)
	link := Proxy(t, server.URL)

	link.DropReplies()
	wantNoReply(t, link.Addr, "SET key delivered")
	must(t, poll(t.Context(), func(ctx context.Context) error {
		_, err := redisDo(ctx, server.Addr, "GET", "key")
		return err
	}))
	link.Heal()

	link.Silence()
	wantNoReply(t, link.Addr, "SET key discarded")
	link.Cut()
	if accepts(t.Context(), link.Addr) == nil {
		t.Error("a cut link accepts connections")
	}
	link.Heal()
	wantRedisValue(t, link.Addr, "key", "delivered")

	other := PrivateRedis(t)
	other.do("SET", "key", "elsewhere")
	link.Redirect(other.Addr)
	link.DelayReplies(quiet / 3)
	start := time.Now()
	wantRedisValue(t, link.Addr, "key", "elsewhere")
	if took := time.Since(start); took < quiet/4 {
		t.Errorf("a delayed reply came after %v", took)
	}
}
