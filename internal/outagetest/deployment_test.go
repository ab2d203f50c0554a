package outagetest

import (
	"database/sql"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/testenv"
)

// A deployment is some replicas and their database.
type deployment struct {
	t *testing.T
	// database is the test's own way to the data, which no proxy's fault affects.
	database string
	replicas []*replica
}

// deploy starts two replicas together on an empty database, which they reach at via.
func deploy(t *testing.T, database, via string, flags ...string) *deployment {
	t.Helper()
	d := &deployment{t: t, database: database}
	d.launch(2, via, flags...)
	d.awaitServing()
	return d
}

// launch numbers the replicas, so that PostgreSQL can say whose a transaction is.
func (d *deployment) launch(replicas int, via string, flags ...string) {
	d.t.Helper()
	for number := range replicas {
		address := via
		if _, embedded := database.SQLitePath(via); !embedded {
			u, err := url.Parse(via)
			must(d.t, err)
			if _, set := u.User.Password(); !set {
				u.User = url.UserPassword(u.User.Username(), password)
			}
			address = u.String() + "&application_name=" + strconv.Itoa(number)
		}
		d.replicas = append(d.replicas, launch(d.t, append([]string{"--database=" + address}, flags...)...))
	}
}

func (d *deployment) awaitServing() {
	d.t.Helper()
	for i, r := range d.replicas {
		d.replicas[i] = r.serving()
	}
}

// connect keeps no idle connection, since a fault may have broken it.
func (d *deployment) connect() *sql.DB {
	d.t.Helper()
	driver, address := "postgres", d.database
	if path, embedded := database.SQLitePath(address); embedded {
		driver, address = "sqlite", path+"?_pragma=busy_timeout(60000)"
	}
	db, err := sql.Open(driver, address)
	must(d.t, err)
	db.SetMaxIdleConns(0)
	d.t.Cleanup(func() { db.Close() })
	return db
}

// column returns the first column of a query's rows.
func (d *deployment) column(query string, args ...any) (values []string) {
	d.t.Helper()
	rows, err := d.connect().QueryContext(d.t.Context(), query, args...)
	must(d.t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		must(d.t, rows.Scan(&value))
		values = append(values, value)
	}
	must(d.t, rows.Err())
	return values
}

// A lockService is a Redis or etcd server that belongs to one test.
type lockService struct {
	*testenv.Private
	flag string
	// held counts the buyers' locks, and wipe loses them all.
	held func() int
	wipe func()
}

func startRedis(t *testing.T) lockService {
	server := testenv.PrivateRedis(t, "--requirepass", password)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: password, ReadTimeout: patience})
	t.Cleanup(func() { client.Close() })
	return lockService{
		Private: server, flag: "--lock=redis://:" + password + "@" + server.Addr,
		held: func() int {
			keys, err := client.Keys(t.Context(), "lock:order:*").Result()
			must(t, err)
			return len(keys)
		},
		wipe: func() {
			must(t, client.FlushAll(t.Context()).Err())
			must(t, client.ScriptFlush(t.Context()).Err())
		},
	}
}

func startEtcd(t *testing.T) lockService {
	server := testenv.PrivateEtcd(t)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Addr}, Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return lockService{
		Private: server, flag: "--lock=" + server.URL,
		held: func() (n int) {
			all, err := client.Get(t.Context(), "", clientv3.WithPrefix())
			must(t, err)
			for _, pair := range all.Kvs {
				if strings.Contains(string(pair.Key), "lock:order:") {
					n++
				}
			}
			return n
		},
		wipe: func() {
			all, err := client.Leases(t.Context())
			must(t, err)
			for _, lease := range all.Leases {
				_, _ = client.Revoke(t.Context(), lease.ID) // it may have just run out
			}
		},
	}
}

func onEachLockService(t *testing.T, test func(*testing.T, lockService)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) lockService{"redis": startRedis, "etcd": startEtcd} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// deployWith is for tests that leave PostgreSQL alone, and so can share one server.
func deployWith(t *testing.T, locks lockService, flags ...string) *deployment {
	t.Helper()
	database := testenv.Postgres(t)
	return deploy(t, database, database, append(flags, locks.flag)...)
}
