package ratelimit

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestRefusalSaysExactlyWhenToRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := New(Rate{PerSecond: 4, Burst: 3})
		if _, ok := limiter.TakeN("ann", 3); !ok {
			t.Fatal("a full burst was refused")
		}
		if wait, ok := limiter.Take("ann"); ok || wait != 250*time.Millisecond {
			t.Fatalf("past the burst: ok %v after %v, want a refusal for 250ms", ok, wait)
		}
		if _, ok := limiter.Take("bo"); !ok {
			t.Error("one key's burst limited another")
		}
		time.Sleep(250*time.Millisecond - time.Nanosecond)
		if _, ok := limiter.Take("ann"); ok {
			t.Error("granted before the time given")
		}
		time.Sleep(time.Nanosecond)
		if _, ok := limiter.Take("ann"); !ok {
			t.Error("refused at the time given")
		}
	})
}

func TestBehavesAsATokenBucket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			burst := rapid.IntRange(1, 5).Draw(t, "burst")
			limiter := New(Rate{PerSecond: 1, Burst: burst})
			spent := map[string]int{}
			keys := rapid.SampledFrom([]string{"a", "b", "c"})
			t.Repeat(map[string]func(*rapid.T){
				"take": func(t *rapid.T) {
					key, n := keys.Draw(t, "key"), rapid.IntRange(1, 7).Draw(t, "n")
					short := spent[key] + min(n, burst) - burst
					wait, ok := limiter.TakeN(key, n)
					if ok != (short <= 0) || wait != time.Duration(max(short, 0))*time.Second {
						t.Fatalf("ok %v after %v when %d tokens short", ok, wait, short)
					}
					if ok {
						spent[key] += min(n, burst)
					}
				},
				"refund": func(t *rapid.T) {
					key := keys.Draw(t, "key")
					limiter.Refund(key)
					spent[key] = max(spent[key]-1, 0)
				},
				"wait": func(*rapid.T) {
					time.Sleep(time.Second)
					for key := range spent {
						spent[key] = max(spent[key]-1, 0)
					}
				},
			})
		})
	})
}

func TestConcurrentTakersShareOneBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := New(Rate{PerSecond: 1, Burst: 10})
		var granted atomic.Int32
		var takers sync.WaitGroup
		for range 200 {
			takers.Go(func() {
				if _, ok := limiter.Take("till"); ok {
					granted.Add(1)
				}
			})
		}
		takers.Wait()
		if granted.Load() != 10 {
			t.Errorf("%d granted, want 10", granted.Load())
		}
	})
}

func TestCrowdIsNeverRefusedAndDoesNotFreeAHeavyUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := New(Rate{PerSecond: 1, Burst: 5})
		limiter.TakeN("heavy", 5)
		for i := range 500_000 {
			if _, ok := limiter.Take(strconv.Itoa(i)); !ok {
				t.Fatalf("user %d was refused a first request", i)
			}
		}
		if _, ok := limiter.Take("heavy"); ok {
			t.Error("the crowd pushed the heavy user's bucket out")
		}
	})
}

func TestZeroRateMeansNoLimit(t *testing.T) {
	limiter := New(Rate{})
	limiter.Refund("ann")
	for range 100 {
		if _, ok := limiter.Take("ann"); !ok {
			t.Fatal("refused")
		}
	}
}

func BenchmarkTakeAmongHalfAMillionUsers(b *testing.B) {
	limiter := New(Rate{PerSecond: 10, Burst: 20})
	users := make([]string, 500_000)
	for i := range users {
		users[i] = "user-" + strconv.Itoa(i)
	}
	for i := 0; b.Loop(); i++ {
		limiter.Take(users[i%len(users)])
	}
}
