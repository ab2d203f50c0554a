package batch

import (
	"context"
	"sync/atomic"
	"time"
)

// A Call is one caller's part of a batch.
type Call[Req, Res any] struct {
	// Context tells whether the caller still wants an answer. A batch belongs
	// to no caller, so it must not be passed to work that others share.
	Context context.Context
	Request Req

	// Result and Err are for the batch's Func to set.
	Result Res
	Err    error

	batch *batch[Req, Res]
}

// Wait returns the call's result. If ctx ends or the batch times out first, the
// call may still be carried out.
func (c *Call[Req, Res]) Wait(ctx context.Context) (Res, error) {
	var none Res
	if gone := ctx.Done(); gone == nil {
		<-c.batch.done // which costs less than a select
	} else {
		select {
		case <-c.batch.done:
		case <-gone:
			return none, context.Cause(ctx)
		}
	}
	if c.batch.err != nil {
		return none, c.batch.err
	}
	return c.Result, c.Err
}

// Wanted returns the calls whose callers are still waiting, and fails the rest.
func Wanted[Req, Res any](calls []*Call[Req, Res]) []*Call[Req, Res] {
	wanted := make([]*Call[Req, Res], 0, len(calls))
	for _, call := range calls {
		switch {
		case call.batch.ended.Load():
		case call.Context.Err() != nil:
			call.Err = context.Cause(call.Context)
		default:
			wanted = append(wanted, call)
		}
	}
	return wanted
}

// A batch has one channel and one timer for all of its callers.
type batch[Req, Res any] struct {
	calls []*Call[Req, Res]
	lent  bool
	timer *time.Timer
	ended atomic.Bool
	err   error
	done  chan struct{}
}

func newBatch[Req, Res any](limit time.Duration) *batch[Req, Res] {
	b := &batch[Req, Res]{done: make(chan struct{})}
	if limit > 0 {
		b.timer = time.AfterFunc(limit, func() { b.end(ErrTimeout) })
	}
	return b
}

func (b *batch[Req, Res]) finish(err error) {
	if b.timer != nil {
		b.timer.Stop()
	}
	b.end(err)
}

// end wakes the callers. Of the batch's Func and its timer, the first one counts.
func (b *batch[Req, Res]) end(err error) {
	if b.ended.CompareAndSwap(false, true) {
		b.err = err
		close(b.done)
	}
}
