// Package etcdlock keeps locks in etcd.
//
// A lock is a key with the lock's name, whose value is its owner. The renewed
// locks of one Locker share an etcd lease, and a lock with a fixed lease has
// one of its own. etcd counts leases in whole seconds, and by default grants no
// fewer than two.
//
// Every acquisition and release adds a revision, so etcd must run with
// automatic compaction.
package etcdlock

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/voucherd/voucherd/locker"
)

// New returns a Locker on the caller's client. Closing the Locker leaves the
// client open.
//
// The Locker talks to the client's connection directly, so New refuses a client
// whose KV has been wrapped, as the namespace package does. Put the prefix in the
// names instead.
func New(client *clientv3.Client, config locker.Config) (locker.Locker, error) {
	if reflect.TypeOf(client.KV) != reflect.TypeOf(clientv3.NewKV(client)) {
		return nil, fmt.Errorf("etcdlock would bypass this client's KV, a %T; pass a plain client", client.KV)
	}
	return locker.New(newDriver(client), config), nil
}

type driver struct {
	client      *clientv3.Client
	kv          pb.KVClient
	ownsClient  bool
	shared      sharedLease
	fixed       fixedLeases
	watching    sync.WaitGroup
	lastRefusal atomic.Pointer[time.Time]
}

func newDriver(client *clientv3.Client) *driver {
	return &driver{
		client: client,
		kv:     clientv3.RetryKVClient(client),
		shared: sharedLease{client: client},
		fixed:  fixedLeases{client: client, byOwner: map[string]clientv3.LeaseID{}},
	}
}

func (d *driver) Apply(ctx context.Context, ops []locker.Op) error {
	// A member that is cut off from the leader then refuses instead of hanging.
	ctx = clientv3.WithRequireLeader(ctx)
	began := time.Now()
	d.fixed.grant(ctx, ops)

	parts := split(ops)
	var others sync.WaitGroup
	for i, part := range parts {
		t := &transaction{driver: d, ops: part, began: began}
		if i < len(parts)-1 {
			others.Go(func() { t.commit(ctx) })
		} else {
			t.commit(ctx)
		}
	}
	others.Wait()

	d.fixed.revokeUnused(ctx, ops)
	if slices.ContainsFunc(ops, func(op locker.Op) bool { return op.Err == nil }) {
		return nil
	}
	return ops[0].Err
}

func (d *driver) Watch(name string, wake func()) (stop func()) {
	ctx, stop := context.WithCancel(clientv3.WithRequireLeader(context.Background()))
	d.watching.Go(func() {
		// A watch ends when its member loses the leader or its revision is
		// compacted. The first response of the next one wakes the waiter.
		for ok := true; ok; ok = pause(ctx) {
			for range d.client.Watch(ctx, name, clientv3.WithFilterPut(), clientv3.WithCreatedNotify()) {
				wake()
			}
		}
	})
	return stop
}

func (d *driver) Close() error {
	d.watching.Wait()
	d.shared.revoke()
	if d.ownsClient {
		return d.client.Close()
	}
	return nil
}
