package etcdlock

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/voucherd/voucherd/locker"
)

type lease struct {
	id clientv3.LeaseID
	// refreshed is when the last successful grant or keep-alive was sent.
	refreshed time.Time
}

// sharedLease is the lease of all renewed locks. Their acquisitions and
// renewals keep it alive, so an idle Locker sends nothing.
type sharedLease struct {
	client *clientv3.Client

	mu      sync.Mutex
	current lease
}

// fresh returns a lease that has at least nine tenths of ttl to run.
func (s *sharedLease) fresh(ctx context.Context, ttl time.Duration) (lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.current.id != clientv3.NoLease {
		if now.Sub(s.current.refreshed) < ttl/10 {
			return s.current, nil
		}
		err := persist(ctx, s.client, func(ctx context.Context) error {
			_, err := s.client.KeepAliveOnce(ctx, s.current.id)
			return err
		})
		if err == nil {
			s.current.refreshed = now
		}
		if !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return s.current, err
		}
	}
	id, err := grant(ctx, s.client, ttl)
	s.current = lease{id, now}
	return s.current, err
}

// retire lets the lease run out, and with it any key that nobody holds. Locks that
// are held move to the next lease when they are renewed.
func (s *sharedLease) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = lease{}
}

// revoke ends the lease early, if etcd can be reached.
func (s *sharedLease) revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current.id != clientv3.NoLease {
		ctx, cancel := context.WithTimeout(context.Background(), locker.DefaultTimeout)
		defer cancel()
		revoke(ctx, s.client, s.current.id)
	}
}

// fixedLeases are the leases of locks that are never renewed.
type fixedLeases struct {
	client *clientv3.Client

	mu      sync.Mutex
	byOwner map[string]clientv3.LeaseID
}

// grant gets a lease for each op that acquires a fixed one, or fails that op.
func (f *fixedLeases) grant(ctx context.Context, ops []locker.Op) {
	var granting sync.WaitGroup
	for i := range ops {
		if op := &ops[i]; op.Fixed && op.Kind == locker.OpAcquire {
			granting.Go(func() {
				id, err := grant(ctx, f.client, op.Lease)
				op.Err, op.Unsent = err, err != nil
				f.mu.Lock()
				defer f.mu.Unlock()
				f.byOwner[op.Owner] = id
			})
		}
	}
	granting.Wait()
}

func (f *fixedLeases) of(owner string) clientv3.LeaseID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byOwner[owner]
}

// revokeUnused ends the leases of locks that were released or not granted.
func (f *fixedLeases) revokeUnused(ctx context.Context, ops []locker.Op) {
	var revoking sync.WaitGroup
	defer revoking.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range ops {
		if op := &ops[i]; op.Fixed && (op.Kind == locker.OpRelease || op.Kind == locker.OpAcquire && !op.OK) {
			if id := f.byOwner[op.Owner]; id != clientv3.NoLease {
				revoking.Go(func() { revoke(ctx, f.client, id) })
			}
			delete(f.byOwner, op.Owner)
		}
	}
}

// leasesGranted makes lease ids rise, so that a transaction can tell which of
// two leases is the newer. Each process starts at a random point, firstLease.
var (
	leasesGranted atomic.Int64
	firstLease    = rand.Int64N(1 << 62)
)

func grant(ctx context.Context, client *clientv3.Client, ttl time.Duration) (clientv3.LeaseID, error) {
	request := &pb.LeaseGrantRequest{TTL: int64((ttl + time.Second - 1) / time.Second)}
	err := persist(ctx, client, func(ctx context.Context) error {
		request.ID = firstLease + leasesGranted.Add(1)
		_, err := pb.NewLeaseClient(client.ActiveConnection()).LeaseGrant(ctx, request)
		return err
	})
	if err != nil {
		return clientv3.NoLease, err
	}
	return clientv3.LeaseID(request.ID), nil
}

// revoke has no error, since a lease that cannot be revoked runs out by itself.
func revoke(ctx context.Context, client *clientv3.Client, id clientv3.LeaseID) {
	_ = persist(ctx, client, func(ctx context.Context) error {
		_, err := client.Revoke(ctx, id)
		return err
	})
}
