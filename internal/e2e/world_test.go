package e2e

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/voucherd/voucherd/internal/cli"
	"github.com/voucherd/voucherd/service/access"
)

// A world is one test's view of a cluster. Its names are the test's alone, since
// other tests use the same lock servers and often the same database.
type world struct {
	*testing.T
	*cluster
	tag   string
	names atomic.Int64

	opening     sync.Once
	connections *sql.DB

	admin, support, payments, cashier client
}

func newWorld(t *testing.T, c *cluster) *world {
	w := &world{T: t, cluster: c, tag: rand.Text()[:8]}
	w.admin, w.support = w.staff("admin", access.Admin), w.staff("support", access.Support)
	w.payments, w.cashier = w.staff("payments", access.Payments), w.staff("cashier", access.Cashier)
	t.Cleanup(func() {
		if logs := c.logs.String(); t.Failed() {
			t.Logf("this test's names start with %s, and the replicas' logs end:\n%s", w.tag, logs[max(0, len(logs)-2000):])
		}
	})
	return w
}

// name returns a new id for a user, a voucher, a shop or a payment.
func (w *world) name(kind string) string { return fmt.Sprintf("%s-%s-%d", w.tag, kind, w.names.Add(1)) }

func (w *world) newBuyer() client { return w.as(access.Caller{ID: w.name("buyer")}) }

func (w *world) staff(kind string, roles access.Roles) client {
	return w.as(access.Caller{ID: w.name(kind), Roles: roles})
}

func (w *world) anonymous() client { return client{w: w} }

func (w *world) logged(text string) bool { return strings.Contains(w.logs.String(), text) }

// run runs a command on the world's database.
func (w *world) run(args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = cli.Run(context.Background(), append(args, "--database="+w.database), &out, &errs)
	return out.String(), errs.String(), status
}

func (w *world) wantBalancedBooks() {
	w.Helper()
	if stdout, stderr, status := w.run("audit"); status != 0 {
		w.Errorf("the audit failed:\n%s%s", stdout, stderr)
	}
}

// private runs a test on a new database for each set-up. The test starts the replicas.
func private(t *testing.T, setups []*setup, test func(*world)) {
	t.Parallel()
	for _, s := range setups {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, s)
			t.Cleanup(func() { must(t, c.discard()) })
			test(newWorld(t, c))
		})
	}
}

// launch starts a private world's replicas. They stop before any proxy or
// receiver that the test has set up for them.
func (w *world) launch(flags ...string) {
	w.Helper()
	w.start(w.T, flags...)
	w.Cleanup(func() { must(w, w.stop()) })
}

// shared runs a test on each set-up's common cluster. The last test to leave a
// cluster audits what they all did.
func shared(t *testing.T, setups []*setup, test func(*world)) {
	// Every test gets here before any goes on, so a cluster starts only once.
	for _, s := range setups {
		common[s].book()
		t.Cleanup(func() { common[s].leave(t) })
	}
	t.Parallel()
	for _, s := range setups {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, common[s].get(t, s)))
		})
	}
}

var common = map[*setup]*commonCluster{withRedis: {}, withEtcd: {}, withSQLite: {}, withNoLock: {}}

type commonCluster struct {
	mu      sync.Mutex
	tests   int
	cluster *cluster
}

func (c *commonCluster) book() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tests++
}

func (c *commonCluster) get(t *testing.T, s *setup) *cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cluster == nil {
		started := newCluster(t, s)
		started.start(t)
		c.cluster = started
	}
	return c.cluster
}

func (c *commonCluster) leave(t *testing.T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tests--; c.tests > 0 || c.cluster == nil {
		return
	}
	(&world{T: t, cluster: c.cluster}).wantBalancedBooks()
	must(t, c.cluster.discard())
	c.cluster = nil
}
