package main

import (
	"context"
	"errors"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
)

type library struct {
	name string
	open func(context.Context, *testenv.Server) (client, error)
	// target is how many times faster than this library locker means to be under load.
	target float64
}

// A client stands for one process. Its lock waits while the name is busy, and
// its unlock returns once the server has answered.
type client struct {
	lock  func(ctx context.Context, name string) (unlock func() error, err error)
	close func()
}

// An opener is the Open function of one of locker's back ends.
type opener func(ctx context.Context, url string, config locker.Config) (locker.Locker, error)

func (open opener) client(ctx context.Context, server *testenv.Server) (client, error) {
	locks, err := open(ctx, server.URL, locker.Config{})
	return client{
		lock: func(ctx context.Context, name string) (func() error, error) {
			lock, err := locks.Acquire(ctx, name, locker.Wait(time.Minute))
			return func() error { return lock.Release(ctx) }, err
		},
		close: func() { _ = locks.Close() },
	}, err
}

// openRueidislock takes the settings that its documentation gives as the fastest
// on one server.
func openRueidislock(_ context.Context, server *testenv.Server) (client, error) {
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption:   rueidis.ClientOption{InitAddress: []string{server.Addr}},
		KeyMajority:    1,
		NoLoopTracking: true,
	})
	if err != nil {
		return client{}, err
	}
	return client{
		lock: func(ctx context.Context, name string) (func() error, error) {
			_, cancel, err := locks.WithContext(ctx, name)
			return func() error { cancel(); return nil }, err
		},
		close: locks.Close,
	}, nil
}

// openRedsync has a connection for each goroutine. redsync has no watchdog.
func openRedsync(_ context.Context, server *testenv.Server) (client, error) {
	connections := redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: crowd, Protocol: 2})
	locks := redsync.New(goredis.NewPool(connections))
	return client{
		lock: func(ctx context.Context, name string) (func() error, error) {
			mutex := locks.NewMutex(name)
			return func() error {
				_, err := mutex.UnlockContext(ctx)
				return err
			}, mutex.LockContext(ctx)
		},
		close: func() { _ = connections.Close() },
	}, nil
}

func openEtcdMutex(_ context.Context, server *testenv.Server) (client, error) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Addr}, Logger: zap.NewNop()})
	if err != nil {
		return client{}, err
	}
	session, err := concurrency.NewSession(etcd)
	if err != nil {
		return client{}, errors.Join(err, etcd.Close())
	}
	return client{
		lock: func(ctx context.Context, name string) (func() error, error) {
			mutex := concurrency.NewMutex(session, name)
			return func() error { return mutex.Unlock(ctx) }, mutex.Lock(ctx)
		},
		close: func() { _, _ = session.Close(), etcd.Close() },
	}, nil
}
