package locker_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/locker"
)

// A visit is one caller's use of a lock.
type visit struct {
	Rival                      bool
	Name                       string
	At, Wait, Patience, Holds  time.Duration
	FixedLease, ReleasesInSync bool
}

// A spell is a time during which one process suffers a fault.
type spell struct {
	Fault  string
	Length time.Duration
}

const slowAnswer = 300 * time.Millisecond

var faults = map[string]fault{"none": nil, "refuse": refuse, "silence": silence, "drop": dropReply, "delay": delay(slowAnswer)}

func upTo(limit time.Duration) *rapid.Generator[time.Duration] {
	const tick = 100 * time.Millisecond
	return rapid.Map(rapid.Int64Range(0, int64(limit/tick)), func(n int64) time.Duration { return time.Duration(n) * tick })
}

var visits = rapid.Custom(func(t *rapid.T) visit {
	return visit{
		Rival: rapid.Bool().Draw(t, "rival"), Name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"),
		At: upTo(10*time.Second).Draw(t, "at"), Wait: upTo(5*time.Second).Draw(t, "wait"),
		Patience: 6*time.Second - upTo(6*time.Second).Draw(t, "impatience"), Holds: upTo(5*time.Second).Draw(t, "holds"),
		FixedLease: rapid.Bool().Draw(t, "fixed"), ReleasesInSync: rapid.Bool().Draw(t, "sync"),
	}
})

var spells = rapid.Custom(func(t *rapid.T) spell {
	return spell{rapid.SampledFrom([]string{"none", "refuse", "silence", "drop", "delay"}).Draw(t, "fault"), upTo(4*time.Second).Draw(t, "length")}
})

// Whatever the faults, one caller at a time is entitled to work, tokens rise,
// every Acquire returns in time, and nothing stays locked afterwards.
func TestPromisesHoldUnderAnyFaults(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		visits, spells := rapid.SliceOfN(visits, 10, 40).Draw(rt, "visits"), rapid.SliceOfN(spells, 1, 8).Draw(rt, "spells")
		w := &witness{last: map[string]*locker.Lock{}}
		simulate(t, locker.Config{TTL: 2 * time.Second}, func(t *testing.T, p, rival *process) {
			var running sync.WaitGroup
			for _, v := range visits {
				running.Go(func() { w.watch(map[bool]*process{false: p, true: rival}[v.Rival], v) })
			}
			for _, s := range spells {
				p.suffer(faults[s.Fault])
				time.Sleep(s.Length)
			}
			p.suffer(nil)
			running.Wait()

			time.Sleep(10 * time.Second)
			for _, p := range []*process{p, rival} {
				for _, name := range []string{"a", "b"} {
					w.fail(locker.Do(t.Context(), p, name, func(context.Context) error { return nil }))
				}
			}
		})
		if w.err != nil {
			rt.Fatal(w.err)
		}
	})
}

type witness struct {
	mu   sync.Mutex
	last map[string]*locker.Lock
	err  error
}

func (w *witness) watch(p *process, v visit) {
	time.Sleep(v.At)
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	impatience := time.AfterFunc(v.Patience, leave)
	opts := []locker.Option{locker.Wait(v.Wait), locker.Fenced()}
	if v.FixedLease {
		opts = append(opts, locker.Lease(time.Second))
	}
	start := time.Now()
	lock, err := p.Acquire(ctx, v.Name, opts...)
	impatience.Stop()
	// At worst it waits for the caller ahead, for one slow round trip, and for its own.
	if took := time.Since(start); took > v.Wait+2*locker.DefaultTimeout+slowAnswer || took > v.Patience {
		w.fail(fmt.Errorf("%+v took %v", v, took))
	}
	if err != nil {
		return
	}

	w.mu.Lock()
	previous := w.last[v.Name]
	w.last[v.Name] = lock
	w.mu.Unlock()
	if previous != nil && (previous.Context().Err() == nil || previous.Token() >= lock.Token()) {
		w.fail(fmt.Errorf("%+v got token %d beside %d, whose context has error %v", v, lock.Token(), previous.Token(), previous.Context().Err())) //nolint:errorlint // It may be nil.
	}
	time.Sleep(v.Holds)
	if v.ReleasesInSync {
		_ = lock.Release(ctx)
	} else {
		lock.ReleaseAsync()
	}
}

func (w *witness) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = errors.Join(w.err, err)
}
