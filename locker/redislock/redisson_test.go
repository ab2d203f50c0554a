package redislock

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/lockertest"
)

// These tests play Redisson's part with plain commands.

const redissonOwner = "8743c9c0-0795-4907-87fd-6c719a6b4586:1"

// A redissonCase is a name, with the channel and the kind of publish that Redisson uses for it.
type redissonCase struct {
	url, name, channel string
	sharded            bool
}

func forEachRedissonCase(t *testing.T, test func(*testing.T, redissonCase, redis.UniversalClient)) {
	for topology, url := range map[string]string{"single": testenv.Redis(t), "cluster": testenv.RedisCluster(t).URL} {
		id, sharded := rand.Text(), topology == "cluster"
		for form, c := range map[string]redissonCase{
			"plain":  {url, "lock:" + id, "redisson_lock__channel:{lock:" + id + "}", sharded},
			"tagged": {url, "lock:{" + id + "}", "redisson_lock__channel:lock:{" + id + "}", sharded},
		} {
			t.Run(topology+"/"+form, func(t *testing.T) { test(t, c, plainClient(t, url)) })
		}
	}
}

func TestRedissonSeesOurLockAndHearsItsRelease(t *testing.T) {
	t.Parallel()
	forEachRedissonCase(t, func(t *testing.T, c redissonCase, java redis.UniversalClient) {
		ctx, locks := t.Context(), open(t, c.url, steady)
		lock := take(t, locks, c.name)
		inner, err := locks.Acquire(lock.Context(), c.name)
		expect(t, err, nil)
		if counts := java.HVals(ctx, c.name).Val(); !slices.Equal(counts, []string{"1"}) {
			t.Errorf("the hash holds the counts %q", counts)
		}
		if ttl := java.PTTL(ctx, c.name).Val(); ttl > steady.TTL || ttl < steady.TTL/2 {
			t.Errorf("the key expires in %v", ttl)
		}

		subscribe := java.Subscribe
		if c.sharded {
			subscribe = java.SSubscribe
		}
		subscription := subscribe(ctx, c.channel)
		defer subscription.Close()
		_, err = subscription.Receive(ctx)
		expect(t, err, nil)
		expect(t, inner.Release(ctx), nil)
		expect(t, lock.Release(ctx), nil)
		event, err := subscription.ReceiveTimeout(ctx, time.Minute)
		if message, ok := event.(*redis.Message); !ok || message.Payload != "0" {
			t.Errorf("heard %v, %v", event, err)
		}
		if java.Exists(ctx, c.name).Val() != 0 {
			t.Error("the key outlived the release")
		}
	})
}

func TestWeSeeRedissonsLockAndHearItsRelease(t *testing.T) {
	t.Parallel()
	forEachRedissonCase(t, func(t *testing.T, c redissonCase, java redis.UniversalClient) {
		ctx, driver := t.Context(), connect(t, c.url)
		locks := locker.New(driver, steady)
		defer locks.Close()
		expect(t, java.HIncrBy(ctx, c.name, redissonOwner, 2).Err(), nil)
		expect(t, java.PExpire(ctx, c.name, time.Hour).Err(), nil)
		_, err := locks.Acquire(ctx, c.name)
		expect(t, err, locker.ErrBusy)
		if hash := java.HGetAll(ctx, c.name).Val(); len(hash) != 1 || hash[redissonOwner] != "2" {
			t.Errorf("a refused attempt left the hash as %v", hash)
		}

		var wakes atomic.Int64
		stop := driver.Watch(c.name, func() { wakes.Add(1) })
		publishes := []string{"publish"}
		if c.sharded {
			publishes = append(publishes, "spublish")
		}
		lockertest.Eventually(t, "each subscription is confirmed", func() bool { return wakes.Load() >= int64(len(publishes)) })
		expect(t, java.Del(ctx, c.name).Err(), nil)
		for _, publish := range publishes {
			before := wakes.Load()
			expect(t, java.Eval(ctx, "return redis.call(ARGV[1], KEYS[1], 0)", []string{c.channel}, publish).Err(), nil)
			lockertest.Eventually(t, publish+" is heard", func() bool { return wakes.Load() > before })
		}
		take(t, locks, c.name)

		stop()
		lockertest.Eventually(t, "the subscription ends", func() bool {
			return java.Eval(ctx, "return redis.call(ARGV[1], KEYS[1], 0)", []string{c.channel}, publishes[len(publishes)-1]).Val() == int64(0)
		})
	})
}

func TestKeyOfAnotherTypeIsBusyAndFailsNoOtherOp(t *testing.T) {
	t.Parallel()
	url, name := testenv.Redis(t), rand.Text()
	client, driver := plainClient(t, url), connect(t, url)
	defer driver.Close()
	expect(t, client.Set(t.Context(), name, "a cached page", 0).Err(), nil)

	var ops []locker.Op
	for _, kind := range []locker.OpKind{locker.OpAcquire, locker.OpRenew, locker.OpCheck, locker.OpRelease} {
		ops = append(ops, locker.Op{Kind: kind, Name: name, Owner: "o", Lease: time.Minute})
	}
	ops = append(ops, locker.Op{Kind: locker.OpAcquire, Name: strings.ToLower(name), Owner: "o", Lease: time.Minute})
	expect(t, driver.Apply(t.Context(), ops), nil)
	for _, op := range ops {
		if op.Err != nil || op.OK != (op.Name != name) {
			t.Errorf("got %+v", op)
		}
	}
	if client.Get(t.Context(), name).Val() != "a cached page" || client.TTL(t.Context(), name).Val() != -1 {
		t.Error("the other key was changed")
	}
}
