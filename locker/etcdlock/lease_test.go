package etcdlock

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/lockertest"
)

// leaseOf returns the lease of a key, or NoLease if there is no such key.
func leaseOf(t *testing.T, client *clientv3.Client, key string) clientv3.LeaseID {
	t.Helper()
	response, err := client.Get(t.Context(), key)
	expect(t, err, nil)
	if response.Count == 0 {
		return clientv3.NoLease
	}
	return clientv3.LeaseID(response.Kvs[0].Lease)
}

func TestRevokedLeaseIsALossAndIsReplaced(t *testing.T) {
	t.Parallel()
	url, name := testenv.Etcd(t), rand.Text()
	client, holder := plainClient(t, url), open(t, url, locker.Config{TTL: 6 * time.Second, Timeout: time.Minute})
	first, second := take(t, holder, name+"1"), take(t, holder, name+"2")
	waited := acquireInBackground(t, open(t, url, steady), first.Name())
	_, err := client.Revoke(t.Context(), leaseOf(t, client, first.Name()))
	expect(t, err, nil)

	take(t, holder, name+"3")
	expect(t, <-waited, nil)
	for _, lock := range []*locker.Lock{first, second} {
		<-lock.Context().Done()
		expect(t, context.Cause(lock.Context()), locker.ErrLost)
	}
}

func TestStrayKeyExpiresWhileOtherLocksStayHeld(t *testing.T) {
	t.Parallel()
	url, name := testenv.Etcd(t), rand.Text()
	client, link := plainClient(t, url), testenv.Proxy(t, url)
	holder := open(t, link.URL, locker.Config{TTL: 9 * time.Second})
	var lock *locker.Lock
	lockertest.Eventually(t, "the lock is taken", func() bool {
		lock, _ = holder.Acquire(t.Context(), name)
		return lock != nil
	})
	lease := leaseOf(t, client, name)

	link.DropRequests()
	_, err := lock.Held(t.Context())
	expect(t, err, locker.ErrUnavailable)
	link.Heal()
	// An acquire that was given up on can land after the release that was to undo it.
	_, err = client.Put(t.Context(), name+"stray", "nobody", clientv3.WithLease(lease))
	expect(t, err, nil)

	lockertest.Eventually(t, "the stray key expires", func() bool { return leaseOf(t, client, name+"stray") == clientv3.NoLease })
	if leaseOf(t, client, name) == clientv3.NoLease || lock.Context().Err() != nil {
		t.Error("the held lock went with it")
	}
}

func TestNoKeyOrLeaseIsLeftBehind(t *testing.T) {
	t.Parallel()
	url := testenv.PrivateEtcd(t).URL
	ctx, client, holder, rival := t.Context(), plainClient(t, url), open(t, url, steady), open(t, url, steady)
	for i := range 3 {
		take(t, holder, fmt.Sprint("renewed", i), locker.Fenced())
		lock := take(t, holder, fmt.Sprint("fixed", i), locker.Lease(time.Hour))
		_, err := rival.Acquire(ctx, lock.Name(), locker.Lease(time.Hour))
		expect(t, err, locker.ErrBusy)
	}
	if leaseOf(t, client, "renewed0") != leaseOf(t, client, "renewed2") || leaseOf(t, client, "fixed0") == leaseOf(t, client, "renewed0") {
		t.Error("renewed locks, and only they, should share a lease")
	}
	expect(t, holder.Close(), nil)

	if keys, err := client.Get(ctx, "", clientv3.WithPrefix()); err != nil || keys.Count > 0 {
		t.Errorf("left the keys %v, %v", keys, err)
	}
	lockertest.Eventually(t, "no lease is left", func() bool {
		leases, err := client.Leases(ctx)
		return err == nil && len(leases.Leases) == 0
	})
}

func TestWaiterCarriesOnAfterHistoryIsCompacted(t *testing.T) {
	t.Parallel()
	url := testenv.PrivateEtcd(t).URL
	ctx, client, link := t.Context(), plainClient(t, url), testenv.Proxy(t, url)
	listener := connect(t, link.URL)
	defer listener.Close()
	var wakes atomic.Int64
	defer listener.Watch("a", func() { wakes.Add(1) })()
	expectWake := func(cause string, act func()) {
		t.Helper()
		before := wakes.Load()
		act()
		lockertest.Eventually(t, cause+" wakes the waiter", func() bool { return wakes.Load() > before })
	}
	lockertest.Eventually(t, "the watch begins", func() bool { return wakes.Load() > 0 })

	holder := open(t, url, steady)
	cycle := func() { expect(t, take(t, holder, "a").Release(ctx), nil) }
	link.Cut()
	cycle()
	last, err := client.Put(ctx, "later", "")
	expect(t, err, nil)
	_, err = client.Compact(ctx, last.Header.Revision)
	expect(t, err, nil)
	expectWake("the compaction", link.Heal)
	time.Sleep(10 * retryPause) // for the wake that announces the new watch
	expectWake("a later release", cycle)
}

func TestEachOpOfAMixedTransactionGetsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	url, name := testenv.Etcd(t), rand.Text()
	take(t, open(t, url, steady), fmt.Sprint(name, 7))
	driver := connect(t, url)
	defer driver.Close()
	ops := make([]locker.Op, 3*maxOpsPerTransaction)
	for _, kind := range []locker.OpKind{locker.OpAcquire, locker.OpRenew, locker.OpRelease} {
		for i := range ops {
			ops[i] = locker.Op{Kind: kind, Name: fmt.Sprint(name, i), Owner: "o", Lease: steady.TTL}
		}
		expect(t, driver.Apply(t.Context(), ops), nil)
		for i, op := range ops {
			if op.Err != nil || op.OK != (i != 7) {
				t.Fatalf("got %+v", op)
			}
		}
	}
}

func TestLateRenewalDoesNotMoveALockBackToARetiredLease(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), plainClient(t, testenv.Etcd(t))
	d := newDriver(client)
	defer d.Close()
	ops := []locker.Op{{Kind: locker.OpAcquire, Name: rand.Text(), Owner: "o", Lease: steady.TTL}}
	expect(t, d.Apply(ctx, ops), nil)
	late := &transaction{driver: d, ops: []*locker.Op{&ops[0]}, lease: d.shared.current}

	d.shared.retire()
	ops[0].Kind = locker.OpRenew
	expect(t, d.Apply(ctx, ops), nil)
	expect(t, late.attempt(ctx), nil)
	if got := leaseOf(t, client, ops[0].Name); got != d.shared.current.id {
		t.Errorf("the lock is on lease %x; the retired one is %x", got, late.lease.id)
	}
}

// etcd restarts every lease when it comes back, however long it was away.
func TestKeyThatWasNeverReleasedExpiresAfterAnOutage(t *testing.T) {
	t.Parallel()
	url, name := testenv.Etcd(t), rand.Text()
	client, link := plainClient(t, url), testenv.Proxy(t, url)
	d := connect(t, link.URL).(*driver)
	defer d.Close()
	op := func(kind locker.OpKind, name string) locker.Op {
		return locker.Op{Kind: kind, Name: name, Owner: "o", Lease: steady.TTL}
	}
	expect(t, d.Apply(t.Context(), []locker.Op{op(locker.OpAcquire, name)}), nil)

	// The release travels with an acquire, whose keep-alive fails before either is sent.
	d.shared.current.refreshed = time.Now().Add(-steady.TTL)
	link.Cut()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if d.Apply(ctx, []locker.Op{op(locker.OpRelease, name), op(locker.OpAcquire, name+"during")}) == nil {
		t.Fatal("the release got through")
	}
	link.Heal()

	expect(t, d.Apply(t.Context(), []locker.Op{op(locker.OpAcquire, name+"after")}), nil)
	if leaseOf(t, client, name) == leaseOf(t, client, name+"after") {
		t.Error("later locks keep the abandoned key alive")
	}
}
