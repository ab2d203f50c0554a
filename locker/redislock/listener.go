package redislock

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	subscribeTimeout = time.Second
	resubscribePause = 100 * time.Millisecond
)

// A listener hears releases, over one connection per server that it opens when
// first needed.
//
// It replaces a broken connection itself. go-redis would resubscribe on the
// same server and in one command, and a cluster accepts neither.
type listener struct {
	primary func(ctx context.Context, channel string) (*redis.Client, error)
	sharded bool

	ctx     context.Context // ends with stopListening
	start   func()
	stop    context.CancelFunc
	running sync.WaitGroup
	changed chan struct{}

	mu sync.Mutex
	// wakes is keyed by channel and then by name, since "a" and "{a}" share a channel.
	wakes map[string]map[string]func()
	// stale has the channels whose subscription may not match wakes.
	stale      map[string]struct{}
	conns      map[*redis.Client]*redis.PubSub
	subscribed map[string]*redis.PubSub
}

func newListener(primary func(context.Context, string) (*redis.Client, error), sharded bool) *listener {
	ctx, stop := context.WithCancel(context.Background())
	l := &listener{
		primary:    primary,
		sharded:    sharded,
		ctx:        ctx,
		stop:       stop,
		changed:    make(chan struct{}, 1),
		wakes:      map[string]map[string]func(){},
		stale:      map[string]struct{}{},
		conns:      map[*redis.Client]*redis.PubSub{},
		subscribed: map[string]*redis.PubSub{},
	}
	l.start = sync.OnceFunc(func() { l.running.Go(l.maintain) })
	return l
}

// releaseChannel is where Redisson, and apply.lua, announce a release.
func releaseChannel(name string) string {
	if strings.Contains(name, "{") {
		return "redisson_lock__channel:" + name
	}
	return "redisson_lock__channel:{" + name + "}"
}

func (l *listener) Watch(name string, wake func()) (stop func()) {
	l.start()
	channel := releaseChannel(name)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wakes[channel] == nil {
		l.wakes[channel] = map[string]func(){}
	}
	l.wakes[channel][name] = wake
	l.markStale(channel)

	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.wakes[channel], name)
		if len(l.wakes[channel]) == 0 {
			delete(l.wakes, channel)
			l.markStale(channel)
		}
	}
}

func (l *listener) markStale(channel string) {
	l.stale[channel] = struct{}{}
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// maintain brings stale subscriptions up to date until the listener closes.
func (l *listener) maintain() {
	for l.ctx.Err() == nil {
		select {
		case <-l.changed:
		case <-l.ctx.Done():
		}
		l.mu.Lock()
		stale := l.stale
		l.stale = map[string]struct{}{}
		l.mu.Unlock()

		round, cancel := context.WithTimeout(l.ctx, subscribeTimeout)
		failed := false
		for channel := range stale {
			if l.update(round, channel) != nil {
				failed = true
				l.mu.Lock()
				l.markStale(channel)
				l.mu.Unlock()
			}
		}
		cancel()
		if failed {
			l.pause()
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
}

// update subscribes or unsubscribes. It subscribes again even if it need not,
// because the confirmation is what wakes a new waiter.
func (l *listener) update(ctx context.Context, channel string) error {
	l.mu.Lock()
	wanted, conn := l.wakes[channel] != nil, l.subscribed[channel]
	delete(l.subscribed, channel)
	l.mu.Unlock()
	if !wanted {
		// An error breaks the connection, which unsubscribes just as well.
		if conn != nil && conn.Unsubscribe(ctx, channel) == nil && l.sharded {
			_ = conn.SUnsubscribe(ctx, channel)
		}
		return nil
	}

	primary, err := l.primary(ctx, channel)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	l.mu.Lock()
	conn, connected := l.conns[primary]
	if !connected {
		conn = primary.Subscribe(ctx)
		l.conns[primary] = conn
	}
	l.subscribed[channel] = conn
	l.mu.Unlock()

	// On a cluster, a release is announced on either kind of channel, depending
	// on the versions of Redis and of Redisson.
	if err = conn.Subscribe(ctx, channel); err == nil && l.sharded {
		err = conn.SSubscribe(ctx, channel)
	}
	if err != nil {
		l.drop(conn)
	} else if !connected {
		l.running.Go(func() { l.receive(conn) })
	}
	return err
}

// receive wakes waiters until conn breaks or is closed.
func (l *listener) receive(conn *redis.PubSub) {
	for {
		event, err := conn.Receive(l.ctx)
		switch event := event.(type) {
		case *redis.Message:
			l.wake(event.Channel)
		case *redis.Subscription:
			l.wake(event.Channel)
			if event.Kind == "sunsubscribe" { // the server's own doing, if the slot has moved
				l.mu.Lock()
				l.markStale(event.Channel)
				l.mu.Unlock()
			}
		}
		// Any other refusal, such as that of SSUBSCRIBE by Redis 6, would be
		// the same on a new connection.
		_, refused := errors.AsType[redis.Error](err)
		_, moved := redis.IsMovedError(err)
		if err != nil && (!refused || moved || redis.IsClusterDownError(err)) {
			l.pause()
			l.drop(conn)
			return
		}
	}
}

func (l *listener) wake(channel string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, wake := range l.wakes[channel] {
		wake()
	}
}

// drop closes conn and has its channels subscribed to afresh.
func (l *listener) drop(conn *redis.PubSub) {
	_ = conn.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.conns, func(_ *redis.Client, c *redis.PubSub) bool { return c == conn })
	for channel, c := range l.subscribed {
		if c == conn {
			delete(l.subscribed, channel)
			l.markStale(channel)
		}
	}
}

func (l *listener) stopListening() {
	l.stop()
	l.running.Wait()
}

func (l *listener) pause() {
	select {
	case <-time.After(resubscribePause):
	case <-l.ctx.Done():
	}
}
