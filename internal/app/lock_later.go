package app

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/voucherd/voucherd/locker"
)

// laterLocker reports an outage until it has managed to connect.
type laterLocker struct {
	opened atomic.Pointer[locker.Locker]
	stop   context.CancelFunc
	done   chan struct{}
}

func openLater(open func(context.Context) (locker.Locker, error)) *laterLocker {
	ctx, stop := context.WithCancel(context.Background())
	l := &laterLocker{stop: stop, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		for {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return
			}
			if locks, err := open(ctx); err == nil {
				l.opened.Store(&locks)
				return
			}
		}
	}()
	return l
}

func (l *laterLocker) Acquire(ctx context.Context, name string, options ...locker.Option) (*locker.Lock, error) {
	if locks := l.opened.Load(); locks != nil {
		return (*locks).Acquire(ctx, name, options...)
	}
	return nil, locker.ErrUnavailable
}

func (l *laterLocker) Close() error {
	l.stop()
	<-l.done
	if locks := l.opened.Load(); locks != nil {
		return (*locks).Close()
	}
	return nil
}
