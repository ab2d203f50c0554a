package etcdlock

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/internal/lockurl"
)

const openTimeout = 5 * time.Second

// Open connects to etcd and checks that it has a quorum. The URL is
//
//	etcd://[user:password@]host[:port],host[:port]
//
// with etcds in place of etcd for TLS. Its options are ca_file, cert_file and
// key_file.
func Open(ctx context.Context, rawURL string, config locker.Config) (locker.Locker, error) {
	d, err := openDriver(ctx, rawURL)
	if err != nil {
		return nil, err
	}
	return locker.New(d, config), nil
}

func openDriver(ctx context.Context, rawURL string) (locker.Driver, error) {
	clientConfig, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	client, err := dial(ctx, clientConfig)
	if err != nil {
		return nil, lockurl.Unreachable("etcd", clientConfig.Endpoints, err)
	}
	d := newDriver(client)
	d.ownsClient = true
	return d, nil
}

func parseURL(rawURL string) (clientv3.Config, error) {
	u, err := lockurl.Parse(rawURL)
	if err != nil {
		return clientv3.Config{}, err
	}
	if u.Scheme != "etcd" && u.Scheme != "etcds" {
		return clientv3.Config{}, fmt.Errorf("unknown scheme %q: use etcd, or etcds for TLS", u.Scheme)
	}
	tlsConfig, err := u.TakeTLS(u.Scheme == "etcds")
	switch {
	case err != nil:
	case len(u.Query) > 0:
		err = fmt.Errorf("unknown option %s: use ca_file, cert_file or key_file", strings.Join(slices.Sorted(maps.Keys(u.Query)), ", "))
	case u.Path != "":
		err = errors.New("an etcd URL has no path")
	case (u.Username == "") != (u.Password == ""):
		err = errors.New("etcd needs both a user and a password, or neither")
	}

	// gRPC's own backoff grows to two minutes, long after etcd is back.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = retryPause, time.Second
	return clientv3.Config{
		Endpoints:   u.Addrs("2379"),
		Username:    u.Username,
		Password:    u.Password,
		TLS:         tlsConfig,
		DialTimeout: openTimeout,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: openTimeout})},
		// Pings take a silent member out of the rotation. gRPC sends them no more often.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 2 * time.Second,
		// Every failure reaches the caller as an error.
		Logger: zap.NewNop(),
	}, err
}

func dial(ctx context.Context, config clientv3.Config) (*clientv3.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := probe(ctx, config.Endpoints, config.TLS); err != nil {
		return nil, err
	}
	client, err := clientv3.New(config)
	if err != nil {
		return nil, err
	}
	// A grant takes a quorum and a valid user, but no right to any key.
	if _, err := grant(ctx, client, time.Second); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}

// probe returns nil if some endpoint accepts a connection. The etcd client
// would wait out its deadline and then not say why it failed.
func probe(ctx context.Context, endpoints []string, tlsConfig *tls.Config) (err error) {
	dial := new(net.Dialer).DialContext
	if tlsConfig != nil {
		dial = (&tls.Dialer{Config: tlsConfig}).DialContext
	}
	results := make(chan error, len(endpoints))
	for _, endpoint := range endpoints {
		go func() {
			conn, err := dial(ctx, "tcp", endpoint)
			if err == nil {
				_ = conn.Close()
			}
			results <- err
		}()
	}
	for range endpoints {
		if err = <-results; err == nil {
			break
		}
	}
	return err
}
