package locker_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/memlock"
)

// The tests of this package run on a fake clock, so they can say exactly when
// things happen. What depends on a server is tested by lockertest.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errDown = errors.New("connection refused")

// A fault stands between a Locker and the store.
type fault func(ctx context.Context, ops []locker.Op, apply func() error) error

func refuse(context.Context, []locker.Op, func() error) error { return errDown }

func silence(ctx context.Context, _ []locker.Op, _ func() error) error {
	<-ctx.Done()
	return ctx.Err()
}

func dropReply(_ context.Context, _ []locker.Op, apply func() error) error {
	return errors.Join(apply(), errDown)
}

func delay(d time.Duration) fault {
	return func(_ context.Context, _ []locker.Op, apply func() error) error {
		defer time.Sleep(d)
		return apply()
	}
}

// A process is a Locker whose round trips can be counted and spoiled.
type process struct {
	locker.Locker
	t     *testing.T
	store *memlock.Store

	mu    sync.Mutex
	fault fault
	trips int
}

type wire struct {
	*memlock.Store
	process *process
}

func (w wire) Apply(ctx context.Context, ops []locker.Op) error {
	w.process.mu.Lock()
	fault := w.process.fault
	w.process.trips++
	w.process.mu.Unlock()
	apply := func() error { return w.Store.Apply(ctx, ops) }
	if fault == nil {
		return apply()
	}
	return fault(ctx, ops, apply)
}

// simulate runs test with two processes that share a store. The first has config.
func simulate(t *testing.T, config locker.Config, test func(t *testing.T, p, rival *process)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		store := new(memlock.Store)
		start := func(config locker.Config) *process {
			p := &process{t: t, store: store}
			p.Locker = locker.New(wire{store, p}, config)
			t.Cleanup(func() { _ = p.Close() })
			return p
		}
		test(t, start(config), start(locker.Config{}))
	})
}

func (p *process) suffer(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = f
}

// countTrips returns the round trips since it was last called.
func (p *process) countTrips() int {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	trips := p.trips
	p.trips = 0
	return trips
}

func (p *process) take(name string, opts ...locker.Option) *locker.Lock {
	p.t.Helper()
	lock, err := p.Acquire(p.t.Context(), name, opts...)
	expect(p.t, err, nil)
	return lock
}

func (p *process) try(name string, opts ...locker.Option) error {
	_, err := p.Acquire(p.t.Context(), name, opts...)
	return err
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func expectElapsed(t *testing.T, since time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(since); got != want {
		t.Errorf("took %v, want %v", got, want)
	}
}
