package testenv

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

// With no snapshots, a restart wipes Redis unless the test passes "--appendonly", "yes".
var redisTestArgs = []string{"--save", ""}

// StartRedis starts Redis with stock settings and any further arguments of
// redis-server.
func StartRedis(args ...string) (*Server, error) {
	return startRedis("redis", func(*Server) []string { return args })
}

// PrivateRedis starts a Redis server for one test, with any further arguments
// of redis-server, such as "--requirepass", "secret". Its URL has no password.
func PrivateRedis(t testing.TB, args ...string) *Private {
	t.Helper()
	server, err := StartRedis(slices.Concat(redisTestArgs, args)...)
	return own(t, server, err)
}

// PrivateRedisTLS is like [PrivateRedis], but the server speaks only TLS. It
// demands a client certificate if args has "--tls-auth-clients", "yes".
func PrivateRedisTLS(t testing.TB, certs *Certificates, args ...string) *Private {
	t.Helper()
	server, err := startRedis("rediss", func(s *Server) []string {
		return slices.Concat(redisTestArgs, []string{
			"--port", "0", "--tls-port", s.ports[0].String(), "--tls-auth-clients", "no",
			"--tls-ca-cert-file", certs.CAFile, "--tls-cert-file", certs.CertFile, "--tls-key-file", certs.KeyFile,
		}, args)
	})
	return own(t, server, err)
}

// startRedis starts redis-server with the arguments that args returns. The
// server has a second port, for a cluster's bus.
func startRedis(scheme string, args func(*Server) []string) (*Server, error) {
	program, err := findProgram("redis-server")
	if err != nil {
		return nil, err
	}
	s, err := newServer(program, 2)
	if err != nil {
		return nil, err
	}
	s.URL = scheme + "://" + s.Addr
	// A Sentinel needs a file in which to keep its state, and in which to record
	// the role that it gives a server.
	config := s.path("redis.conf")
	s.args = append([]string{config, "--bind", loopback, "--port", s.ports[0].String()}, args(s)...)
	return s.launch(func() error { return os.WriteFile(config, nil, 0o600) })
}

// redisDo sends one command, whose reply is text, on a connection of its own.
func redisDo(ctx context.Context, addr string, command ...any) (string, error) {
	client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, ReadTimeout: patience, ContextTimeoutEnabled: true})
	defer client.Close()
	reply, err := client.Do(ctx, command...).Text()
	if err != nil {
		return "", fmt.Errorf("%v at %s: %w", command, addr, err)
	}
	return reply, nil
}
