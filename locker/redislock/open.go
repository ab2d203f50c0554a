package redislock

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/internal/lockurl"
)

const openTimeout = 5 * time.Second

// Open connects to Redis and checks that it answers. The URL is one of
//
//	redis://[user:password@]host[:port][/db]
//	redis+sentinel://[user:password@]host[:port],host[:port]/master[/db]
//	redis+cluster://[user:password@]host[:port],host[:port]
//
// with rediss in place of redis for TLS. Its options are ca_file, cert_file and
// key_file; wait_replicas, as [WaitForReplicas]; sentinel_username and
// sentinel_password; and those of [redis.ParseURL], such as pool_size.
func Open(ctx context.Context, rawURL string, config locker.Config) (locker.Locker, error) {
	d, err := openDriver(ctx, rawURL)
	if err != nil {
		return nil, err
	}
	return locker.New(d, config), nil
}

func openDriver(ctx context.Context, rawURL string) (locker.Driver, error) {
	t, err := parseTarget(rawURL)
	if err != nil {
		return nil, err
	}
	client, err := t.newClient(t)
	if err != nil {
		return nil, err
	}
	d, err := newDriver(client, WaitForReplicas(t.replicas))
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	d.ownsClient = true

	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := t.check(ctx, client); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// A target is a URL with this package's own options taken out of it.
type target struct {
	*lockurl.URL
	addrs     []string
	tls       *tls.Config
	replicas  int
	master    string // under Sentinel
	newClient func(*target) (redis.UniversalClient, error)
}

func parseTarget(rawURL string) (*target, error) {
	u, err := lockurl.Parse(rawURL)
	if err != nil {
		return nil, err
	}
	t := &target{URL: u, addrs: u.Addrs("6379")}
	switch u.Scheme {
	case "redis", "rediss":
		t.newClient = singleClient
	case "redis+sentinel", "rediss+sentinel":
		t.newClient, t.addrs = sentinelClient, u.Addrs("26379")
	case "redis+cluster", "rediss+cluster":
		t.newClient = clusterClient
	default:
		return nil, fmt.Errorf("unknown scheme %q: use redis, redis+sentinel or redis+cluster, or rediss in their place for TLS", u.Scheme)
	}
	if t.tls, err = u.TakeTLS(strings.HasPrefix(u.Scheme, "rediss")); err != nil {
		return nil, err
	}
	if t.replicas, err = strconv.Atoi(cmp.Or(u.Take("wait_replicas"), "0")); err != nil || t.replicas < 0 {
		return nil, errors.New("wait_replicas must be a number of replicas")
	}
	if u.Query.Has("username") || u.Query.Has("password") {
		return nil, errors.New("put the user and password of Redis before the host, and those of a Sentinel in sentinel_username and sentinel_password")
	}

	// A failed dial is reported at once, since the Locker has retries of its
	// own. RESP2 spares each command a check for push messages.
	for option, value := range map[string]string{"dialer_retries": "1", "protocol": "2", "context_timeout_enabled": "true"} {
		if !u.Query.Has(option) {
			u.Query.Set(option, value)
		}
	}
	return t, nil
}

// check finds at the start what would otherwise fail every lock.
func (t *target) check(ctx context.Context, client redis.UniversalClient) error {
	// Unlike PING, a script also finds a user who may not run any.
	if err := client.Eval(ctx, "return 1", nil).Err(); errors.Is(err, redis.Nil) {
		return fmt.Errorf("the Sentinels at %s know no master called %q", strings.Join(t.addrs, ","), t.master)
	} else if err != nil {
		return lockurl.Unreachable("Redis", t.addrs, err)
	}
	// INFO may be forbidden, which is no fault.
	if single, ok := client.(*redis.Client); ok && single.InfoMap(ctx, "cluster").Item("Cluster", "cluster_enabled") == "1" {
		return fmt.Errorf("the Redis at %s is part of a cluster: use redis+cluster://", t.addrs[0])
	}
	return nil
}

// clientURL has the options that are left for go-redis to read.
func (t *target) clientURL(db string) string {
	return (&url.URL{Scheme: "redis", Host: t.addrs[0], Path: "/" + db, RawQuery: t.Query.Encode()}).String()
}

func singleClient(t *target) (redis.UniversalClient, error) {
	if len(t.addrs) > 1 {
		return nil, errors.New("several hosts need redis+sentinel:// or redis+cluster://")
	}
	options, err := redis.ParseURL(t.clientURL(t.Path))
	if err != nil {
		return nil, err
	}
	options.Username, options.Password, options.TLSConfig = t.Username, t.Password, t.tls
	return redis.NewClient(options), nil
}

func sentinelClient(t *target) (redis.UniversalClient, error) {
	master, db := t.Take("master_name"), t.Path
	if master == "" {
		master, db, _ = strings.Cut(t.Path, "/")
	}
	if master == "" {
		return nil, errors.New("the URL must name the master, as in redis+sentinel://host:26379/mymaster")
	}
	t.master = master
	username, password := t.Take("sentinel_username"), t.Take("sentinel_password")
	options, err := redis.ParseFailoverURL(t.clientURL(db))
	if err != nil {
		return nil, err
	}
	if options.ReplicaOnly || options.RouteByLatency || options.RouteRandomly {
		return nil, errors.New("locks live on the master: remove replica_only, route_by_latency and route_randomly")
	}
	options.MasterName, options.SentinelAddrs = master, append(options.SentinelAddrs, t.addrs[1:]...)
	options.SentinelUsername, options.SentinelPassword = username, password
	options.Username, options.Password, options.TLSConfig = t.Username, t.Password, t.tls
	return redis.NewFailoverClient(options), nil
}

func clusterClient(t *target) (redis.UniversalClient, error) {
	if t.Path != "" && t.Path != "0" {
		return nil, errors.New("a Redis Cluster has only database 0")
	}
	options, err := redis.ParseClusterURL(t.clientURL(""))
	if err != nil {
		return nil, err
	}
	options.Addrs = append(options.Addrs, t.addrs[1:]...)
	options.Username, options.Password, options.TLSConfig = t.Username, t.Password, t.tls
	// A dead primary sends no redirection to its successor.
	options.ClusterStateReloadInterval = time.Second
	return redis.NewClusterClient(options), nil
}
