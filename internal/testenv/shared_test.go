package testenv

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

func TestMain(m *testing.M) { Main(m) }

func TestSharedPostgresGivesEachCallerAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	for range 2 {
		must(t, execSQL(t.Context(), Postgres(t), "CREATE TABLE same_name (n int)"))
	}
}

func TestSharedPostgresIsNotInUTC(t *testing.T) {
	t.Parallel()
	if offset := queryInt(t, Postgres(t), "SELECT extract(timezone FROM now())::int"); offset == 0 {
		t.Error("the server is in UTC")
	}
}

func TestSharedRedisIsOneServer(t *testing.T) {
	t.Parallel()
	_, err := redisDo(t.Context(), strings.TrimPrefix(Redis(t), "redis://"), "SET", t.Name(), "kept")
	must(t, err)
	wantRedisValue(t, strings.TrimPrefix(Redis(t), "redis://"), t.Name(), "kept")
}

func TestSharedEtcdIsOneServer(t *testing.T) {
	t.Parallel()
	etcdPut(t, etcdClient(t, clientv3.Config{Endpoints: []string{strings.TrimPrefix(Etcd(t), "etcd://")}}))
	wantEtcdValue(t, etcdClient(t, clientv3.Config{Endpoints: []string{strings.TrimPrefix(Etcd(t), "etcd://")}}))
}

func queryInt(t *testing.T, url, query string) (n int) {
	t.Helper()
	db, err := sql.Open("postgres", url)
	must(t, err)
	defer db.Close()
	must(t, db.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}

func wantRedisValue(t *testing.T, addr, key, want string) {
	t.Helper()
	if got, err := redisDo(t.Context(), addr, "GET", key); got != want {
		t.Errorf("GET %s = %q, %v; want %q", key, got, err, want)
	}
}

func etcdClient(t *testing.T, config clientv3.Config) *clientv3.Client {
	t.Helper()
	config.Logger = zap.NewNop()
	client, err := clientv3.New(config)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// etcdPut writes the key that wantEtcdValue reads.
func etcdPut(t *testing.T, client *clientv3.Client) {
	t.Helper()
	must(t, poll(t.Context(), func(ctx context.Context) error {
		_, err := client.Put(ctx, t.Name(), "kept")
		return err
	}))
}

func wantEtcdValue(t *testing.T, client *clientv3.Client) {
	t.Helper()
	var got *clientv3.GetResponse
	must(t, poll(t.Context(), func(ctx context.Context) (err error) {
		got, err = client.Get(ctx, t.Name())
		return err
	}))
	if len(got.Kvs) != 1 || string(got.Kvs[0].Value) != "kept" {
		t.Errorf("etcd holds %v; want the value that was put", got.Kvs)
	}
}
