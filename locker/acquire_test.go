package locker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/memlock"
)

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		lock := rival.take("a")
		var order []int
		var waiting sync.WaitGroup
		for i := range 20 {
			waiting.Go(func() {
				lock := p.take("a", locker.Wait(time.Minute))
				order = append(order, i)
				lock.ReleaseAsync()
			})
			synctest.Wait()
		}
		start := time.Now()
		lock.ReleaseAsync()
		waiting.Wait()
		expectElapsed(t, start, 0)
		if len(order) != 20 || !slices.IsSorted(order) {
			t.Errorf("served in the order %v", order)
		}
	})
}

func TestEachWaiterGivesUpAtItsOwnLimit(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		rival.take("a")
		start := time.Now()
		var waiting sync.WaitGroup
		for _, limit := range []time.Duration{2 * time.Second, time.Second, 0, -time.Second, 7 * time.Second} {
			waiting.Go(func() {
				expect(t, p.try("a", locker.Wait(limit)), locker.ErrBusy)
				expectElapsed(t, start, max(0, limit))
			})
			synctest.Wait()
		}
		waiting.Wait()
	})
}

func TestWaiterGetsADeadHoldersLockAsItsLeaseEnds(t *testing.T) {
	simulate(t, locker.Config{TTL: 3 * time.Second}, func(t *testing.T, p, rival *process) {
		start := time.Now()
		p.take("a")
		p.suffer(refuse)
		rival.take("a", locker.Wait(time.Minute))
		expectElapsed(t, start, 3*time.Second)
	})
}

func TestTryOnceWaitsForAReleaseThatIsUnderWay(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		lock := p.take("a")
		p.suffer(delay(100 * time.Millisecond))
		start := time.Now()
		lock.ReleaseAsync()
		expectElapsed(t, start, 0)
		p.take("a")
		expectElapsed(t, start, 200*time.Millisecond)
	})
}

func TestCallsShareRoundTrips(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		p.suffer(delay(time.Millisecond))
		var working sync.WaitGroup
		for i := range 400 {
			working.Go(func() { expect(t, p.take(fmt.Sprint(i)).Release(t.Context()), nil) })
		}
		working.Wait()
		if trips := p.countTrips(); trips > 4 {
			t.Errorf("400 locks took %d round trips", trips)
		}
	})
}

func TestSilenceIsReportedWithinOneTimeoutHoweverLongTheQueue(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		p.suffer(silence)
		var trying sync.WaitGroup
		for i := range 3000 {
			trying.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				start := time.Now()
				err := p.try(fmt.Sprint(i % 2000 / 2))
				if !errors.Is(err, locker.ErrUnavailable) || time.Since(start) > locker.DefaultTimeout {
					t.Errorf("got error %v after %v", err, time.Since(start))
				}
			})
		}
		trying.Wait()
		p.suffer(nil)
		time.Sleep(locker.DefaultTimeout + time.Millisecond)
		p.take("a")
	})
}

func TestOutageIsNotMistakenForBusyOrCancelled(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		p.suffer(refuse)
		start := time.Now()
		err := p.try("a", locker.Wait(time.Minute))
		expect(t, err, locker.ErrUnavailable)
		expect(t, err, errDown)
		expectElapsed(t, start, 0)

		p.suffer(silence)
		if err := p.try("a"); errors.Is(err, context.DeadlineExceeded) || errors.Is(err, locker.ErrBusy) {
			t.Errorf("silence was reported as %v", err)
		}
	})
}

func TestAcquireWhoseReplyWasLostIsUndone(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		p.suffer(dropReply)
		expect(t, p.try("a"), locker.ErrUnavailable)
		synctest.Wait()
		rival.take("a")
	})
}

func TestCancelledAcquireReturnsAtOnceAndIsUndone(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		p.suffer(delay(100 * time.Millisecond))
		cause := errors.New("the buyer left")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Millisecond, cause)
		defer cancel()
		start := time.Now()
		_, err := p.Acquire(ctx, "a")
		expect(t, err, context.DeadlineExceeded)
		expect(t, err, cause)
		expectElapsed(t, start, time.Millisecond)

		time.Sleep(time.Second)
		rival.take("a")
		p.countTrips()
		time.Sleep(time.Hour)
		if trips := p.countTrips(); trips > 0 {
			t.Errorf("made %d round trips with nothing held", trips)
		}
	})
}

func TestGrantThatArrivesAfterItsLeaseIsNoGrant(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		p.suffer(delay(200 * time.Millisecond))
		expect(t, p.try("a", locker.Lease(100*time.Millisecond)), locker.ErrUnavailable)
	})
}

func TestDriversPanicIsAnOutage(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		p.suffer(func(context.Context, []locker.Op, func() error) error { panic("bug") })
		expect(t, p.try("a"), locker.ErrUnavailable)
		p.suffer(nil)
		p.take("a")
	})
}

func TestUnusableNameOrLeaseIsRefusedUnsent(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		expect(t, p.try(""), locker.ErrInvalid)
		expect(t, p.try(strings.Repeat("x", locker.MaxNameLength+1)), locker.ErrInvalid)
		for _, lease := range []time.Duration{-time.Second, 0, 30, 1<<63 - 1} {
			expect(t, p.try("a", locker.Lease(lease)), locker.ErrInvalid)
		}
		if trips := p.countTrips(); trips > 0 {
			t.Errorf("made %d round trips", trips)
		}
	})
}

// halfSilent is a store of two shards, of which the one for "silent" never answers.
type halfSilent struct{ *memlock.Store }

func (halfSilent) Shard(name string) string { return name }

func (s halfSilent) Apply(ctx context.Context, ops []locker.Op) error {
	if ops[0].Name == "silent" {
		return silence(ctx, nil, nil)
	}
	return s.Store.Apply(ctx, ops)
}

func TestSilentShardHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &process{t: t, Locker: locker.New(halfSilent{new(memlock.Store)}, locker.Config{})}
		defer p.Close()
		go func() { expect(t, p.try("silent"), locker.ErrUnavailable) }()
		synctest.Wait()
		start := time.Now()
		p.take("other")
		expectElapsed(t, start, 0)
	})
}

func TestCloseTurnsWaitersAwayAndWaitsForReleases(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		rival.take("theirs")
		lock := p.take("mine")
		var waiting sync.WaitGroup
		for range 3 {
			waiting.Go(func() { expect(t, p.try("theirs", locker.Wait(time.Hour)), locker.ErrClosed) })
		}
		synctest.Wait()
		p.suffer(delay(100 * time.Millisecond))
		waiting.Go(func() { expect(t, p.try("in flight"), locker.ErrClosed) })
		synctest.Wait()
		lock.ReleaseAsync()

		expect(t, p.Close(), nil)
		rival.take("mine")
		rival.take("in flight")
		waiting.Wait()
		expect(t, p.Close(), nil)
	})
}

func TestCloseReportsLocksThatItCouldNotFree(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		p.take("a")
		p.suffer(silence)
		start := time.Now()
		expect(t, p.Close(), locker.ErrUnavailable)
		expectElapsed(t, start, locker.DefaultTimeout)
	})
}

// Each failed try leaves a release to be retried, so the queue grows by itself.
func TestServerThatFailsQuicklyIsReportedInTimeHoweverLongTheQueue(t *testing.T) {
	simulate(t, locker.Config{TTL: 5 * time.Second}, func(t *testing.T, p, _ *process) {
		p.suffer(func(context.Context, []locker.Op, func() error) error {
			time.Sleep(200 * time.Millisecond)
			return errDown
		})
		var trying sync.WaitGroup
		waits := make([]time.Duration, 6000)
		for i := range waits {
			trying.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond / 2)
				start := time.Now()
				expect(t, p.try(fmt.Sprint(i)), locker.ErrUnavailable)
				waits[i] = time.Since(start)
			})
		}
		trying.Wait()
		if longest := slices.Max(waits); longest > locker.DefaultTimeout {
			t.Errorf("a caller waited %v", longest)
		}
	})
}

func TestAcquireThatLandsAfterItsUndoingIsUndoneAgain(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		var late []locker.Op
		p.suffer(func(_ context.Context, ops []locker.Op, apply func() error) error {
			if ops[0].Kind != locker.OpAcquire {
				return apply()
			}
			late = slices.Clone(ops)
			return errDown
		})
		expect(t, p.try("a"), locker.ErrUnavailable)
		synctest.Wait()
		expect(t, p.store.Apply(t.Context(), late), nil)
		expect(t, rival.try("a"), locker.ErrBusy)
		rival.take("a", locker.Wait(2*locker.DefaultTimeout))
	})
}
