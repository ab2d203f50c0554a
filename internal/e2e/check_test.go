package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%s", part, text)
		}
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(start)/4, 200*time.Millisecond)) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// together makes n calls at once, and returns their results by number.
func together[T any](t testing.TB, n int, call func(i int) T) []T {
	t.Helper()
	return spread(t, n, n, call)
}

// spread makes n calls, a given number at a time.
func spread[T any](t testing.TB, n, atOnce int, call func(i int) T) []T {
	t.Helper()
	results, slots := make([]T, n), make(chan struct{}, atOnce)
	var calls sync.WaitGroup
	for i := 0; i < n && !t.Failed(); i++ {
		slots <- struct{}{}
		calls.Go(func() {
			defer func() { <-slots }()
			results[i] = call(i)
		})
	}
	if calls.Wait(); t.Failed() {
		t.FailNow()
	}
	return results
}

// background starts a call, and returns a function that waits for its result.
func background[T any](t testing.TB, call func() T) func() T {
	var result T
	var running sync.WaitGroup
	running.Go(func() { result = call() })
	t.Cleanup(running.Wait)
	return func() T {
		running.Wait()
		return result
	}
}

func each[T, U any](items []T, part func(T) U) []U {
	parts := make([]U, len(items))
	for i, item := range items {
		parts[i] = part(item)
	}
	return parts
}

func tally[T comparable](items []T) map[T]int {
	counts := map[T]int{}
	for _, item := range items {
		counts[item]++
	}
	return counts
}
