package redislock

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/lockertest"
)

// hasty soon gives up on a round trip, but its leases outlast any test.
var hasty = locker.Config{TTL: steady.TTL}

func takeOnceReachable(t *testing.T, locks locker.Locker, name string, opts ...locker.Option) (lock *locker.Lock) {
	t.Helper()
	var err error
	lockertest.Eventually(t, "Redis answers", func() bool {
		lock, err = locks.Acquire(t.Context(), name, append(opts, locker.Wait(time.Minute))...)
		return !errors.Is(err, locker.ErrUnavailable)
	})
	expect(t, err, nil)
	return lock
}

func TestNextCallWorksAfterRedisForgetsItsScriptsOrRestarts(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	ctx, locks := t.Context(), open(t, server.URL, steady)
	lock := take(t, locks, "a")
	expect(t, plainClient(t, server.URL).ScriptFlush(ctx).Err(), nil)
	expect(t, lock.Release(ctx), nil)

	lock = take(t, locks, "a")
	server.Restart()
	take(t, locks, "b")
	if held, err := lock.Held(ctx); held || err != nil {
		t.Errorf("Held = %v, %v after a restart that kept nothing", held, err)
	}
	expect(t, context.Cause(lock.Context()), locker.ErrLost)
}

func TestReplicatedLockAndItsWaiterSurviveASentinelFailover(t *testing.T) {
	t.Parallel()
	group := testenv.RedisSentinel(t)
	url := sentinelURL(group)
	holder, waiter := open(t, url+"?wait_replicas=1", steady), open(t, url, hasty)
	lock := take(t, holder, "a", locker.Fenced())

	listener := connect(t, url)
	defer listener.Close()
	defer listener.Watch("a", func() {})()
	var next *locker.Lock
	waited := make(chan error, 1)
	go func() {
		var err error
		for err = locker.ErrUnavailable; errors.Is(err, locker.ErrUnavailable); {
			next, err = waiter.Acquire(t.Context(), "a", locker.Wait(2*time.Minute), locker.Fenced())
		}
		waited <- err
	}()
	subscribersOn := func(server *testenv.Private) func() bool {
		client := plainClient(t, server.URL)
		return func() bool {
			return client.PubSubNumSub(t.Context(), releaseChannel("a")).Val()[releaseChannel("a")] == 2
		}
	}
	lockertest.Eventually(t, "the waiters listen", subscribersOn(group.Primary))

	group.Failover()
	lockertest.Eventually(t, "the waiters listen on the new primary", subscribersOn(group.Replica))
	lockertest.Eventually(t, "the holder finds its lock on the new primary", func() bool {
		held, _ := lock.Held(t.Context())
		return held
	})
	expect(t, lock.Release(t.Context()), nil)
	expect(t, <-waited, nil)
	if next.Token() <= lock.Token() {
		t.Errorf("token %d came after %d", next.Token(), lock.Token())
	}
	lockertest.CheckHistory(t, backend(url, nil), func() {})
}

func TestLockThatNoReplicaConfirmsIsRefusedAndUndone(t *testing.T) {
	t.Parallel()
	for _, url := range []string{testenv.PrivateRedis(t).URL, testenv.RedisCluster(t).URL} {
		locks := open(t, url+"?wait_replicas=1", hasty)
		lockertest.Eventually(t, "the replicas are counted", func() bool {
			_, err := locks.Acquire(t.Context(), "a", locker.Wait(time.Minute))
			expect(t, err, locker.ErrUnavailable)
			return strings.Contains(err.Error(), "0 of 1 replicas")
		})
		take(t, open(t, url, steady), "a", locker.Wait(time.Minute))
	}
}

// nameOn returns a name that node serves.
func nameOn(driver locker.Driver, node *testenv.Private) string {
	for i := 0; ; i++ {
		if name := fmt.Sprint("lock:", i); driver.(locker.Sharder).Shard(name) == node.Addr {
			return name
		}
	}
}

func TestFrozenClusterNodeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cluster := testenv.RedisCluster(t)
	for _, node := range cluster.Nodes {
		expect(t, plainNode(t, node).ConfigSet(t.Context(), "cluster-node-timeout", "600000").Err(), nil)
	}
	driver := connect(t, cluster.URL+"?read_timeout=10m")
	locks := locker.New(driver, locker.Config{TTL: time.Hour, Timeout: 10 * time.Minute})
	defer locks.Close()
	take(t, locks, "first")

	frozen := cluster.Nodes[0]
	frozen.Freeze()
	defer frozen.Thaw()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := locks.Acquire(ctx, nameOn(driver, frozen))
	expect(t, err, context.DeadlineExceeded)

	ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = locks.Acquire(ctx, nameOn(driver, cluster.Nodes[1]))
	expect(t, err, nil)
}

func TestLockAndItsWaiterFollowASlotToAnotherNode(t *testing.T) {
	t.Parallel()
	cluster := testenv.RedisCluster(t)
	ctx, driver := t.Context(), connect(t, cluster.URL)
	locks := locker.New(driver, steady)
	defer locks.Close()
	take(t, locks, "first")
	name := nameOn(driver, cluster.Nodes[0])
	lock := take(t, locks, name)
	var wakes atomic.Int64
	defer driver.Watch(name, func() { wakes.Add(1) })()

	from, to := plainNode(t, cluster.Nodes[0]), plainNode(t, cluster.Nodes[1])
	listensOn := func(node *redis.Client) func() bool {
		return func() bool { return node.PubSubShardNumSub(ctx, releaseChannel(name)).Val()[releaseChannel(name)] == 1 }
	}
	lockertest.Eventually(t, "the waiter listens", listensOn(from))
	host, port, _ := strings.Cut(to.Options().Addr, ":")
	expect(t, to.Do(ctx, "cluster", "setslot", slot(name), "importing", from.ClusterMyID(ctx).Val()).Err(), nil)
	expect(t, from.Do(ctx, "cluster", "setslot", slot(name), "migrating", to.ClusterMyID(ctx).Val()).Err(), nil)
	expect(t, from.Migrate(ctx, host, port, name, 0, time.Minute).Err(), nil)
	for _, node := range []*redis.Client{to, from} {
		expect(t, node.Do(ctx, "cluster", "setslot", slot(name), "node", to.ClusterMyID(ctx).Val()).Err(), nil)
	}

	lockertest.Eventually(t, "the waiter listens on the new node", listensOn(to))
	before := wakes.Load()
	expect(t, lock.Release(ctx), nil)
	lockertest.Eventually(t, "the release is heard", func() bool { return wakes.Load() > before })
}

// addReplica starts a further node, and returns once it follows primary.
func addReplica(t *testing.T, cluster *testenv.RedisShards, primary *testenv.Private) *testenv.Private {
	spare := testenv.PrivateRedis(t)
	spare.Kill() // its port stays reserved, for the cluster's bus
	_, busPort, _ := strings.Cut(spare.Addr, ":")
	replica := testenv.PrivateRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort)
	host, port, _ := strings.Cut(replica.Addr, ":")
	for _, node := range cluster.Nodes {
		client := plainNode(t, node)
		expect(t, client.ConfigSet(t.Context(), "repl-diskless-sync-delay", "0").Err(), nil)
		expect(t, client.Do(t.Context(), "cluster", "meet", host, port, busPort).Err(), nil)
	}
	leader, follower := plainNode(t, primary), plainNode(t, replica)
	lockertest.Eventually(t, "the replica has met every node", func() bool {
		return strings.Contains(follower.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	})
	expect(t, follower.ClusterReplicate(t.Context(), leader.ClusterMyID(t.Context()).Val()).Err(), nil)
	lockertest.Eventually(t, "the replica is in step", func() bool {
		return strings.Contains(follower.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	return replica
}

func TestReplicatedLockAndItsWaiterSurviveAClusterFailover(t *testing.T) {
	t.Parallel()
	cluster := testenv.RedisCluster(t)
	primary := cluster.Nodes[0]
	replica := addReplica(t, cluster, primary)
	ctx, driver := t.Context(), connect(t, cluster.URL)
	waiter := locker.New(driver, hasty)
	defer waiter.Close()
	takeOnceReachable(t, waiter, "first")
	name := nameOn(driver, primary)
	lock := takeOnceReachable(t, open(t, cluster.URL+"?wait_replicas=1", steady), name, locker.Fenced())

	var next *locker.Lock
	waited := make(chan error, 1)
	go func() {
		var err error
		for err = locker.ErrUnavailable; errors.Is(err, locker.ErrUnavailable); {
			next, err = waiter.Acquire(ctx, name, locker.Wait(2*time.Minute), locker.Fenced())
		}
		waited <- err
	}()
	listensOn := func(node *testenv.Private) func() bool {
		client := plainNode(t, node)
		return func() bool {
			return client.PubSubShardNumSub(ctx, releaseChannel(name)).Val()[releaseChannel(name)] == 1
		}
	}
	lockertest.Eventually(t, "the waiter listens", listensOn(primary))

	// A vote would first wait out the cluster's node timeout.
	primary.Kill()
	expect(t, plainNode(t, replica).Do(ctx, "cluster", "failover", "takeover").Err(), nil)
	lockertest.Eventually(t, "the waiter listens on the new primary", listensOn(replica))
	lockertest.Eventually(t, "the holder finds its lock on the new primary", func() bool {
		held, _ := lock.Held(ctx)
		return held
	})
	expect(t, lock.Release(ctx), nil)
	expect(t, <-waited, nil)
	if next.Token() <= lock.Token() {
		t.Errorf("token %d came after %d", next.Token(), lock.Token())
	}
}

func plainNode(t *testing.T, node *testenv.Private) *redis.Client {
	return plainClient(t, node.URL+"?read_timeout=1m").(*redis.Client)
}

func TestFrozenServerIsAnOutageThatPasses(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCertificates(t)
	server := testenv.PrivateRedisTLS(t, certs)
	// Only the Locker's own timeout can end these calls.
	locks := open(t, server.URL+"?read_timeout=1h&dial_timeout=1h&ca_file="+certs.CAFile, hasty)
	server.Freeze()
	for range 3 { // on the open connection, and then on new ones
		_, err := locks.Acquire(t.Context(), "a")
		expect(t, err, locker.ErrUnavailable)
	}
	server.Thaw()
	takeOnceReachable(t, locks, "b")
}

// By then the release that undoes it may have come and gone.
func TestAcquireIsNotSentOnceItHasBeenGivenUp(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	take(t, open(t, server.URL, steady), "loads the script")
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	d := adopt(t, redis.NewClient(&redis.Options{Addr: server.Addr, OnConnect: func(context.Context, *redis.Conn) error {
		giveUp()
		return nil
	}}))
	defer d.Close()
	err := d.(*driver).apply(ctx, []locker.Op{{Kind: locker.OpAcquire, Name: "a", Owner: "o", Lease: steady.TTL}})
	expect(t, err, context.Canceled)
	take(t, open(t, server.URL, steady), "a")
}
