package testenv

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// quiet is how long a test listens to be sure that no answer comes.
const quiet = 300 * time.Millisecond

// wantBlockedUntil checks that call returns only once release has run.
func wantBlockedUntil(t *testing.T, call func() error, release func()) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		t.Fatalf("the call returned early: %v", err)
	case <-time.After(quiet):
	}
	release()
	must(t, <-done)
}

func TestPostgresFreezesOpenConnectionsAndKeepsRowsThroughACrash(t *testing.T) {
	t.Parallel()
	server := PrivatePostgres(t)
	db, err := sql.Open("postgres", server.URL)
	must(t, err)
	defer db.Close()
	must(t, db.PingContext(t.Context()))

	server.Freeze()
	wantBlockedUntil(t, func() error {
		_, err := db.ExecContext(t.Context(), "CREATE TABLE kept AS SELECT 7 AS n")
		return err
	}, server.Thaw)

	server.Freeze()
	server.Kill()
	if accepts(t.Context(), server.Addr) == nil {
		t.Error("a killed server accepts connections")
	}
	server.Restart()
	if n := queryInt(t, server.URL, "SELECT n FROM kept"); n != 7 {
		t.Errorf("n = %d after the restart, want 7", n)
	}
}

func TestCommitsWaitForTheStandbyAndSurviveItsPromotion(t *testing.T) {
	t.Parallel()
	pair := PostgresWithStandby(t)
	pair.Standby.Kill()
	wantBlockedUntil(t, func() error {
		return execSQL(t.Context(), pair.Primary.URL, "CREATE TABLE kept AS SELECT 7 AS n")
	}, pair.Standby.Restart)

	pair.Primary.Kill()
	pair.Promote()
	if n := queryInt(t, pair.Standby.URL, "UPDATE kept SET n = n + 1 RETURNING n"); n != 8 {
		t.Errorf("n = %d on the promoted standby, want 8", n)
	}
}

func TestSharedPostgresBehindPgBouncerLendsOneBackEndToTwoClients(t *testing.T) {
	t.Parallel()
	pool := PgBouncer(t, Postgres(t), "default_pool_size = 1")
	db, err := sql.Open("postgres", pool.URL)
	must(t, err)
	defer db.Close() // stays connected, so in session mode it would keep the back end
	var first int
	must(t, db.QueryRowContext(t.Context(), "SELECT pg_backend_pid()").Scan(&first))
	if second := queryInt(t, pool.URL, "SELECT pg_backend_pid()"); second != first {
		t.Errorf("clients used back ends %d and %d, want the same", first, second)
	}
}

func TestRedisClusterSpreadsKeysOverEveryNode(t *testing.T) {
	t.Parallel()
	cluster := RedisCluster(t)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{cluster.Nodes[0].Addr}})
	defer client.Close()
	for i, key := range []string{"b", "c", "a"} { // slots 3300, 7365 and 15495
		must(t, client.Set(t.Context(), key, "kept", 0).Err())
		wantRedisValue(t, cluster.Nodes[i].Addr, key, "kept")
	}
}

func TestSentinelsPromoteTheReplica(t *testing.T) {
	t.Parallel()
	group := RedisSentinel(t)
	group.Failover()
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: group.MasterName, SentinelAddrs: Addrs(group.Sentinels)})
	defer client.Close()
	must(t, poll(t.Context(), func(ctx context.Context) error { return client.Set(ctx, "key", "kept", 0).Err() }))
	wantRedisValue(t, group.Replica.Addr, "key", "kept")
}

func TestEtcdClusterOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	cluster := EtcdCluster(t)
	old := cluster.Leader()
	old.Kill()
	leader := cluster.Leader()
	etcdPut(t, etcdClient(t, clientv3.Config{Endpoints: []string{leader.Addr}}))
	old.Restart()
	wantEtcdValue(t, etcdClient(t, clientv3.Config{Endpoints: []string{old.Addr}}))
}

func TestRedisAcceptsTheCertificatesAndAPassword(t *testing.T) {
	t.Parallel()
	certs := NewCertificates(t)
	server := PrivateRedisTLS(t, certs, "--tls-auth-clients", "yes", "--requirepass", "secret")
	client := redis.NewClient(&redis.Options{Addr: server.Addr, TLSConfig: certs.Client, Password: "secret"})
	defer client.Close()
	must(t, poll(t.Context(), func(ctx context.Context) error { return client.Ping(ctx).Err() }))
}

func TestEtcdAcceptsTheCertificatesAndKeepsKeysThroughACrash(t *testing.T) {
	t.Parallel()
	certs := NewCertificates(t)
	server := PrivateEtcdTLS(t, certs, "--trusted-ca-file", certs.CAFile)
	client := etcdClient(t, clientv3.Config{Endpoints: []string{server.Addr}, TLS: certs.Client})
	etcdPut(t, client)
	server.Restart()
	wantEtcdValue(t, client)
}

func TestServerThatCannotStartReportsItsLog(t *testing.T) {
	t.Parallel()
	_, err := findProgram("redis-server")
	must(t, err)
	if _, err := StartRedis("--no-such-option", "1"); err == nil || !strings.Contains(err.Error(), "no-such-option") {
		t.Errorf("error = %v, want the server's complaint", err)
	}
}
