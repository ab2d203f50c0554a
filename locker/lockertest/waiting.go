package lockertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/voucherd/voucherd/locker"
)

var waitingTests = map[string]func(*fixture){
	"WaitEndsAtItsLimitOrWithItsContext":      waitEndsAtItsLimitOrWithItsContext,
	"ReleaseNotifiesAWaiter":                  releaseNotifiesAWaiter,
	"ReleaseBeforeTheSubscriptionIsNotMissed": releaseBeforeTheSubscriptionIsNotMissed,
	"WaiterSendsNextToNothing":                waiterSendsNextToNothing,
	"OneGoroutineIsInsideAtATime":             oneGoroutineIsInsideAtATime,
	"CancelledAcquiresLeaveNothing":           cancelledAcquiresLeaveNothing,
}

func waitEndsAtItsLimitOrWithItsContext(f *fixture) {
	const limit = 200 * time.Millisecond
	holder := f.process(steady)
	holder.take()
	for _, waiter := range []*process{holder, f.process(steady)} {
		start := time.Now()
		_, err := waiter.try(locker.Wait(limit))
		f.expect("Acquire", err, locker.ErrBusy)
		if waited := time.Since(start); waited < limit {
			f.Errorf("gave up after %v of %v", waited, limit)
		}

		ctx, cancel := context.WithTimeout(f.Context(), limit)
		_, err = waiter.Acquire(ctx, f.name, locker.Wait(patience))
		cancel()
		f.expect("Acquire", err, context.DeadlineExceeded)
	}
}

// Waiters also look again from time to time, which would hide a driver that
// never notifies. So this test asks the driver itself.
func releaseNotifiesAWaiter(f *fixture) {
	holder, listener := f.process(steady), f.process(steady)
	for _, name := range []string{f.name, "{" + f.name + "}a", f.name + "{", f.name + "}"} {
		lock, err := holder.Acquire(f.Context(), name)
		f.expect("Acquire", err, nil)
		wakes, stop := listener.listen(name)
		defer stop()
		before := wakes.Load()
		f.release(lock, nil)
		f.eventually("the release of "+name+" is heard", func() bool { return wakes.Load() > before })
	}
}

// listen watches name through the driver, and returns once the wakes that
// announce the watch have died down.
func (p *process) listen(name string) (wakes *atomic.Int64, stop func()) {
	p.f.Helper()
	wakes = new(atomic.Int64)
	stop = p.driver.Watch(name, func() { wakes.Add(1) })
	p.f.Cleanup(stop)
	p.f.eventually("the watch begins", func() bool { return wakes.Load() > 0 })
	time.Sleep(100 * time.Millisecond)
	return wakes, stop
}

func releaseBeforeTheSubscriptionIsNotMissed(f *fixture) {
	lock := f.process(steady).take()
	waiter := f.process(steady)
	waiter.beforeWatch = func() { f.release(lock, nil) }
	waiter.take(locker.Wait(patience))
	f.eventually("the waiter is woken", func() bool { return waiter.wakes.Load() > 0 })
}

func waiterSendsNextToNothing(f *fixture) {
	f.process(steady).take()
	waiter := f.process(steady)
	_, err := waiter.try(locker.Wait(10 * time.Second))
	f.expect("Acquire", err, locker.ErrBusy)
	if ops := waiter.ops.Load(); ops > 6 {
		f.Errorf("sent %d ops in ten seconds", ops)
	}
}

func oneGoroutineIsInsideAtATime(f *fixture) {
	const goroutines, rounds = 12, 5
	processes := []*process{f.process(steady), f.process(steady)}
	var inside, entered atomic.Int64
	var working sync.WaitGroup
	for i := range goroutines {
		working.Go(func() {
			for range rounds {
				err := locker.Do(f.Context(), processes[i%2], f.name, func(context.Context) error {
					defer inside.Add(-1)
					if n := inside.Add(1); n > 1 {
						return fmt.Errorf("%d goroutines are inside", n)
					}
					entered.Add(1)
					time.Sleep(time.Millisecond)
					return nil
				}, locker.Wait(patience))
				if err != nil {
					f.Error(err)
				}
			}
		})
	}
	working.Wait()
	if n := entered.Load(); n != goroutines*rounds {
		f.Errorf("entered %d times, want %d", n, goroutines*rounds)
	}
}

func cancelledAcquiresLeaveNothing(f *fixture) {
	const goroutines, attempts, names = 40, 50, 20
	processes := []*process{f.process(steady), f.process(steady)}
	var cancelled atomic.Int64
	var trying sync.WaitGroup
	for i := range goroutines {
		trying.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for range attempts {
				// From a microsecond to 16 ms, so that every step is hit on a fast server and on a slow one.
				ctx, cancel := context.WithTimeout(f.Context(), time.Microsecond<<random.IntN(15))
				lock, err := processes[i%2].Acquire(ctx, fmt.Sprint(f.name, random.IntN(names)), locker.Wait(patience))
				cancel()
				if errors.Is(err, context.DeadlineExceeded) {
					cancelled.Add(1)
				} else if err != nil {
					f.Errorf("Acquire: %v", err)
				} else if err := lock.Release(ctx); err != nil {
					f.Errorf("Release: %v", err)
				}
			}
		})
	}
	trying.Wait()
	if cancelled.Load() == 0 {
		f.Error("no Acquire was cancelled")
	}
	for _, p := range processes {
		for i := range names {
			lock, err := p.Acquire(f.Context(), fmt.Sprint(f.name, i), locker.Wait(patience))
			f.expect("Acquire after the cancellations", err, nil)
			f.release(lock, nil)
		}
	}
}
