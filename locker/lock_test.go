package locker_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/voucherd/voucherd/locker"
)

func TestLockIsRenewedEveryThirdOfItsLease(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		lock := p.take("a")
		p.countTrips()
		time.Sleep(10 * locker.DefaultTTL)
		if trips := p.countTrips(); trips != 30 {
			t.Errorf("renewed %d times in ten leases", trips)
		}
		expect(t, rival.try("a"), locker.ErrBusy)
		expect(t, lock.Release(t.Context()), nil)
	})
}

func TestHeldLocksShareRenewalsAndCostNoGoroutine(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		before := runtime.NumGoroutine()
		for i := range 2000 {
			p.take(fmt.Sprint(i))
			time.Sleep(5 * time.Millisecond)
		}
		if more := runtime.NumGoroutine() - before; more > 10 {
			t.Errorf("2000 locks have %d goroutines", more)
		}
		p.suffer(delay(time.Millisecond))
		p.countTrips()
		time.Sleep(locker.DefaultTTL / 3)
		if trips := p.countTrips(); trips < 4 || trips > 30 {
			t.Errorf("renewing 2000 locks took %d round trips", trips)
		}
	})
}

func TestContextEndsATenthBeforeTheLease(t *testing.T) {
	const lease = 10 * time.Second
	for name, test := range map[string]struct {
		opts  []locker.Option
		fault fault
	}{
		"a fixed lease":    {opts: []locker.Option{locker.Lease(lease)}},
		"refused renewals": {fault: refuse},
		"a silent server":  {fault: silence},
		"late answers":     {fault: delay(lease)},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, locker.Config{TTL: lease}, func(t *testing.T, p, rival *process) {
				// The lease counts from when the request was sent, not from the answer.
				start := time.Now()
				p.suffer(delay(400 * time.Millisecond))
				lock := p.take("a", test.opts...)
				p.suffer(test.fault)

				<-lock.Context().Done()
				expectElapsed(t, start, 9*time.Second)
				expect(t, context.Cause(lock.Context()), locker.ErrLost)
				expect(t, rival.try("a"), locker.ErrBusy)
				expect(t, lock.Release(t.Context()), locker.ErrLost)
			})
		})
	}
}

func TestLockSurvivesAnOutageOfHalfItsLease(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		lock := p.take("a")
		time.Sleep(locker.DefaultTTL/3 - time.Millisecond)
		p.suffer(silence)
		time.Sleep(locker.DefaultTTL / 2)
		p.suffer(nil)
		time.Sleep(3 * locker.DefaultTTL)
		expect(t, lock.Release(t.Context()), nil)
	})
}

func TestFailedReleaseIsRetriedForOneLeaseOnly(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		brief, long := p.take("brief"), p.take("long")
		p.suffer(refuse)
		expect(t, brief.Release(t.Context()), locker.ErrUnavailable)
		time.Sleep(time.Second)
		p.suffer(nil)
		time.Sleep(time.Second)
		rival.take("brief")

		p.suffer(refuse)
		expect(t, long.Release(t.Context()), locker.ErrUnavailable)
		time.Sleep(locker.DefaultTTL + time.Second)
		p.countTrips()
		time.Sleep(time.Hour)
		if trips := p.countTrips(); trips > 0 {
			t.Errorf("made %d round trips for a key that has expired", trips)
		}
	})
}

func TestReentryReachesThroughOtherLocksAndSharesTheLoss(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		outer := p.take("a", locker.Lease(time.Second), locker.Fenced())
		other, err := p.Acquire(context.WithoutCancel(outer.Context()), "b")
		expect(t, err, nil)
		p.countTrips()
		inner, err := p.Acquire(other.Context(), "a")
		expect(t, err, nil)
		if trips := p.countTrips(); trips > 0 || inner.Token() != outer.Token() {
			t.Errorf("re-entry made %d round trips and has token %d, not %d", trips, inner.Token(), outer.Token())
		}
		_, err = p.Acquire(other.Context(), "b", locker.Fenced())
		expect(t, err, locker.ErrInvalid)

		time.Sleep(time.Second)
		expect(t, context.Cause(inner.Context()), locker.ErrLost)
		expect(t, other.Context().Err(), nil)
		_, err = p.Acquire(other.Context(), "a")
		expect(t, err, locker.ErrLost)
		expect(t, inner.Release(t.Context()), locker.ErrLost)
	})
}

func TestLastReleaseFreesAReenteredLockWhicheverItIs(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		outer := p.take("a")
		inner, err := p.Acquire(outer.Context(), "a")
		expect(t, err, nil)
		expect(t, outer.Release(t.Context()), nil)
		expect(t, inner.Context().Err(), nil)
		expect(t, rival.try("a"), locker.ErrBusy)
		expect(t, inner.Release(t.Context()), nil)

		rival.take("a")
		_, err = p.Acquire(context.WithoutCancel(outer.Context()), "a")
		expect(t, err, locker.ErrBusy)
	})
}

func TestHooksHearOfEachEventOnce(t *testing.T) {
	var mu sync.Mutex
	var events []string
	note := func(parts ...any) {
		mu.Lock()
		defer mu.Unlock()
		events = append(events, fmt.Sprintf("%v", parts))
	}
	hooks := locker.Hooks{
		Acquire: func(name string, waited time.Duration, err error) { note("acquire", name, waited, err) },
		Release: func(name string, held time.Duration, err error) { note("release", name, held, err) },
		Lost:    func(name string) { note("lost", name) },
	}
	simulate(t, locker.Config{Hooks: hooks}, func(t *testing.T, p, _ *process) {
		kept, lost := p.take("kept"), p.take("lost", locker.Lease(time.Second))
		expect(t, p.try("kept", locker.Wait(2*time.Second)), locker.ErrBusy)
		kept.ReleaseAsync()
		kept.ReleaseAsync()
		lost.ReleaseAsync()
		synctest.Wait()
	})
	want := []string{
		"[acquire kept 0s <nil>]", "[acquire lost 0s <nil>]", "[lost lost]", "[acquire kept 2s lock is busy]",
		"[release kept 2s <nil>]", "[release lost 2s lock was lost]",
	}
	if !slices.Equal(events, want) {
		t.Errorf("got  %q\nwant %q", events, want)
	}
}

func TestDoReleasesAndReportsBothErrors(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		failure := errors.New("the work failed")
		err := locker.Do(t.Context(), p, "a", func(ctx context.Context) error {
			<-ctx.Done()
			return failure
		}, locker.Lease(time.Second))
		expect(t, err, failure)
		expect(t, err, locker.ErrLost)

		defer func() {
			if recover() == nil {
				t.Error("Do swallowed a panic")
			}
			rival.take("a")
		}()
		_ = locker.Do(t.Context(), p, "a", func(context.Context) error { panic("bug") })
	})
}

func TestHeldIsNotSwayedByTheLossOfAnOuterLock(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		outer := p.take("outer", locker.Lease(time.Second))
		inner, err := p.Acquire(outer.Context(), "inner")
		expect(t, err, nil)
		<-inner.Context().Done()
		if held, err := inner.Held(t.Context()); !held || err != nil {
			t.Errorf("Held = %v, %v for a lock that is still renewed", held, err)
		}
	})
}

func TestCloseWaitsForAReleaseThatIsUnderWay(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, rival *process) {
		lock := p.take("a")
		p.suffer(func(_ context.Context, _ []locker.Op, apply func() error) error {
			time.Sleep(100 * time.Millisecond)
			return apply()
		})
		var releasing sync.WaitGroup
		releasing.Go(func() { expect(t, lock.Release(t.Context()), nil) })
		synctest.Wait()
		expect(t, p.Close(), nil)
		rival.take("a")
		releasing.Wait()
	})
}

func TestDoReportsALossOnce(t *testing.T) {
	simulate(t, locker.Config{}, func(t *testing.T, p, _ *process) {
		err := locker.Do(t.Context(), p, "a", func(ctx context.Context) error {
			<-ctx.Done()
			return context.Cause(ctx)
		}, locker.Lease(time.Second))
		if err == nil || err.Error() != locker.ErrLost.Error() {
			t.Errorf("got error %q", err)
		}
	})
}
