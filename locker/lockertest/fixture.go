package lockertest

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/voucherd/voucherd/locker"
)

const (
	// patience bounds every wait for something that must happen.
	patience = time.Minute
	// shortLease is for tests that wait for a lease. It leaves a starved
	// process well over a second to renew.
	shortLease = 3 * time.Second
)

var (
	// steady outlasts any test, so nothing passes because a lease ran out.
	steady = locker.Config{TTL: 10 * time.Minute, Timeout: patience}
	brief  = locker.Config{TTL: shortLease, Timeout: patience}
)

// A fixture is one test, with a lock name that is its own.
type fixture struct {
	*testing.T
	backend Backend
	name    string
}

func newFixture(t *testing.T, backend Backend) *fixture {
	return &fixture{T: t, backend: backend, name: "lockertest:" + rand.Text()}
}

// A process is a Locker with a driver of its own.
type process struct {
	locker.Locker
	*spy
	f *fixture
}

func (f *fixture) process(config locker.Config) *process {
	return f.processOn(f.backend.Connect(f.T), config)
}

func (f *fixture) processOn(driver locker.Driver, config locker.Config) *process {
	s := &spy{driver: driver}
	p := &process{Locker: locker.New(spyDriver{s}, config), spy: s, f: f}
	f.Cleanup(func() { _ = p.Close() })
	return p
}

// try acquires the fixture's lock.
func (p *process) try(opts ...locker.Option) (*locker.Lock, error) {
	return p.Acquire(p.f.Context(), p.f.name, opts...)
}

func (p *process) take(opts ...locker.Option) *locker.Lock {
	p.f.Helper()
	lock, err := p.try(opts...)
	p.f.expect("Acquire", err, nil)
	return lock
}

func (p *process) findsBusy() {
	p.f.Helper()
	_, err := p.try()
	p.f.expect("Acquire", err, locker.ErrBusy)
}

// startWaiting acquires in the background, and returns once the process has been
// refused and is listening. The function that it returns waits for the lock.
func (p *process) startWaiting() func() *locker.Lock {
	p.f.Helper()
	wakes, refusals := p.wakes.Load(), p.refusals.Load()
	var lock *locker.Lock
	done := make(chan error, 1)
	go func() {
		var err error
		lock, err = p.try(locker.Wait(patience))
		done <- err
	}()
	p.f.eventually("the waiter listens", func() bool { return p.wakes.Load() > wakes && p.refusals.Load() > refusals+1 })
	return func() *locker.Lock {
		p.f.Helper()
		p.f.expect("the waiter's Acquire", <-done, nil)
		return lock
	}
}

// expect ends the test unless err is want, which may be nil.
func (f *fixture) expect(what string, err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("%s: got error %v, want %v", what, err, want)
	}
}

func (f *fixture) release(lock *locker.Lock, want error) {
	f.Helper()
	f.expect("Release", lock.Release(f.Context()), want)
}

func (f *fixture) expectHeld(lock *locker.Lock, want bool) {
	f.Helper()
	if held, err := lock.Held(f.Context()); held != want || err != nil {
		f.Fatalf("Held = %v, %v; want %v", held, err, want)
	}
}

func (f *fixture) awaitLoss(lock *locker.Lock) {
	f.Helper()
	f.eventually("the lock's context ends", func() bool { return lock.Context().Err() != nil })
	f.expect("the cause of the lock's context", context.Cause(lock.Context()), locker.ErrLost)
}

func (f *fixture) eventually(what string, condition func() bool) {
	f.Helper()
	Eventually(f.T, what, condition)
}

// Eventually polls until condition holds, and ends the test after a minute.
func Eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
