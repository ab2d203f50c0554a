package redislock

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/lockertest"
)

func TestMain(m *testing.M) {
	logging.Disable()
	lockertest.Main(openDriver, func() { testenv.Main(m) })
}

// steady outlasts any test, so nothing passes because a lease ran out.
var steady = locker.Config{TTL: 10 * time.Minute, Timeout: time.Minute}

func TestSuiteOnOneServer(t *testing.T) {
	t.Parallel()
	url := testenv.Redis(t)
	lockertest.Run(t, backend(url, func(t *testing.T) (locker.Driver, lockertest.Link) {
		link := testenv.Proxy(t, url)
		return connect(t, link.URL), link
	}))
}

// The tests of faults on a cluster and under Sentinel also stand for a caller's
// own client with go-redis's defaults, which ignore deadlines.
func TestSuiteOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.RedisCluster(t)
	lockertest.Run(t, backend(cluster.URL, func(t *testing.T) (locker.Driver, lockertest.Link) {
		dial, links := proxied(t, cluster.Nodes...)
		return adopt(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: testenv.Addrs(cluster.Nodes), Dialer: dial})), links
	}))
}

func TestSuiteUnderSentinel(t *testing.T) {
	t.Parallel()
	group := testenv.RedisSentinel(t)
	lockertest.Run(t, backend(sentinelURL(group), func(t *testing.T) (locker.Driver, lockertest.Link) {
		dial, links := proxied(t, group.Primary)
		options := &redis.FailoverOptions{MasterName: group.MasterName, SentinelAddrs: testenv.Addrs(group.Sentinels), Dialer: dial}
		return adopt(t, redis.NewFailoverClient(options)), links
	}))
}

func backend(url string, through func(*testing.T) (locker.Driver, lockertest.Link)) lockertest.Backend {
	return lockertest.Backend{
		URL:            url,
		Connect:        func(t *testing.T) locker.Driver { return connect(t, url) },
		ConnectThrough: through,
	}
}

func sentinelURL(group *testenv.SentinelGroup) string {
	return "redis+sentinel://" + strings.Join(testenv.Addrs(group.Sentinels), ",") + "/" + group.MasterName
}

// proxied returns a dialer that reaches the servers through links, whatever
// addresses they announce.
func proxied(t *testing.T, servers ...*testenv.Private) (func(context.Context, string, string) (net.Conn, error), lockertest.Links) {
	var links lockertest.Links
	detours := map[string]string{}
	for _, server := range servers {
		link := testenv.Proxy(t, server.Addr)
		links, detours[server.Addr] = append(links, link), link.Addr
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if detour, ok := detours[addr]; ok {
			addr = detour
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}, links
}

func connect(t *testing.T, url string) locker.Driver {
	t.Helper()
	d, err := openDriver(t.Context(), url)
	expect(t, err, nil)
	return d
}

func adopt(t *testing.T, client redis.UniversalClient) locker.Driver {
	t.Helper()
	t.Cleanup(func() { _ = client.Close() })
	d, err := newDriver(client)
	expect(t, err, nil)
	return d
}

func open(t *testing.T, url string, config locker.Config) locker.Locker {
	t.Helper()
	locks, err := Open(t.Context(), url, config)
	expect(t, err, nil)
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

// plainClient is a client that knows nothing of this package.
func plainClient(t *testing.T, url string) redis.UniversalClient {
	t.Helper()
	target, err := parseTarget(url)
	expect(t, err, nil)
	client, err := target.newClient(target)
	expect(t, err, nil)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func take(t *testing.T, locks locker.Locker, name string, opts ...locker.Option) *locker.Lock {
	t.Helper()
	lock, err := locks.Acquire(t.Context(), name, opts...)
	expect(t, err, nil)
	return lock
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}
