// Package turnstile lets the work that is under way go ahead of new requests.
//
// Go attends to sockets in the order that they became readable. When requests
// come faster than they can even be refused, each reply from the database or the
// lock service would wait behind thousands of them. So requests start in
// portions, and between two portions every readable socket has its turn, which
// for a new request is only to join the line here.
package turnstile

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/voucherd/voucherd/internal/batch"
)

const (
	// portionPerCore is a few milliseconds of work.
	portionPerCore = 64
	// At least one portion passes for each slowestPace, or work that does not
	// stand in the line, such as writing to subscribers, could starve it.
	slowestPace = 32 * time.Millisecond
)

// A Turnstile is the line in which requests wait to start. The cap on
// connections bounds it.
type Turnstile struct {
	portion int64
	// started counts the requests since the sockets last had their turn.
	started atomic.Int64
	line    *batch.Queue[struct{}, struct{}, struct{}]
	// owed is the number of portions that a slow turn has held up.
	owed int

	// A byte through this pipe marks a place in the order of readable sockets.
	reader, writer *os.File
	poller         syscall.RawConn
}

// New returns a Turnstile, which must be closed. metrics may be nil.
func New(metrics prometheus.Registerer) (t *Turnstile, err error) {
	t = &Turnstile{portion: int64(portionPerCore * runtime.GOMAXPROCS(0))}
	if t.reader, t.writer, err = os.Pipe(); err != nil {
		return nil, err
	}
	if t.poller, err = t.reader.SyscallConn(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	t.line = batch.NewQueue(batch.Limits{Size: int(t.portion)}, t.admit)
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "voucherd_graphql_requests_waiting",
		Help: "Requests and WebSocket messages that have arrived and wait for a processor.",
	}, func() float64 { return float64(t.line.Waiting()) })
	return t, nil
}

// Pass returns when the caller's request may start.
func (t *Turnstile) Pass() {
	if t.started.Add(1) > t.portion {
		_, _ = t.line.Do(context.Background(), struct{}{}, struct{}{}) // a failure only ends the wait early
	}
}

// Close lets everyone pass from now on.
func (t *Turnstile) Close() error { return errors.Join(t.writer.Close(), t.reader.Close()) }

func (t *Turnstile) admit(_ struct{}, calls []*batch.Call[struct{}, struct{}]) (err error) {
	if t.owed > 0 {
		t.owed--
	} else {
		start := time.Now()
		err = t.awaitSockets()
		t.owed = int(time.Since(start) / slowestPace)
	}
	t.started.Store(int64(len(calls) + t.line.Waiting())) // so that no newcomer overtakes a backlog
	return err
}

// awaitSockets returns after the sockets that are readable now have been
// noticed. Windows does not poll pipes, so there it returns at once.
func (t *Turnstile) awaitSockets() error {
	var mark [1]byte
	sent := false
	// A plain Read would find the byte at once, without waiting for its turn.
	err := t.poller.Read(func(uintptr) (done bool) {
		if sent {
			return true
		}
		_, err := t.writer.Write(mark[:])
		sent = err == nil
		return !sent
	})
	if sent {
		_, err = t.reader.Read(mark[:])
	}
	return err
}
