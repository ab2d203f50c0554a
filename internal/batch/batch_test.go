package batch_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/internal/batch"
)

type call = batch.Call[int, int]

// slowDoubler doubles numbers, taking a second for each batch that it records.
type slowDoubler struct {
	*batch.Queue[string, int, int]
	mu      sync.Mutex
	batches map[string][][]int
}

func newSlowDoubler(limits batch.Limits) *slowDoubler {
	d := &slowDoubler{batches: map[string][][]int{}}
	d.Queue = batch.NewQueue(limits, func(key string, calls []*call) error {
		var requests []int
		for _, c := range batch.Wanted(calls) {
			requests, c.Result = append(requests, c.Request), 2*c.Request
		}
		d.mu.Lock()
		d.batches[key] = append(d.batches[key], requests)
		d.mu.Unlock()
		if key == "stuck" {
			time.Sleep(time.Minute)
		}
		time.Sleep(time.Second)
		return nil
	})
	return d
}

// submit returns once the queue has taken the call as far as it can.
func (d *slowDoubler) submit(ctx context.Context, t *testing.T, key string, n int) *call {
	t.Helper()
	c, err := d.Submit(ctx, key, n)
	if err != nil {
		t.Fatalf("submit %d to %s: %v", n, key, err)
	}
	synctest.Wait()
	return c
}

func TestLoneCallerWaitsForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		got, err := newSlowDoubler(batch.Limits{Size: 10}).Do(t.Context(), "k", 21)
		if got != 42 || err != nil || time.Since(start) != time.Second {
			t.Errorf("got %d, %v after %v; want 42 after the batch's own second", got, err, time.Since(start))
		}
	})
}

func TestArrivalsDuringABatchFormTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSlowDoubler(batch.Limits{Size: 3})
		for n := range 6 {
			d.submit(t.Context(), t, "k", n)
		}
		d.Drain()
		if want := [][]int{{0}, {1, 2, 3}, {4, 5}}; !slices.EqualFunc(d.batches["k"], want, slices.Equal) {
			t.Errorf("batches are %v, want %v", d.batches["k"], want)
		}
	})
}

func TestNextBatchIsKeptEvenUnlessBatchesAreSlow(t *testing.T) {
	for pace, want := range map[time.Duration][]int{
		time.Millisecond: {1, 3, 20, 2, 4, 3},
		time.Second:      {1, 3, 20, 2, 7},
	} {
		synctest.Test(t, func(t *testing.T) {
			var sizes []int
			q := batch.NewQueue(batch.Limits{Size: 20, Even: 3}, func(_ string, calls []*call) error {
				sizes = append(sizes, len(calls))
				time.Sleep(pace)
				return nil
			})
			for _, burst := range []int{26, 7} {
				for range burst {
					_, _ = q.Submit(t.Context(), "k", 0) // the queue has no bound
					synctest.Wait()
				}
				if q.Keys() != 1 {
					t.Errorf("%d keys have work, want 1", q.Keys())
				}
				time.Sleep(7 * pace / 2) // the burst's fourth batch is running, if it has one
			}
			if q.Drain(); !slices.Equal(sizes, want) || q.Keys() != 0 {
				t.Errorf("at %v, batches have sizes %v, want %v; %d keys are left", pace, sizes, want, q.Keys())
			}
		})
	}
}

func TestBorrowedBatchIsAnsweredEarlyOrKeepsItsTurn(t *testing.T) {
	for name, test := range map[string]struct {
		least, most, borrowed int
		answered              bool
		batches               [][]int
	}{
		"answered":     {2, 2, 2, true, [][]int{{0}, {3}}},
		"not answered": {2, 2, 2, false, [][]int{{0}, {1, 2}, {3}}},
		"too small":    {3, 9, 0, true, [][]int{{0}, {1, 2, 3}}},
		"too large":    {1, 1, 0, true, [][]int{{0}, {1, 2, 3}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := newSlowDoubler(batch.Limits{Size: 10})
			d.submit(t.Context(), t, "k", 0)
			late := d.submit(t.Context(), t, "k", 1)
			d.submit(t.Context(), t, "k", 2)
			borrowed, answer := d.Borrow("k", test.least, test.most)
			for _, c := range borrowed {
				c.Result = 2 * c.Request
			}
			if again, _ := d.Borrow("k", 1, 9); len(borrowed) != test.borrowed || again != nil {
				t.Errorf("%s: borrowed %d calls, and then %d", name, len(borrowed), len(again))
			}
			d.submit(t.Context(), t, "k", 3)
			if test.answered {
				answer()
			}
			got, err := late.Wait(t.Context())
			if d.Drain(); got != 2 || err != nil || d.Waiting() != 0 || !slices.EqualFunc(d.batches["k"], test.batches, slices.Equal) {
				t.Errorf("%s: got %d, %v from batches %v, want %v; %d wait", name, got, err, d.batches["k"], test.batches, d.Waiting())
			}
		})
	}
}

func TestStuckKeyLeavesTimeAndRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSlowDoubler(batch.Limits{Size: 100, Waiting: 10})
		defer d.Drain()
		for n := range 6 { // one runs and five wait
			d.submit(t.Context(), t, "stuck", n)
		}
		if _, err := d.Submit(t.Context(), "stuck", 6); !errors.Is(err, batch.ErrFull) || d.Waiting() != 5 {
			t.Errorf("with %d waiting, a key past half of the room got %v", d.Waiting(), err)
		}
		start := time.Now()
		if _, err := d.Do(t.Context(), "other", 1); err != nil || time.Since(start) != time.Second {
			t.Errorf("another key got %v after %v", err, time.Since(start))
		}
	})
}

func TestBurstAfterALullIsJudgedByTheLastPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSlowDoubler(batch.Limits{Size: 2, Waiting: 1000, Time: 4 * time.Second})
		defer d.Drain()
		d.submit(t.Context(), t, "k", 0)
		d.Drain()
		for n := range 5 { // one runs, and two seconds of work wait
			d.submit(t.Context(), t, "k", n)
		}
		if !d.Full("k") {
			t.Error("there is room for more")
		}
	})
}

func TestKeyIsRefusedOnceTheWaitWouldBeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSlowDoubler(batch.Limits{Size: 2, Waiting: 1000, Time: 4 * time.Second})
		defer d.Drain()
		d.submit(t.Context(), t, "k", 0)
		d.submit(t.Context(), t, "k", 1)
		time.Sleep(1500 * time.Millisecond) // the pace is now known, and the second batch is running
		for n := range 4 {
			d.submit(t.Context(), t, "k", n)
		}
		if !d.Full("k") || d.Full("other") {
			t.Errorf("with two seconds of work ahead: full is %v, and for another key %v", d.Full("k"), d.Full("other"))
		}
	})
}

func TestCallersOfAStuckBatchAreAnsweredOnTimeAndDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSlowDoubler(batch.Limits{Size: 10, Time: 4 * time.Second})
		start := time.Now()
		for _, c := range []*call{d.submit(t.Context(), t, "stuck", 1), d.submit(t.Context(), t, "stuck", 2)} {
			if _, err := c.Wait(t.Context()); !errors.Is(err, batch.ErrTimeout) || time.Since(start) != 4*time.Second {
				t.Errorf("got %v after %v", err, time.Since(start))
			}
		}
		_, err := d.Do(t.Context(), "stuck", 3)
		if !errors.Is(err, batch.ErrTimeout) || time.Since(start) != 8*time.Second {
			t.Errorf("a later caller got %v at %v, and should have had a wait of its own", err, time.Since(start))
		}
		d.Drain()
		if ran := slices.Concat(d.batches["stuck"]...); !slices.Equal(ran, []int{1}) {
			t.Errorf("carried out %v, want only the call that had begun", ran)
		}
	})
}

func TestCallerWhoLeavesAffectsNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSlowDoubler(batch.Limits{Size: 10})
		ctx, leave := context.WithCancelCause(t.Context())
		d.submit(t.Context(), t, "k", 1)
		leaver, stayer := d.submit(ctx, t, "k", 2), d.submit(t.Context(), t, "k", 3)
		gone := errors.New("gone")
		leave(gone)
		if got, err := stayer.Wait(t.Context()); got != 6 || err != nil {
			t.Errorf("the caller who stayed got %d, %v", got, err)
		}
		if _, err := leaver.Wait(t.Context()); !errors.Is(err, gone) || !slices.Equal(d.batches["k"][1], []int{3}) {
			t.Errorf("the caller who left got %v, and the batches were %v", err, d.batches["k"])
		}
	})
}

func TestPanicFailsItsBatchAndNoOther(t *testing.T) {
	q := batch.NewQueue(batch.Limits{Size: 1}, func(_ string, calls []*call) error {
		calls[0].Result = 10 / calls[0].Request
		return nil
	})
	if _, err := q.Do(t.Context(), "k", 0); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("the panic came back as %v", err)
	}
	if got, err := q.Do(t.Context(), "k", 5); got != 2 || err != nil {
		t.Errorf("the next call got %d, %v", got, err)
	}
}

func TestEveryCallRunsOnceInOrderWithinTheSize(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		size := rapid.IntRange(1, 5).Draw(r, "size")
		keys := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c"})).Draw(r, "keys")
		gaps := rapid.SliceOfN(rapid.IntRange(0, 900), len(keys), len(keys)).Draw(r, "gaps")
		var d *slowDoubler
		sent := map[string][]int{}
		synctest.Test(t, func(t *testing.T) {
			d = newSlowDoubler(batch.Limits{Size: size})
			for n, key := range keys {
				d.submit(t.Context(), t, key, n)
				sent[key] = append(sent[key], n)
				time.Sleep(time.Duration(gaps[n]) * time.Millisecond)
			}
			d.Drain()
		})
		for key, want := range sent {
			tooLarge := slices.ContainsFunc(d.batches[key], func(b []int) bool { return len(b) > size })
			if tooLarge || !slices.Equal(slices.Concat(d.batches[key]...), want) {
				r.Fatalf("key %s was sent %v and ran %v", key, want, d.batches[key])
			}
		}
	})
}
