package locker

import (
	"cmp"
	"context"
	"sync"
)

// A lockContext ends with its lock or with its parent, and carries the lock's
// acquisition with the manager as the key.
//
// A context that can be waited on must be registered with its parent and taken
// off again. Most holders only poll Err, so such a context is made on demand.
type lockContext struct {
	context.Context // the parent
	acquisition     *acquisition

	mu sync.Mutex
	// cause is why the lock ended, if it did so first and before waitable was made.
	cause    error
	waitable context.Context
	cancel   context.CancelCauseFunc
}

// end is given the loss, or nil for a release.
func (c *lockContext) end(loss error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waitable != nil {
		c.cancel(loss)
	} else if c.cause == nil && c.Context.Err() == nil {
		c.cause = cmp.Or(loss, context.Canceled)
	}
}

func (c *lockContext) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.waitable != nil:
		return c.waitable.Err()
	case c.cause != nil:
		return context.Canceled
	}
	return c.Context.Err()
}

func (c *lockContext) Done() <-chan struct{} { return c.makeWaitable().Done() }

func (c *lockContext) Value(key any) any {
	if key == c.acquisition.manager {
		return c
	}
	return c.makeWaitable().Value(key) // context.Cause looks for it this way
}

func (c *lockContext) makeWaitable() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.waitable != nil:
	case c.cause != nil: // whatever has become of the parent since
		c.waitable, c.cancel = context.WithCancelCause(context.WithoutCancel(c.Context))
		c.cancel(c.cause)
	default:
		c.waitable, c.cancel = context.WithCancelCause(c.Context)
	}
	return c.waitable
}

// String keeps a logged context from being read field by field, without mu.
func (c *lockContext) String() string { return "lock " + c.acquisition.name }
