package etcdlock

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/lockertest"
)

func TestMain(m *testing.M) { lockertest.Main(openDriver, func() { testenv.Main(m) }) }

// steady outlasts any test, so nothing passes because a lease ran out.
var steady = locker.Config{TTL: 10 * time.Minute, Timeout: time.Minute}

func TestSuiteOnOneMember(t *testing.T) {
	t.Parallel()
	lockertest.Run(t, backend(testenv.Etcd(t)))
}

// The suite runs on what is left of three members after the leader is killed.
func TestSuiteThroughTheLossOfALeader(t *testing.T) {
	t.Parallel()
	cluster := testenv.EtcdCluster(t)
	holder, waiter := open(t, cluster.URL, locker.Config{}), open(t, cluster.URL, steady)
	lock := take(t, holder, "held throughout")
	waited := acquireInBackground(t, waiter, lock.Name())

	lockertest.CheckHistory(t, backend(cluster.URL), func() {
		cluster.Leader().Kill()
		cluster.Leader()
	})

	lockertest.Eventually(t, "the holder is answered", func() bool {
		_, err := lock.Held(t.Context())
		return err == nil
	})
	expect(t, lock.Context().Err(), nil)
	lock.ReleaseAsync()
	expect(t, <-waited, nil)
	lockertest.Run(t, backend(cluster.URL))
}

func TestSilentMemberFailsNoCall(t *testing.T) {
	t.Parallel()
	cluster := testenv.EtcdCluster(t)
	link := testenv.Proxy(t, cluster.Members[0].Addr)
	url := strings.Replace(cluster.URL, cluster.Members[0].Addr, link.Addr, 1)
	locks := open(t, url, locker.Config{TTL: steady.TTL, Timeout: 9 * time.Second})
	cycles := func(n int) {
		for range n {
			expect(t, take(t, locks, rand.Text()).Release(t.Context()), nil)
		}
	}
	cycles(20) // until every member is in the rotation
	link.Silence()
	cycles(2)
	link.Heal()
}

func backend(url string) lockertest.Backend {
	return lockertest.Backend{
		URL:     url,
		Connect: func(t *testing.T) locker.Driver { return connect(t, url) },
		ConnectThrough: func(t *testing.T) (locker.Driver, lockertest.Link) {
			var links lockertest.Links
			var addrs []string
			for member := range strings.SplitSeq(strings.TrimPrefix(url, "etcd://"), ",") {
				link := testenv.Proxy(t, member)
				links, addrs = append(links, link), append(addrs, link.Addr)
			}
			return connect(t, "etcd://"+strings.Join(addrs, ",")), links
		},
	}
}

func connect(t *testing.T, url string) locker.Driver {
	t.Helper()
	d, err := openDriver(t.Context(), url)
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
func plainClient(t *testing.T, url string) *clientv3.Client {
	t.Helper()
	config, err := parseURL(url)
	expect(t, err, nil)
	client, err := clientv3.New(config)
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

func acquireInBackground(t *testing.T, locks locker.Locker, name string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := locks.Acquire(t.Context(), name, locker.Wait(2*time.Minute))
		done <- err
	}()
	return done
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}
