package locker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/voucherd/voucherd/internal/batch"
)

// manager is the Locker above every Driver.
type manager struct {
	driver  Driver
	sharder Sharder // nil for a single server
	config  Config
	trips   *batch.Queue[string, request, Result]

	ownerPrefix string
	owners      atomic.Uint64

	closing   chan struct{}
	closeOnce func() error
	// underWay counts the calls of Acquire that may yet be granted a lock, and
	// the releases that bypass trips.
	underWay sync.WaitGroup

	// mu guards what follows, and the state of every line, acquisition and Lock.
	mu     sync.Mutex
	closed bool
	lines  map[string]*line
	agenda agenda
	stalls map[string]stall
	// reports are calls of hooks, put off until mu is unlocked.
	reports []report
}

// New returns a Locker that keeps its locks through driver, and closes it on Close.
func New(driver Driver, config Config) Locker {
	config.TTL = cmp.Or(config.TTL, DefaultTTL)
	config.Timeout = cmp.Or(max(config.Timeout, 0), DefaultTimeout)
	m := &manager{
		driver:      driver,
		config:      config,
		ownerPrefix: rand.Text()[:20] + ":", // 100 bits
		closing:     make(chan struct{}),
		lines:       map[string]*line{},
		stalls:      map[string]stall{},
	}
	m.sharder, _ = driver.(Sharder)
	m.trips = batch.NewQueue(batch.Limits{Size: maxOpsPerTrip}, m.roundTrip)
	m.agenda.ring = m.attend
	m.closeOnce = sync.OnceValue(m.shutDown)
	return m
}

func (m *manager) Close() error { return m.closeOnce() }

var errLostToClose = fmt.Errorf("%w: %w", ErrLost, ErrClosed)

func (m *manager) shutDown() error {
	m.mu.Lock()
	m.closed = true
	close(m.closing)
	m.mu.Unlock()
	m.underWay.Wait()

	m.mu.Lock()
	var releases []*call
	for _, a := range slices.Clone(m.agenda.entries) {
		if a.state == held {
			a.end(closed, errLostToClose)
			releases = append(releases, m.free(a))
		} else {
			m.free(a)
		}
	}
	m.agenda.stop()
	m.unlock()
	m.trips.Drain()

	var unfreed error
	for _, release := range releases {
		if result, _ := release.Wait(context.Background()); result.Err != nil {
			unfreed = fmt.Errorf("locks are left to expire: %w", result.Err)
		}
	}
	return errors.Join(unfreed, m.driver.Close())
}

// A report is an event for the Release hook, or else for the Lost hook.
type report struct {
	name     string
	released bool
	held     time.Duration
	err      error
}

// unlock unlocks mu and then calls the hooks that fell due under it.
func (m *manager) unlock() {
	reports := m.reports
	m.reports = nil
	m.mu.Unlock()

	hooks := m.config.Hooks
	for _, r := range reports {
		if r.released {
			hooks.Release(r.name, r.held, r.err)
		} else {
			hooks.Lost(r.name)
		}
	}
}

func (m *manager) reportLoss(a *acquisition) {
	if m.config.Hooks.Lost != nil {
		m.reports = append(m.reports, report{name: a.name})
	}
}

func (m *manager) reportRelease(a *acquisition, now time.Time, err error) {
	if m.config.Hooks.Release != nil {
		m.reports = append(m.reports, report{name: a.name, released: true, held: now.Sub(a.granted), err: err})
	}
}
