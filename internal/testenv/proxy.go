package testenv

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// Link is a network path to one server, which a test can break and mend. Faults
// apply to open connections as well as to new ones.
type Link struct {
	// Addr is the host:port to dial in place of the server's.
	Addr string
	// URL is the upstream URL with Addr as its host. It is empty if the upstream
	// was given as host:port.
	URL string

	t     testing.TB
	proxy *toxiproxy.Proxy
}

// Proxy puts an in-process toxiproxy in front of upstream, a URL or a host:port,
// until the test ends.
func Proxy(t testing.TB, upstream string) *Link {
	t.Helper()
	port, err := reservePort()
	must(t, err)
	t.Cleanup(port.release)
	l := &Link{Addr: port.addr(), t: t}
	if strings.Contains(upstream, "://") {
		u, err := url.Parse(upstream)
		must(t, err)
		upstream, u.Host = u.Host, l.Addr
		l.URL = u.String()
	}
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l.proxy = toxiproxy.NewProxy(api, t.Name(), l.Addr, upstream)
	must(t, l.proxy.Start())
	t.Cleanup(l.Cut)
	return l
}

// Silence discards everything in both directions, and closes nothing.
func (l *Link) Silence() {
	l.t.Helper()
	l.DropRequests()
	l.DropReplies()
}

// DropRequests discards what clients send.
func (l *Link) DropRequests() {
	l.t.Helper()
	l.add(`{"type": "timeout", "stream": "upstream"}`)
}

// DropReplies lets requests reach the server and discards its answers.
func (l *Link) DropReplies() {
	l.t.Helper()
	l.add(`{"type": "timeout", "stream": "downstream"}`)
}

// DelayReplies holds back each of the server's answers for d.
func (l *Link) DelayReplies(d time.Duration) {
	l.t.Helper()
	l.add(fmt.Sprintf(`{"type": "latency", "stream": "downstream", "attributes": {"latency": %d}}`, d.Milliseconds()))
}

// Cut closes every connection and refuses new ones.
func (l *Link) Cut() { l.proxy.Stop() }

// Heal ends every fault. Connections that were discarding data are closed,
// since a stream with a hole in it cannot be resumed.
func (l *Link) Heal() {
	l.t.Helper()
	l.proxy.Toxics.ResetToxics(l.t.Context())
	if !l.proxy.Enabled {
		// A child being forked may hold the old listener for a moment.
		must(l.t, poll(l.t.Context(), func(context.Context) error { return l.proxy.Start() }))
	}
}

// Redirect closes every connection and sends new ones to another host:port, as
// a load balancer does after a failover.
func (l *Link) Redirect(addr string) {
	l.t.Helper()
	l.Cut()
	must(l.t, l.proxy.Update(&toxiproxy.Proxy{Listen: l.Addr, Upstream: addr}))
	l.Heal()
}

func (l *Link) add(toxic string) {
	l.t.Helper()
	_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	must(l.t, err)
}
