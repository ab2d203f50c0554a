package redislock

import (
	"fmt"
	"slices"
	"testing"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
)

func TestTokensRiseThroughAWipeAndAClockThatIsBehind(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	ctx, client, locks := t.Context(), plainClient(t, server.URL), open(t, server.URL, steady)
	var last int64
	next := func(name string) {
		t.Helper()
		lock := take(t, locks, name, locker.Fenced())
		if lock.Token() <= last {
			t.Errorf("token %d came after %d", lock.Token(), last)
		}
		last = lock.Token()
		expect(t, lock.Release(ctx), nil)
	}
	next("a")
	expect(t, client.FlushAll(ctx).Err(), nil)
	next("a")

	last += 3600e6 // as a primary whose clock was an hour ahead would have left it
	expect(t, client.Set(ctx, "locker:fence", last, 0).Err(), nil)
	for i := range 10 {
		next(fmt.Sprint(i))
	}
	if keys := client.Keys(ctx, "*").Val(); !slices.Equal(keys, []string{"locker:fence"}) {
		t.Errorf("left the keys %q", keys)
	}
}

func TestFenceKeySharesItsLocksSlot(t *testing.T) {
	t.Parallel()
	client := plainClient(t, testenv.RedisCluster(t).URL)
	// Every name of up to five of these characters.
	for names := []string{""}; len(names[0]) <= 5; names = names[1:] {
		name := names[0]
		names = append(names, name+"{", name+"}", name+"\xe9")
		want, err := client.ClusterKeySlot(t.Context(), name).Result()
		expect(t, err, nil)
		if got := client.ClusterKeySlot(t.Context(), fenceKey(name, true)).Val(); got != want {
			t.Errorf("%q is in slot %d, and its fence key in %d", name, want, got)
		}
	}
}
