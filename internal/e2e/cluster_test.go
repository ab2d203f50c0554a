package e2e

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
)

func TestMain(m *testing.M) {
	// Many tests wait for a clock. A -parallel flag is parsed later, and wins.
	_ = flag.Set("test.parallel", "12")
	testenv.Main(m)
}

const jwtSecret = "a key that only these tests will ever use"

// A setup is a kind of database and a kind of lock.
type setup struct {
	name     string
	postgres bool
	// lock gives the lock service's address. Nil is a lock that grants everything.
	lock func(testing.TB) string
}

var (
	withRedis  = &setup{name: "postgres+redis", postgres: true, lock: testenv.Redis}
	withEtcd   = &setup{name: "postgres+etcd", postgres: true, lock: testenv.Etcd}
	withSQLite = &setup{name: "sqlite+memory", lock: func(testing.TB) string { return "memory:" }}
	withNoLock = &setup{name: "postgres+nolock", postgres: true}

	everySetup    = []*setup{withRedis, withEtcd, withSQLite, withNoLock}
	bothDatabases = []*setup{withRedis, withSQLite}
	lockServers   = []*setup{withRedis, withEtcd}
	onePostgres   = []*setup{withNoLock}
)

// A cluster is a database and the replicas that serve it.
type cluster struct {
	*setup
	// database is the address that tests and commands use, never through a proxy.
	database string
	folder   string
	replicas []*replica
	logs     logBuffer
	// granted counts the locks taken, if the lock grants everything.
	granted atomic.Int64
}

type replica struct {
	*app.App
	stop func() error
}

// newCluster makes an empty database. It outlives the test, since others may share it.
func newCluster(t *testing.T, s *setup) *cluster {
	t.Helper()
	c := &cluster{setup: s}
	var err error
	if s.postgres {
		c.database, err = testenv.CreateDatabase(testenv.Postgres(t))
	} else {
		c.folder, err = os.MkdirTemp("", "voucherd-e2e-")
		c.database = "sqlite:" + filepath.Join(c.folder, "voucherd.db")
	}
	must(t, err)
	return c
}

// start runs two replicas. The flags override those of the set-up.
func (c *cluster) start(t *testing.T, flags ...string) {
	t.Helper()
	c.replicas = nil
	for range 2 {
		c.replicas = append(c.replicas, c.startReplica(t, flags))
	}
}

func (c *cluster) startReplica(t *testing.T, flags []string) *replica {
	t.Helper()
	standard := []string{
		"--listen=127.0.0.1:0", "--jwt-secret=" + jwtSecret, "--database=" + c.database,
		"--database-pool=9", "--user-rate=0", "--log-level=debug",
	}
	if c.lock != nil {
		standard = append(standard, "--lock="+c.lock(t))
	}
	config, err := app.ParseConfig(append(standard, flags...)...)
	must(t, err)
	if c.lock == nil {
		config.Locks = locker.New(grantAll{&c.granted}, locker.Config{})
	}
	server, err := app.Open(t.Context(), config, &c.logs)
	must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- server.Run(ctx) }()
	return &replica{App: server, stop: sync.OnceValue(func() error {
		cancel()
		return <-done
	})}
}

// stop shuts every replica down, as SIGTERM would.
func (c *cluster) stop() (err error) {
	for _, r := range c.replicas {
		err = errors.Join(err, r.stop())
	}
	return err
}

func (c *cluster) discard() error { return errors.Join(c.stop(), os.RemoveAll(c.folder)) }

// grantAll is a lock service that is as broken as one can be.
type grantAll struct{ granted *atomic.Int64 }

func (g grantAll) Apply(_ context.Context, ops []locker.Op) error {
	for i := range ops {
		if ops[i].OK = true; ops[i].Kind == locker.OpAcquire {
			g.granted.Add(1)
		}
	}
	return nil
}

func (grantAll) Watch(string, func()) func() { return func() {} }
func (grantAll) Close() error                { return nil }

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
