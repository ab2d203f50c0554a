// Package memlock keeps locks in memory, for programs that run as one process
// and for tests.
package memlock

import (
	"context"
	"sync"
	"time"

	"github.com/voucherd/voucherd/locker"
)

// New returns a Locker whose locks exclude only each other.
func New(config locker.Config) locker.Locker {
	return locker.New(new(Store), config)
}

// A Store is a [locker.Driver] that stands in for a lock server. Lockers that
// are given the same Store behave like separate processes. The zero value is
// ready to use.
type Store struct {
	mu       sync.Mutex
	leases   map[string]lease
	watchers map[string]map[*watcher]struct{}
	token    int64
}

type lease struct {
	owner   string
	expires time.Time
}

type watcher struct{ wake func() }

// Apply implements [locker.Driver].
func (s *Store) Apply(_ context.Context, ops []locker.Op) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leases == nil {
		s.leases = map[string]lease{}
	}
	now := time.Now()
	for i := range ops {
		s.apply(&ops[i], now)
	}
	return nil
}

func (s *Store) apply(op *locker.Op, now time.Time) {
	current := s.leases[op.Name]
	live, mine := now.Before(current.expires), current.owner == op.Owner
	op.OK = live && mine || !live && op.Kind == locker.OpAcquire

	switch {
	case op.Kind == locker.OpRelease && mine:
		delete(s.leases, op.Name)
		for w := range s.watchers[op.Name] {
			w.wake()
		}
	case op.Kind == locker.OpAcquire && !op.OK:
		op.Remaining = current.expires.Sub(now)
	case op.Kind == locker.OpAcquire, op.Kind == locker.OpRenew && op.OK:
		s.leases[op.Name] = lease{op.Owner, now.Add(op.Lease)}
		if op.Kind == locker.OpAcquire && op.Fenced {
			// Starting from the clock keeps tokens rising across a restart.
			s.token = max(s.token+1, now.UnixMicro())
			op.Token = s.token
		}
	}
}

// Watch implements [locker.Driver].
func (s *Store) Watch(name string, wake func()) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers == nil {
		s.watchers = map[string]map[*watcher]struct{}{}
	}
	if s.watchers[name] == nil {
		s.watchers[name] = map[*watcher]struct{}{}
	}
	w := &watcher{wake}
	s.watchers[name][w] = struct{}{}
	wake()

	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers[name], w)
		if len(s.watchers[name]) == 0 {
			delete(s.watchers, name)
		}
	}
}

// Close implements [locker.Driver]. Other Lockers can go on using the Store.
func (s *Store) Close() error { return nil }
