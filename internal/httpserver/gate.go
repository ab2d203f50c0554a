package httpserver

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	// overflowSlots bounds the connections past the cap. They are accepted only
	// to be told so, or to answer a health probe, and last overflowLifetime at most.
	overflowSlots    = 1024
	overflowLifetime = 2 * time.Second
	// overflowRest keeps a used slot empty, for about 2,000 refusals a second at
	// most. A refusal costs more than a purchase, so clients that reconnect at
	// once would otherwise take the processor from those who were let in.
	overflowRest = 500 * time.Millisecond
	// At the cap, connections idle for evictAfter make room for new ones.
	// Otherwise phones that already have their answer would shut out the rest.
	evictAfter = time.Second
	evictEvery = 100 * time.Millisecond
)

// A gate accepts connections, up to a cap on open ones.
type gate struct {
	listener net.Listener
	limit    int
	overflow chan struct{}
	vacated  chan struct{}
	refused  prometheus.Counter
	// evictedAt belongs to the goroutine that accepts.
	evictedAt time.Time

	mu       sync.Mutex
	admitted map[*connection]struct{}
}

func newGate(listener net.Listener, limit int, metrics prometheus.Registerer) *gate {
	g := &gate{
		listener: listener,
		limit:    limit,
		overflow: make(chan struct{}, overflowSlots),
		vacated:  make(chan struct{}, 1),
		admitted: map[*connection]struct{}{},
		refused: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "voucherd_http_connections_refused_total",
			Help: "Connections that arrived past the cap.",
		}),
	}
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "voucherd_http_connections",
		Help: "Open connections within the cap.",
	}, func() float64 { return float64(g.open()) })
	return g
}

func (g *gate) accept() (*connection, error) {
	socket, err := g.listener.Accept()
	if err != nil {
		return nil, err
	}
	// While this waits, later arrivals queue in the kernel, where they cost nothing.
	for !g.makeRoom() {
		select {
		case g.overflow <- struct{}{}:
			return g.turnAway(socket), nil
		case <-g.vacated:
		case <-time.After(evictEvery):
		}
	}
	return g.admit(socket), nil
}

// makeRoom reports whether one more connection fits within the cap.
func (g *gate) makeRoom() bool {
	if g.open() >= g.limit && time.Since(g.evictedAt) >= evictEvery {
		g.closeIdle(evictAfter)
		g.evictedAt = time.Now()
	}
	return g.open() < g.limit
}

func (g *gate) open() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.admitted)
}

func (g *gate) admit(socket net.Conn) *connection {
	dropWhenSilent(socket)
	c := &connection{Conn: socket}
	c.setIdle(true)
	c.release = sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.admitted, c)
		select {
		case g.vacated <- struct{}{}:
		default:
		}
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted[c] = struct{}{}
	return c
}

// turnAway marks a connection that holds an overflow slot.
func (g *gate) turnAway(socket net.Conn) *connection {
	g.refused.Inc()
	expiry := time.AfterFunc(overflowLifetime, func() { _ = socket.Close() })
	return &connection{Conn: socket, overflow: true, release: sync.OnceFunc(func() {
		expiry.Stop()
		time.AfterFunc(overflowRest, func() { <-g.overflow })
	})}
}

// closeIdle closes the connections that have had no request for the given time.
func (g *gate) closeIdle(atLeast time.Duration) { g.closeIdleSince(int64(time.Since(epoch) - atLeast)) }

func (g *gate) closeAll() { g.closeIdleSince(busy) }

func (g *gate) closeIdleSince(cutoff int64) {
	var idle []*connection
	g.mu.Lock()
	for c := range g.admitted {
		if c.idleSince.Load() <= cutoff {
			idle = append(idle, c)
		}
	}
	g.mu.Unlock()
	for _, c := range idle {
		if c.idleSince.Load() <= cutoff { // a request may have come meanwhile
			_ = c.Close()
		}
	}
}

// epoch lets a reading of the monotonic clock fit in an atomic integer.
var epoch = time.Now()

// busy is the idleSince of a connection with a request in flight.
const busy = 1<<63 - 1

type connection struct {
	net.Conn
	overflow  bool
	idleSince atomic.Int64
	release   func()
}

func (c *connection) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *connection) setIdle(idle bool) {
	since := int64(busy)
	if idle {
		since = int64(time.Since(epoch))
	}
	c.idleSince.Store(since)
}

type overflowKey struct{}

func markOverflow(ctx context.Context, c *connection) context.Context {
	if c.overflow {
		return context.WithValue(ctx, overflowKey{}, true)
	}
	return ctx
}

func isOverflow(r *http.Request) bool { return r.Context().Value(overflowKey{}) != nil }
