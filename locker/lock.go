package locker

import (
	"context"
	"fmt"
)

// A Lock is the result of one successful Acquire. It is safe for concurrent use.
type Lock struct {
	acquisition *acquisition
	ctx         lockContext
	released    bool
}

// Name returns the name that the lock was acquired by.
func (l *Lock) Name() string { return l.acquisition.name }

// Token returns the lock's fencing token, which is above that of every earlier
// acquisition of its name. A store that refuses writes with a lower token than
// it has seen is safe from a holder who was paused. Without [Fenced] it is zero.
func (l *Lock) Token() int64 { return l.acquisition.token }

// Context returns a context for the work that the lock protects. It ends with
// the cause [ErrLost] before the lease can run out. It also ends when the lock
// is released, and with the context that was given to Acquire.
func (l *Lock) Context() context.Context { return &l.ctx }

// Held asks the server whether the lock is still this acquisition's. If it is
// not, the lock's context ends.
func (l *Lock) Held(ctx context.Context) (bool, error) {
	a, m := l.acquisition, l.acquisition.manager
	m.mu.Lock()
	if l.released || a.state != held {
		m.mu.Unlock()
		return false, nil
	}
	check := m.submit(ctx, OpCheck, a)
	m.mu.Unlock()

	result, err := check.Wait(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case a.state != held:
		return false, nil
	case ctx.Err() != nil:
		return false, contextError(ctx)
	}
	return result.OK, err
}

// Release frees this acquisition and no other. It waits for the server's
// answer whether or not the context has ended, for about one [Config].Timeout
// at most. A lock that was re-entered is freed by the last of its releases, and
// releasing the same Lock again does nothing.
//
// The error is [ErrLost] if the lock had been lost. After [ErrUnavailable] the
// release is retried in the background until the lease has run out.
func (l *Lock) Release(context.Context) error {
	a, m := l.acquisition, l.acquisition.manager
	m.mu.Lock()
	last, err := l.exit()
	switch {
	case !last:
		m.mu.Unlock()
	case a.line != nil && len(m.lines) == 1 && !m.closed:
		// No other name is in use, so there is no round trip to share, and
		// handing this one to another goroutine would only add to its time.
		m.retire(a)
		m.underWay.Add(1)
		defer m.underWay.Done()
		m.mu.Unlock()
		err = m.sendAlone(OpRelease, a)
	default:
		release := m.free(a)
		m.mu.Unlock()
		_, err = release.Wait(context.Background())
	}
	return err
}

// ReleaseAsync is Release without the wait; the outcome goes to [Hooks].Release.
// An Acquire of the name on the same Locker waits for the release instead of
// finding the lock busy, and so does Close.
func (l *Lock) ReleaseAsync() {
	m := l.acquisition.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if last, _ := l.exit(); last {
		m.free(l.acquisition)
	}
}

// exit counts l as released, and reports whether the server must now be told.
// If not, the error is the release's outcome.
func (l *Lock) exit() (last bool, err error) {
	a, m := l.acquisition, l.acquisition.manager
	if l.released {
		return false, nil
	}
	l.released = true
	if l != &a.first {
		delete(a.reentries, l)
		l.ctx.end(nil)
	}
	a.entries--
	if a.entries > 0 || a.state == closed || a.state == lost && m.closed {
		return false, a.loss
	}
	if a.state == held {
		a.end(releasing, nil)
	}
	a.state = releasing
	return true, nil
}

func (l *Lock) init(parent context.Context, a *acquisition) {
	l.acquisition, l.ctx.acquisition, l.ctx.Context = a, a, parent
}

// reenter returns a further Lock on the acquisition that ctx carries for the
// name, or nothing if it carries none that is still in use.
func (m *manager) reenter(ctx context.Context, terms terms) (*Lock, error) {
	carrier, _ := ctx.Value(m).(*lockContext)
	for carrier != nil && carrier.acquisition.name != terms.name {
		carrier, _ = carrier.Context.Value(m).(*lockContext)
	}
	if carrier == nil {
		return nil, nil
	}
	a, lock := carrier.acquisition, &Lock{}
	lock.init(ctx, a)

	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	switch {
	case a.entries == 0:
	case a.state != held:
		err = a.loss
	case terms.fenced && !a.fenced:
		err = fmt.Errorf("%w: %q is already held without a fencing token", ErrInvalid, a.name)
	default:
		if a.reentries == nil {
			a.reentries = map[*Lock]struct{}{}
		}
		a.reentries[lock] = struct{}{}
		a.entries++
		return lock, nil
	}
	return nil, err
}
