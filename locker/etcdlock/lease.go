package etcdlock

import (
	"context"
	"errors"
	"sync"
	"time"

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
		_, err := s.client.KeepAliveOnce(ctx, s.current.id)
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
		_, _ = s.client.Revoke(ctx, s.current.id)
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

// revokeUnused ends the leases of locks that were released or not granted. One
// that cannot be revoked runs out by itself.
func (f *fixedLeases) revokeUnused(ctx context.Context, ops []locker.Op) {
	var revoking sync.WaitGroup
	defer revoking.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range ops {
		if op := &ops[i]; op.Fixed && (op.Kind == locker.OpRelease || op.Kind == locker.OpAcquire && !op.OK) {
			if id := f.byOwner[op.Owner]; id != clientv3.NoLease {
				revoking.Go(func() { _, _ = f.client.Revoke(ctx, id) })
			}
			delete(f.byOwner, op.Owner)
		}
	}
}

func grant(ctx context.Context, client *clientv3.Client, ttl time.Duration) (clientv3.LeaseID, error) {
	response, err := client.Grant(ctx, int64((ttl+time.Second-1)/time.Second))
	if err != nil {
		return clientv3.NoLease, err
	}
	return response.ID, nil
}
