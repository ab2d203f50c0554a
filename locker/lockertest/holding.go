package lockertest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/voucherd/voucherd/locker"
)

var holdingTests = map[string]func(*fixture){
	"HeldLockIsBusyUntilReleased":             heldLockIsBusyUntilReleased,
	"NamesAreComparedExactly":                 namesAreComparedExactly,
	"StaleReleaseSparesTheNextHolder":         staleReleaseSparesTheNextHolder,
	"ReleaseReportsALossThatNobodyHadNoticed": releaseReportsALossThatNobodyHadNoticed,
	"HeldAsksTheServer":                       heldAsksTheServer,
	"RenewalNoticesAWipedLock":                renewalNoticesAWipedLock,
	"LockOutlastsThreeLeases":                 lockOutlastsThreeLeases,
	"ReleaseWorksWithACancelledContext":       releaseWorksWithACancelledContext,
	"AcquireWaitsForAnAsyncRelease":           acquireWaitsForAnAsyncRelease,
	"ReentryIsCounted":                        reentryIsCounted,
	"FencingTokensRise":                       fencingTokensRise,
	"OpsAreSafeToRepeat":                      opsAreSafeToRepeat,
	"CloseFreesEveryLock":                     closeFreesEveryLock,
}

func heldLockIsBusyUntilReleased(f *fixture) {
	holder, rival := f.process(steady), f.process(steady)
	lock := holder.take()
	holder.findsBusy()
	rival.findsBusy()
	f.expectHeld(lock, true)

	f.release(lock, nil)
	f.expectHeld(lock, false)
	f.expect("the cause of the lock's context", context.Cause(lock.Context()), context.Canceled)
	rival.take()
	f.release(lock, nil)
	holder.findsBusy()
}

func namesAreComparedExactly(f *fixture) {
	holder, rival := f.process(steady), f.process(steady)
	longest := strings.Repeat("x", locker.MaxNameLength-len(f.name))
	for _, suffix := range []string{"", "a", "A", "a ", "/", "/a", "*", "{a}", "{", "}", "{}", "\x00", "\r\n", "\xff", "券", longest} {
		lock, err := holder.Acquire(f.Context(), f.name+suffix, locker.Fenced())
		f.expect(fmt.Sprintf("Acquire with the suffix %q", suffix), err, nil)
		defer f.release(lock, nil)
		_, err = rival.Acquire(f.Context(), f.name+suffix)
		f.expect(fmt.Sprintf("a rival's Acquire with the suffix %q", suffix), err, locker.ErrBusy)
	}
}

func staleReleaseSparesTheNextHolder(f *fixture) {
	holder, rival := f.process(brief), f.process(steady)
	start := time.Now()
	stale := holder.take(locker.Lease(shortLease))
	next := rival.take(locker.Wait(patience))
	if waited := time.Since(start); waited < shortLease*9/10 {
		f.Errorf("the rival got in %v into a lease of %v", waited, shortLease)
	}
	f.awaitLoss(stale)
	if n := holder.renewals.Load(); n > 0 {
		f.Errorf("a fixed lease was renewed %d times", n)
	}
	f.release(stale, locker.ErrLost)
	f.expectHeld(next, true)
}

func releaseReportsALossThatNobodyHadNoticed(f *fixture) {
	holder, rival := f.process(steady), f.process(steady)
	stale := holder.take()
	f.expect("wipe", holder.wipe(f.Context()), nil)
	next := rival.take()
	f.release(stale, locker.ErrLost)
	f.expectHeld(next, true)
}

func heldAsksTheServer(f *fixture) {
	holder := f.process(steady)
	lock := holder.take()
	f.expect("wipe", holder.wipe(f.Context()), nil)
	f.process(steady).take()
	if held, err := lock.Held(lock.Context()); held || err != nil {
		f.Errorf("Held = %v, %v for a lock that a rival has", held, err)
	}
	f.awaitLoss(lock)
}

func renewalNoticesAWipedLock(f *fixture) {
	holder, rival := f.process(brief), f.process(steady)
	lock := holder.take()
	f.expect("wipe", holder.wipe(f.Context()), nil)
	next := rival.take()
	f.awaitLoss(lock)
	f.release(lock, locker.ErrLost)
	f.expectHeld(next, true)
}

func lockOutlastsThreeLeases(f *fixture) {
	holder, rival := f.process(brief), f.process(steady)
	ctx, leave := context.WithCancel(f.Context())
	lock, err := holder.Acquire(ctx, f.name)
	leave()
	f.expect("Acquire", err, nil)
	for range 6 {
		time.Sleep(shortLease / 2)
		rival.findsBusy()
	}
	f.release(lock, nil)
}

func releaseWorksWithACancelledContext(f *fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	lock, err := f.process(steady).Acquire(ctx, f.name)
	cancel()
	f.expect("Acquire", err, nil)
	f.expect("Release", lock.Release(ctx), nil)
	f.process(steady).take()
}

func acquireWaitsForAnAsyncRelease(f *fixture) {
	holder := f.process(steady)
	for range 20 {
		holder.take().ReleaseAsync()
	}
	f.expect("Close", holder.Close(), nil)
	f.process(steady).take()
}

func reentryIsCounted(f *fixture) {
	holder, rival := f.process(steady), f.process(steady)
	outer := holder.take()
	inner, err := holder.Acquire(outer.Context(), f.name)
	f.expect("re-entry", err, nil)
	_, err = rival.Acquire(outer.Context(), f.name)
	f.expect("another Locker's Acquire under the lock's context", err, locker.ErrBusy)

	f.release(inner, nil)
	f.release(inner, nil)
	rival.findsBusy()
	f.expect("the outer lock's context", outer.Context().Err(), nil)
	f.release(outer, nil)
	rival.take()
}

func fencingTokensRise(f *fixture) {
	processes := []*process{f.process(steady), f.process(steady)}
	var last int64
	for i := range 20 {
		opts := []locker.Option{locker.Fenced()}
		if i%3 == 0 {
			opts = append(opts, locker.Lease(patience))
		}
		lock := processes[i%2].take(opts...)
		if lock.Token() <= last {
			f.Fatalf("token %d came after %d", lock.Token(), last)
		}
		last = lock.Token()
		f.release(lock, nil)
	}
	if token := processes[0].take().Token(); token != 0 {
		f.Errorf("got token %d without asking", token)
	}
}

func opsAreSafeToRepeat(f *fixture) {
	driver := f.backend.Connect(f.T)
	defer driver.Close()
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	op := func(kind locker.OpKind, owner string) locker.Op {
		return locker.Op{Kind: kind, Name: f.name, Owner: owner, Lease: steady.TTL}
	}
	for i, step := range []struct {
		ops []locker.Op
		ok  bool
	}{
		{[]locker.Op{op(locker.OpAcquire, "a")}, true},
		{[]locker.Op{op(locker.OpRenew, "a"), op(locker.OpRenew, "a"), op(locker.OpCheck, "a")}, true},
		{[]locker.Op{op(locker.OpRelease, "a")}, true},
		{[]locker.Op{op(locker.OpRenew, "a"), op(locker.OpRelease, "a")}, false},
		{[]locker.Op{op(locker.OpAcquire, "b")}, true},
		{[]locker.Op{op(locker.OpRelease, "a"), op(locker.OpRenew, "a"), op(locker.OpAcquire, "c"), op(locker.OpCheck, "a")}, false},
		{[]locker.Op{op(locker.OpRelease, "b")}, true},
	} {
		f.expect("Apply", driver.Apply(ctx, step.ops), nil)
		for _, op := range step.ops {
			if op.OK != step.ok || op.Err != nil {
				f.Fatalf("step %d: got %+v, want OK to be %v", i, op, step.ok)
			}
		}
	}
}

// There are more locks here than fit in one round trip.
func closeFreesEveryLock(f *fixture) {
	holder, rival := f.process(steady), f.process(steady)
	takeAll := func(p *process) []*locker.Lock {
		locks := make([]*locker.Lock, 600)
		var taking sync.WaitGroup
		for i := range locks {
			taking.Go(func() {
				var err error
				if locks[i], err = p.Acquire(f.Context(), fmt.Sprint(f.name, i)); err != nil {
					f.Errorf("Acquire: %v", err)
				}
			})
		}
		taking.Wait()
		if f.Failed() {
			f.FailNow()
		}
		return locks
	}
	locks := takeAll(holder)
	f.expect("Close", holder.Close(), nil)
	for _, lock := range locks {
		f.expect("the cause of the lock's context", context.Cause(lock.Context()), locker.ErrClosed)
		f.release(lock, locker.ErrLost)
	}
	_, err := holder.try()
	f.expect("Acquire after Close", err, locker.ErrClosed)
	takeAll(rival)
}
