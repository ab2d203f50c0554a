package lockertest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/voucherd/voucherd/locker"
)

var faultTests = map[string]func(*fixture){
	"SilenceIsAnOutageThatPasses":             func(f *fixture) { outagePasses(f, Link.Silence) },
	"RefusedConnectionIsAnOutageThatPasses":   func(f *fixture) { outagePasses(f, Link.Cut) },
	"UnansweredAcquireIsUndone":               unansweredAcquireIsUndone,
	"ResentAcquireDoesNotBlockItsOwner":       resentAcquireDoesNotBlockItsOwner,
	"ResentReleaseSparesTheNextHolder":        resentReleaseSparesTheNextHolder,
	"FailedReleaseIsRetried":                  failedReleaseIsRetried,
	"RenewalGoesOnAfterAFailure":              renewalGoesOnAfterAFailure,
	"CutOffHolderStopsBeforeARivalStarts":     cutOffHolderStopsBeforeARivalStarts,
	"ReleaseDuringAReconnectIsNotMissed":      releaseDuringAReconnectIsNotMissed,
	"WaiterSitsOutAnOutageAndThenGetsTheLock": waiterSitsOutAnOutageAndThenGetsTheLock,
}

// hasty soon gives up on a round trip, but its leases outlast any test.
var hasty = locker.Config{TTL: steady.TTL, Timeout: locker.DefaultTimeout}

// linked returns a process whose link is up and has carried the fixture's lock.
func (f *fixture) linked(config locker.Config) (*process, Link) {
	driver, link := f.backend.ConnectThrough(f.T)
	p := f.processOn(driver, config)
	f.eventually("the link carries a lock", func() bool { return p.takeOnceReachable().Release(f.Context()) == nil })
	return p, link
}

// takeOnceReachable retries through outages, which a starved machine can cause too.
func (p *process) takeOnceReachable() (lock *locker.Lock) {
	p.f.Helper()
	var err error
	p.f.eventually("the service answers", func() bool {
		lock, err = p.try(locker.Wait(patience))
		return !errors.Is(err, locker.ErrUnavailable)
	})
	p.f.expect("Acquire", err, nil)
	return lock
}

func outagePasses(f *fixture, fault func(Link)) {
	p, link := f.linked(hasty)
	fault(link)
	var trying sync.WaitGroup
	for i := range 20 {
		trying.Go(func() {
			_, err := p.Acquire(f.Context(), fmt.Sprint(f.name, i/2))
			if !errors.Is(err, locker.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
				f.Errorf("Acquire: got error %v, want only ErrUnavailable", err)
			}
		})
	}
	trying.Wait()
	link.Heal()
	p.takeOnceReachable()
}

func unansweredAcquireIsUndone(f *fixture) {
	p, link := f.linked(hasty)
	link.DropReplies()
	_, err := p.try()
	f.expect("Acquire", err, locker.ErrUnavailable)
	link.Heal()
	f.process(steady).take(locker.Wait(patience))
}

func resentAcquireDoesNotBlockItsOwner(f *fixture) {
	p, link := f.linked(steady)
	sent := p.ops.Load()
	link.DropReplies()
	done := make(chan error, 1)
	go func() {
		_, err := p.try()
		done <- err
	}()
	f.eventually("the acquire is sent", func() bool { return p.ops.Load() > sent })
	time.Sleep(300 * time.Millisecond)
	link.Heal()

	if err := <-done; errors.Is(err, locker.ErrUnavailable) {
		p.takeOnceReachable() // the driver does not resend
	} else {
		f.expect("Acquire", err, nil)
	}
	f.process(steady).findsBusy()
}

func resentReleaseSparesTheNextHolder(f *fixture) {
	p, link := f.linked(steady)
	lock := p.take()
	link.DropReplies()
	done := make(chan error, 1)
	go func() { done <- lock.Release(f.Context()) }()
	next := f.process(steady).take(locker.Wait(patience))
	link.Heal()

	if err := <-done; err != nil {
		f.expect("Release", err, locker.ErrUnavailable) // but not ErrLost
	}
	_ = p.Close() // any retry is over after this
	f.expectHeld(next, true)
}

func failedReleaseIsRetried(f *fixture) {
	p, link := f.linked(hasty)
	lock := p.takeOnceReachable()
	link.Cut()
	f.release(lock, locker.ErrUnavailable)
	rival := f.process(steady)
	rival.findsBusy()
	link.Heal()
	rival.take(locker.Wait(patience))
}

func renewalGoesOnAfterAFailure(f *fixture) {
	p, link := f.linked(locker.Config{TTL: 4 * shortLease})
	lock := p.takeOnceReachable()
	failures := p.failures.Load()
	link.Cut()
	f.eventually("a renewal fails", func() bool { return p.failures.Load() > failures })
	renewals := p.renewals.Load()
	link.Heal()
	f.eventually("the lock is renewed", func() bool { return p.renewals.Load() > renewals })
	f.expect("the lock's context", lock.Context().Err(), nil)

	lock.ReleaseAsync()
	p.takeOnceReachable()
	renewals = p.renewals.Load()
	f.eventually("a later lock is renewed", func() bool { return p.renewals.Load() > renewals })
}

func cutOffHolderStopsBeforeARivalStarts(f *fixture) {
	// The holder is told a tenth of the lease ahead, which must cover a starved machine's delays.
	p, link := f.linked(locker.Config{TTL: 3 * shortLease})
	lock := p.takeOnceReachable()
	link.Silence()
	f.process(steady).take(locker.Wait(patience))
	f.expect("the cause of the lock's context", context.Cause(lock.Context()), locker.ErrLost)
	link.Heal()
}

func releaseDuringAReconnectIsNotMissed(f *fixture) {
	listener, link := f.linked(steady)
	lock := f.process(steady).take()
	wakes, _ := listener.listen(f.name)
	link.Cut()
	before := wakes.Load()
	f.release(lock, nil)
	link.Heal()
	f.eventually("the listener is woken", func() bool { return wakes.Load() > before })
}

func waiterSitsOutAnOutageAndThenGetsTheLock(f *fixture) {
	waiter, link := f.linked(locker.Config{TTL: steady.TTL, Timeout: shortLease})
	lock := f.process(steady).take(locker.Wait(patience))
	await := waiter.startWaiting()
	failures := waiter.failures.Load()
	link.Cut()
	f.release(lock, nil)
	f.eventually("one of the waiter's tries fails", func() bool { return waiter.failures.Load() > failures })
	link.Heal()
	await()
}
