// Package locker provides named locks that exclude each other across processes.
//
// Waiting, renewal, loss and re-entry are written here, once, above a small
// [Driver]. The packages redislock, etcdlock and memlock supply the drivers.
// Calls from many goroutines share round trips, and a lock costs neither a
// goroutine nor a timer.
//
// A lock is a lease. A process that is paused for longer than its lease wakes
// up believing that it still holds the lock, so data that must never be wrong
// needs a guard of its own, such as a constraint or a [Fenced] token.
package locker

import (
	"context"
	"errors"
	"time"
)

// A Locker hands out locks. It is safe for concurrent use.
type Locker interface {
	// Acquire takes the lock called name. With no options it tries once, and
	// the lock is renewed until it is released, even after ctx has ended.
	//
	// It needs no deadline: past the [Wait] limit it waits only for a last
	// answer, which in an outage takes about one [Config].Timeout. An error is
	// [ErrBusy], [ErrUnavailable], [ErrClosed], [ErrInvalid] or that of ctx.
	//
	// If ctx descends from the [Lock.Context] of the same name, Acquire
	// re-enters that lock at once and keeps its lease, or reports [ErrLost].
	Acquire(ctx context.Context, name string, opts ...Option) (*Lock, error)

	// Close turns waiters away, frees every lock, waits for the releases that
	// are under way and closes the driver.
	Close() error
}

var (
	// ErrBusy reports that someone else holds the lock, or is ahead in line for it.
	ErrBusy = errors.New("lock is busy")
	// ErrLost reports that a lock ended before it was released.
	ErrLost = errors.New("lock was lost")
	// ErrUnavailable reports an outage of the lock service. It wraps the cause.
	ErrUnavailable = errors.New("lock service is unavailable")
	// ErrClosed reports that the Locker has been closed.
	ErrClosed = errors.New("locker is closed")
	// ErrInvalid reports a name or an option that cannot be used.
	ErrInvalid = errors.New("invalid lock request")
)

const (
	// DefaultTTL is the default of [Config].TTL.
	DefaultTTL = 30 * time.Second
	// DefaultTimeout is the default of [Config].Timeout.
	DefaultTimeout = time.Second
	// MaxNameLength is the most bytes in a lock's name.
	MaxNameLength = 1024
)

// Config tunes a Locker. The zero value is ready to use.
type Config struct {
	// TTL is the lease of a renewed lock, and so the longest that a dead
	// process keeps one. It is renewed every third of that.
	TTL time.Duration
	// Timeout bounds one round trip. Calls queued behind one that times out
	// fail with it.
	Timeout time.Duration
	Hooks   Hooks
}

// Hooks report events, for metrics and logs. Any may be nil. They run
// concurrently, must be quick and must not call the Locker or its locks.
type Hooks struct {
	// Acquire is called as each Acquire returns, with its duration and error.
	Acquire func(name string, waited time.Duration, err error)
	// Release is called once the server has answered a lock's last release, or
	// failed to, with the error that [Lock.Release] returns.
	Release func(name string, held time.Duration, err error)
	// Lost is called once for each lock that is found to be lost.
	Lost func(name string)
}

// Do runs work under the lock called name, passing it the lock's context. The
// lock is released even if work panics. The error includes [ErrLost] if the
// lock did not last.
func Do(ctx context.Context, locks Locker, name string, work func(context.Context) error, opts ...Option) (err error) {
	lock, err := locks.Acquire(ctx, name, opts...)
	if err != nil {
		return err
	}
	defer func() {
		if releaseErr := lock.Release(ctx); releaseErr != nil && !errors.Is(err, releaseErr) {
			err = errors.Join(err, releaseErr)
		}
	}()
	return work(lock.Context())
}
