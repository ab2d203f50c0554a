package httpserver

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/voucherd/voucherd/internal/batch"
)

// portionPerCore is a few milliseconds of work.
const portionPerCore = 64

// A turnstile lets the work that is under way go ahead of new requests.
//
// Go attends to sockets in the order that they became readable. When requests
// come faster than they can even be refused, each reply from the database or the
// lock service would wait behind thousands of them. So requests start in
// portions, and between two portions every readable socket has its turn, which
// for a new request is only to join the line here.
type turnstile struct {
	next    http.Handler
	portion int64
	// started counts the requests since the sockets last had their turn.
	started atomic.Int64
	line    *batch.Queue[struct{}, struct{}, struct{}]

	// A byte through this pipe marks a place in the order of readable sockets.
	reader, writer *os.File
	poller         syscall.RawConn
}

func newTurnstile(next http.Handler, metrics prometheus.Registerer) (t *turnstile, err error) {
	t = &turnstile{next: next, portion: int64(portionPerCore * runtime.GOMAXPROCS(0))}
	if t.reader, t.writer, err = os.Pipe(); err != nil {
		return nil, err
	}
	if t.poller, err = t.reader.SyscallConn(); err != nil {
		return nil, errors.Join(err, t.close())
	}
	t.line = batch.NewQueue(batch.Limits{Size: int(t.portion)}, t.admit) // the cap on connections bounds it
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "voucherd_http_requests_waiting",
		Help: "GraphQL requests that have arrived and wait for a processor.",
	}, func() float64 { return float64(t.line.Waiting()) })
	return t, nil
}

func (t *turnstile) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if t.started.Add(1) > t.portion {
		_, _ = t.line.Do(context.Background(), struct{}{}, struct{}{}) // a broken pipe only ends the wait early
	}
	t.next.ServeHTTP(w, r)
}

func (t *turnstile) admit(_ struct{}, calls []*batch.Call[struct{}, struct{}]) error {
	err := t.awaitSockets()
	t.started.Store(int64(len(calls) + t.line.Waiting())) // so that no newcomer overtakes a backlog
	return err
}

// awaitSockets returns after the sockets that are readable now have been noticed.
func (t *turnstile) awaitSockets() error {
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

func (t *turnstile) close() error { return errors.Join(t.writer.Close(), t.reader.Close()) }
