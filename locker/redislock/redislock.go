// Package redislock keeps locks in Redis: a single server, a group under
// Sentinel, or a cluster.
//
// Keys and release messages are laid out as Redisson's are, so Go and Java
// services that use the same name exclude each other.
//
// go-redis writes connection failures to a logger that belongs to the whole
// process. This package leaves it alone; see [redis.SetLogger].
package redislock

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/locker"
)

// An Option tunes the Redis driver.
type Option func(*driver)

// WaitForReplicas has an acquisition or a renewal count only once n replicas
// have it, which makes a failover far less likely to lose a lock. It costs a
// second round trip.
func WaitForReplicas(n int) Option {
	return func(d *driver) { d.replicas = n }
}

// New returns a Locker on the caller's client, which must be a *redis.Client or
// a *redis.ClusterClient. Closing the Locker leaves the client open.
func New(client redis.UniversalClient, config locker.Config, opts ...Option) (locker.Locker, error) {
	d, err := newDriver(client, opts...)
	if err != nil {
		return nil, err
	}
	return locker.New(d, config), nil
}

type driver struct {
	client  redis.UniversalClient
	cluster *redis.ClusterClient // the same client, or nil
	*listener

	replicas      int
	ownsClient    bool
	heedsDeadline bool
	// slotsKnown tells that the cluster's layout can be read with no round trip.
	slotsKnown atomic.Bool
}

func newDriver(client redis.UniversalClient, opts ...Option) (*driver, error) {
	d := &driver{client: client}
	switch client := client.(type) {
	case *redis.Client:
		d.heedsDeadline = client.Options().ContextTimeoutEnabled
	case *redis.ClusterClient:
		d.cluster, d.heedsDeadline = client, client.Options().ContextTimeoutEnabled
	default:
		// A Ring moves keys when a server fails, and would grant a lock twice.
		return nil, fmt.Errorf("redislock needs a *redis.Client or a *redis.ClusterClient, not a %T", client)
	}
	for _, opt := range opts {
		opt(d)
	}
	d.listener = newListener(d.primary, d.cluster != nil)
	return d, nil
}

// primary returns the client of the server that has key.
func (d *driver) primary(ctx context.Context, key string) (*redis.Client, error) {
	if d.cluster != nil {
		return d.cluster.MasterForKey(ctx, key)
	}
	return d.client.(*redis.Client), nil
}

func (d *driver) Shard(name string) string {
	if !d.slotsKnown.Load() {
		return ""
	}
	primary, err := d.primary(context.Background(), name)
	if err != nil {
		return ""
	}
	return primary.Options().Addr
}

func (d *driver) Apply(ctx context.Context, ops []locker.Op) error {
	if d.heedsDeadline {
		return d.apply(ctx, ops)
	}
	// This client waits out timeouts of its own, so it is left behind with a copy.
	copied, done := slices.Clone(ops), make(chan error, 1)
	go func() { done <- d.apply(ctx, copied) }()
	select {
	case err := <-done:
		copy(ops, copied)
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *driver) apply(ctx context.Context, ops []locker.Op) error {
	// A cluster runs a script on one slot only, so each op gets a call there.
	opsPerCall := len(ops)
	if d.cluster != nil {
		opsPerCall = 1
	}
	for calls := d.prepare(ctx, ops, opsPerCall); len(calls) > 0; calls = d.secondTries(ctx, calls) {
		d.send(ctx, calls)
	}

	if !slices.ContainsFunc(ops, func(op locker.Op) bool { return op.Err == nil }) {
		return ops[0].Err
	}
	d.slotsKnown.Store(d.cluster != nil)
	if d.replicas > 0 {
		d.awaitReplicas(ctx, ops)
	}
	return nil
}

func (d *driver) prepare(ctx context.Context, ops []locker.Op, opsPerCall int) (calls []*scriptCall) {
	for part := range slices.Chunk(ops, opsPerCall) {
		calls = append(calls, newScriptCall(ctx, part, d.cluster != nil, false))
	}
	return calls
}

// secondTries replaces the calls that Redis did not run, but would in another form.
func (d *driver) secondTries(ctx context.Context, calls []*scriptCall) (again []*scriptCall) {
	for _, c := range calls {
		switch err := c.cmd.Err(); {
		case err == nil:
		case redis.HasErrorPrefix(err, "NOSCRIPT"):
			again = append(again, newScriptCall(ctx, c.ops, d.cluster != nil, true))
		case redis.IsPermissionError(err) && len(c.ops) > 1: // so that a forbidden name fails alone
			again = append(again, d.prepare(ctx, c.ops, 1)...)
		}
	}
	return again
}

// send makes one round trip. Errors are recorded with the ops.
func (d *driver) send(ctx context.Context, calls []*scriptCall) {
	switch len(calls) {
	case 0:
	case 1:
		_ = d.client.Process(ctx, calls[0].cmd)
	default:
		pipeline := d.client.Pipeline()
		for _, c := range calls {
			_ = pipeline.Process(ctx, c.cmd)
		}
		_, _ = pipeline.Exec(ctx)
	}
	for _, c := range calls {
		c.record()
	}
}

func (d *driver) Close() error {
	d.stopListening()
	if d.ownsClient {
		return d.client.Close()
	}
	return nil
}
