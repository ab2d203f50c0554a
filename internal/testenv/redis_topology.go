package testenv

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// RedisShards is a Redis Cluster of three primaries with no replicas.
type RedisShards struct {
	Nodes []*Private
	// URL is redis+cluster://host:port,host:port,host:port.
	URL string
}

// RedisCluster starts a cluster and waits until every node serves its slots.
func RedisCluster(t testing.TB) *RedisShards {
	t.Helper()
	const size, slots = 3, 16384
	var nodes []*Private
	for i := range size {
		server, err := startRedis("redis", func(s *Server) []string {
			return slices.Concat(redisTestArgs, []string{"--cluster-enabled", "yes", "--cluster-port", s.ports[1].String()})
		})
		node := own(t, server, err)
		node.do("CLUSTER", "ADDSLOTSRANGE", i*slots/size, (i+1)*slots/size-1)
		node.do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		for _, peer := range nodes {
			node.do("CLUSTER", "MEET", loopback, peer.ports[0].number, peer.ports[1].number)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.awaitReply("cluster_state:ok", "CLUSTER", "INFO")
	}
	return &RedisShards{Nodes: nodes, URL: "redis+cluster://" + joinAddrs(nodes)}
}

// SentinelGroup is a Redis primary and its replica, watched by three Sentinels.
// Killing Primary makes them promote Replica; the fields keep their names.
type SentinelGroup struct {
	Primary, Replica *Private
	Sentinels        []*Private
	// MasterName is the name by which the Sentinels know the primary.
	MasterName string
}

// RedisSentinel starts a group and waits until it is able to fail over.
func RedisSentinel(t testing.TB) *SentinelGroup {
	t.Helper()
	g := &SentinelGroup{MasterName: "primary", Primary: PrivateRedis(t, "--repl-diskless-sync-delay", "0")}
	primaryPort := g.Primary.ports[0].String()
	g.Replica = PrivateRedis(t, "--repl-diskless-sync-delay", "0", "--replicaof", loopback, primaryPort)
	g.Replica.awaitReply("master_link_status:up", "INFO", "replication")
	g.Primary.awaitReply("state=online", "INFO", "replication")
	for range 3 {
		server, err := StartRedis("--sentinel")
		sentinel := own(t, server, err)
		sentinel.do("SENTINEL", "MONITOR", g.MasterName, loopback, primaryPort, 2)
		// A split vote is retried after twice the failover timeout.
		sentinel.do("SENTINEL", "SET", g.MasterName, "down-after-milliseconds", 2000, "failover-timeout", 4000)
		g.Sentinels = append(g.Sentinels, sentinel)
	}
	for _, sentinel := range g.Sentinels {
		sentinel.awaitReply("slaves=1,sentinels=3", "INFO", "sentinel")
	}
	return g
}

// Failover kills the primary and waits until every Sentinel names the replica.
func (g *SentinelGroup) Failover() {
	g.Primary.t.Helper()
	g.Primary.Kill()
	for _, sentinel := range g.Sentinels {
		sentinel.awaitReply("address="+g.Replica.Addr, "INFO", "sentinel")
	}
}

// do sends a Redis command that must succeed.
func (p *Private) do(command ...any) {
	p.t.Helper()
	_, err := redisDo(p.t.Context(), p.Addr, command...)
	must(p.t, err)
}

// awaitReply repeats a Redis command until its reply contains want.
func (p *Private) awaitReply(want string, command ...any) {
	p.t.Helper()
	must(p.t, poll(p.t.Context(), func(ctx context.Context) error {
		reply, err := redisDo(ctx, p.Addr, command...)
		if err == nil && !strings.Contains(reply, want) {
			err = fmt.Errorf("%v at %s lacks %q:\n%s", command, p.Addr, want, reply)
		}
		return err
	}))
}
