// Package batch lets concurrent callers share the cost of one round trip or
// one transaction.
//
// No timer starts a batch. Whatever arrives while one batch runs forms the next, so
// a lone caller waits for nothing and batches grow with the load.
package batch

import (
	"context"
	"errors"
	"sync"
	"time"
)

var (
	// ErrFull reports that a call was refused because too many are waiting.
	ErrFull = errors.New("too many calls are waiting")
	// ErrTimeout reports that a batch outlasted Limits.Time. It may yet be carried out.
	ErrTimeout = errors.New("the batch took too long")
)

// Func carries out calls that share a key, given in order of arrival. An error
// fails every one of them. It must return in bounded time.
type Func[Key comparable, Req, Res any] func(key Key, calls []*Call[Req, Res]) error

// Limits bounds a Queue.
type Limits struct {
	// Size is the most calls in one batch.
	Size int
	// Even, if set, lets the next batch pass this size only up to twice the one
	// that is running. Otherwise callers bunch into large and small batches by
	// turns, and during a large one nobody is left to keep this process busy.
	// It gives way to a backlog and to slow batches, where size counts for more.
	Even int
	// Waiting is the most calls, under all keys, whose batch has not begun.
	// One key is refused once it holds as many places as are left, so a stuck
	// key cannot shut out the others. Zero leaves the bound to the callers.
	Waiting int
	// Time is the longest that callers wait, from the arrival of the first in
	// their batch. A key is refused once the batches ahead would take a third of
	// it, so overload is told at once. Zero leaves the bound to the contexts.
	Time time.Duration
}

// A Queue runs one batch at a time for each key, and different keys side by
// side. A key costs memory and a goroutine only while it has work.
type Queue[Key comparable, Req, Res any] struct {
	run    Func[Key, Req, Res]
	limits Limits

	mu      sync.Mutex
	lanes   map[Key]*lane[Req, Res]
	waiting int
	idle    sync.Cond
	// crowd tells that the last batch, under any key, had more than one call, and
	// pace how long it took. A new lane has nothing else to go by.
	crowd bool
	pace  time.Duration
}

// NewQueue returns a Queue whose batches are carried out by run.
func NewQueue[Key comparable, Req, Res any](limits Limits, run Func[Key, Req, Res]) *Queue[Key, Req, Res] {
	q := &Queue[Key, Req, Res]{run: run, limits: limits, lanes: map[Key]*lane[Req, Res]{}}
	q.idle.L = &q.mu
	return q
}

// Do joins the next batch for key and waits for the result.
func (q *Queue[Key, Req, Res]) Do(ctx context.Context, key Key, request Req) (Res, error) {
	call, err := q.Submit(ctx, key, request)
	if err != nil {
		var none Res
		return none, err
	}
	return call.Wait(ctx)
}

// Submit joins the next batch for key without waiting. Its only error is ErrFull.
func (q *Queue[Key, Req, Res]) Submit(ctx context.Context, key Key, request Req) (*Call[Req, Res], error) {
	call := &Call[Req, Res]{Context: ctx, Request: request}

	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[key]
	if q.full(l) {
		return nil, ErrFull
	}
	if l == nil {
		l = &lane[Req, Res]{pace: q.pace}
		q.lanes[key] = l
		go q.serve(key, l)
	}
	if !q.hasRoom(l) {
		l.batches = append(l.batches, newBatch[Req, Res](q.limits.Time))
	}
	call.batch = l.batches[len(l.batches)-1]
	call.batch.calls = append(call.batch.calls, call)
	l.waiting++
	q.waiting++
	return call, nil
}

// Borrow lets the Func that is running for key, and nobody else, carry out the
// next batch as well, if that has from least to most calls. Once their results
// are set, answer wakes them; if it is not called, they keep their turn. Only
// the Func's first try can borrow, so that a retry is of its own calls alone.
func (q *Queue[Key, Req, Res]) Borrow(key Key, least, most int) (calls []*Call[Req, Res], answer func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[key]
	first := l.mayBorrow
	l.mayBorrow = false
	if !first || len(l.batches) == 0 || len(l.batches[0].calls) < least || len(l.batches[0].calls) > most {
		return nil, func() {}
	}
	l.batches[0].lent = true
	return l.batches[0].calls, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.take(l).finish(nil)
	}
}

// Full reports whether a call for key would be refused now.
func (q *Queue[Key, Req, Res]) Full(key Key) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.full(q.lanes[key])
}

func (q *Queue[Key, Req, Res]) full(own *lane[Req, Res]) bool {
	if own == nil {
		own = &lane[Req, Res]{}
	}
	ahead := len(own.batches)
	if q.hasRoom(own) {
		ahead--
	}
	crowded := q.limits.Waiting > 0 && own.waiting >= q.limits.Waiting-q.waiting
	slow := q.limits.Time > 0 && time.Duration(ahead)*own.pace > q.limits.Time/3
	return crowded || slow
}

// Waiting returns the number of calls whose batch has not begun.
func (q *Queue[Key, Req, Res]) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting
}

// Keys returns the number of keys that have a batch waiting or running.
func (q *Queue[Key, Req, Res]) Keys() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.lanes)
}

// Drain returns once no batch is waiting or running.
func (q *Queue[Key, Req, Res]) Drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.lanes) > 0 {
		q.idle.Wait()
	}
}
