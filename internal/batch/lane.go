package batch

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"
)

// A lane holds one key's batches, and has a goroutine that runs them in turn.
type lane[Req, Res any] struct {
	batches []*batch[Req, Res]
	waiting int
	// running is the size of the batch under way.
	running   int
	mayBorrow bool
	// pace is how long the last batch took.
	pace time.Duration
}

// A batch that takes slowPace is mostly waiting, not working.
const slowPace = 50 * time.Millisecond

// hasRoom reports whether one more call may join the lane's newest batch.
func (q *Queue[Key, Req, Res]) hasRoom(l *lane[Req, Res]) bool {
	n := len(l.batches)
	if n == 0 {
		return false
	}
	newest, most := l.batches[n-1], q.limits.Size
	if q.limits.Even > 0 && n == 1 && l.pace < slowPace {
		most = min(most, max(q.limits.Even, 2*l.running))
	}
	return len(newest.calls) < most && !newest.lent && !newest.ended.Load()
}

func (q *Queue[Key, Req, Res]) serve(key Key, l *lane[Req, Res]) {
	var took time.Duration
	for b := q.next(key, l, took); b != nil; b = q.next(key, l, took) {
		start := time.Now()
		q.carryOut(key, b)
		took = time.Since(start)
	}
}

// gatherRounds bounds how often a batch gives way to those who would join it.
const gatherRounds = 4

// gather runs with mu held. In a crowd, goroutines that are ready to run are
// mostly about to join, so it lets them run for as long as some do.
func (q *Queue[Key, Req, Res]) gather(l *lane[Req, Res]) {
	for round, before := 0, -1; q.crowd && round < gatherRounds && l.waiting > before && len(l.batches) < 2; round++ {
		before = l.waiting
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
}

// next takes the lane's oldest batch, or retires the lane if it has none.
func (q *Queue[Key, Req, Res]) next(key Key, l *lane[Req, Res], pace time.Duration) *batch[Req, Res] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if pace > 0 {
		l.pace, q.pace = pace, pace
	}
	q.gather(l)
	if len(l.batches) == 0 {
		delete(q.lanes, key)
		q.idle.Broadcast()
		return nil
	}
	b := q.take(l)
	l.running, l.mayBorrow, q.crowd = len(b.calls), true, len(b.calls) > 1
	return b
}

func (q *Queue[Key, Req, Res]) take(l *lane[Req, Res]) *batch[Req, Res] {
	b := l.batches[0]
	l.batches[0] = nil
	l.batches = l.batches[1:]
	l.waiting -= len(b.calls)
	q.waiting -= len(b.calls)
	return b
}

func (q *Queue[Key, Req, Res]) carryOut(key Key, b *batch[Req, Res]) {
	var err error
	defer func() {
		// No caller's recover covers this goroutine, so a panic would end the process.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("batch panicked: %v\n%s", cause, debug.Stack())
		}
		b.finish(err)
	}()
	calls := b.calls
	b.calls = nil // a caller that keeps its Call must not keep everyone else's
	err = q.run(key, calls)
}
