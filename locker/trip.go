package locker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/voucherd/voucherd/internal/batch"
)

// maxOpsPerTrip keeps one round trip from holding a server for more than a few
// milliseconds.
const maxOpsPerTrip = 500

type request struct {
	kind        OpKind
	acquisition *acquisition
	queued      time.Time
}

type call = batch.Call[request, Result]

// A stall is a round trip that failed slowly, or after a long wait in the queue.
// The calls behind it fail with it, or each would wait out all failures before it.
type stall struct {
	ended time.Time
	err   error
}

var opBuffers = sync.Pool{New: func() any { return new([maxOpsPerTrip]Op) }}

// submit queues an op for the next round trip. It is dropped if ctx ends first.
func (m *manager) submit(ctx context.Context, kind OpKind, a *acquisition) *call {
	c, _ := m.trips.Submit(ctx, m.shard(a), request{kind, a, time.Now()}) // the queue has no bound of its own
	return c
}

// sendAlone makes a round trip for one op, on the caller's goroutine.
func (m *manager) sendAlone(kind OpKind, a *acquisition) error {
	c := &call{Context: context.Background(), Request: request{kind, a, time.Now()}}
	_ = m.roundTrip(m.shard(a), []*call{c}) // errors are recorded with the calls
	return c.Err
}

func (m *manager) shard(a *acquisition) string {
	if m.sharder == nil {
		return ""
	}
	return m.sharder.Shard(a.name)
}

func (m *manager) roundTrip(shard string, calls []*call) error {
	growStack(0)
	calls = m.dropFutile(shard, calls)
	if len(calls) == 0 {
		return nil
	}
	buffer := opBuffers.Get().(*[maxOpsPerTrip]Op)
	defer opBuffers.Put(buffer)
	ops := buffer[:len(calls)]
	defer clear(ops)
	for i, c := range calls {
		a := c.Request.acquisition
		ops[i] = Op{Kind: c.Request.kind, Name: a.name, Owner: a.owner, Lease: a.lease, Fixed: a.fixed, Fenced: a.fenced}
	}

	sent := time.Now()
	err := unavailable(m.apply(ops))
	now := time.Now()

	m.mu.Lock()
	defer m.unlock()
	if err != nil && now.Sub(calls[0].Request.queued) >= m.config.Timeout/2 {
		m.stalls[shard] = stall{now, err}
	}
	for i, c := range calls {
		op := &ops[i]
		if op.Err = unavailable(op.Err); err != nil {
			op.Err = err
		}
		op.OK = op.OK && op.Err == nil
		c.Err = m.settle(c.Request.acquisition, op, sent, now)
		c.Result = op.Result
	}
	return nil
}

// growStack grows the stack in one step, while it is shallow. Under light load
// each round trip has a new goroutine, and growing that by stages from deep
// inside a client library costs a twentieth of a round trip to a local Redis.
//
//go:noinline
func growStack(i int) byte {
	var frame [10 << 10]byte
	return frame[i]
}

// dropFutile answers the calls that are not worth sending, and returns the rest.
func (m *manager) dropFutile(shard string, calls []*call) []*call {
	m.mu.Lock()
	defer m.unlock()
	stall := m.stalls[shard]
	// A batch is answered as one, so a late arrival must not keep the rest waiting.
	stalled := calls[0].Request.queued.Before(stall.ended)
	live := calls[:0]
	for _, c := range calls {
		switch {
		case c.Context.Err() != nil:
			c.Err = c.Context.Err()
		case stalled:
			now := time.Now()
			op := Op{Kind: c.Request.kind, Err: stall.err, Unsent: true}
			c.Err = m.settle(c.Request.acquisition, &op, now, now)
			c.Result = op.Result
		default:
			live = append(live, c)
		}
	}
	return live
}

// apply turns a driver's panic into an error, so that every op is settled and
// no name is left with its turn taken.
func (m *manager) apply(ops []Op) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), m.config.Timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("driver panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return m.driver.Apply(ctx, ops)
}

// unavailable marks a driver's error as an outage. A round trip that timed out
// must not pass for the end of the caller's own context, so that cause is
// spelled out instead of wrapped.
func unavailable(cause error) error {
	switch {
	case cause == nil:
		return nil
	case errors.Is(cause, context.DeadlineExceeded), errors.Is(cause, context.Canceled):
		return fmt.Errorf("%w: no answer in time: %s", ErrUnavailable, cause.Error())
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}
