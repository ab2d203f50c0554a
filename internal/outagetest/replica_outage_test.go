package outagetest

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/service"
)

func TestReplicaKilledWhileCommittingLosesNoWin(t *testing.T) {
	onEachLockService(t, func(t *testing.T, locks lockService) {
		sale, batch := deployWith(t, locks).sellHalf(midCommit)
		batch.replica.kill()
		batch.release()
		sale.finish()
		sale.expectUnheardWins(batch)
	})
}

func TestReplicaFrozenWithTheRowDoesNotStopTheSale(t *testing.T) {
	onEachLockService(t, func(t *testing.T, locks lockService) { sellPastAFrozenReplica(deployWith(t, locks)) })
}

func TestSaleThroughPgBouncerOutlivesAFrozenReplica(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	// Far fewer connections than the replicas open, so that they change hands.
	pool := testenv.PgBouncer(t, database, "default_pool_size = 5")
	sellPastAFrozenReplica(deploy(t, database, pool.URL, startRedis(t).flag))
}

func sellPastAFrozenReplica(d *deployment) {
	sale, batch := d.sellHalf(midTransaction)
	batch.replica.freeze()
	frozen := time.Now()
	batch.release()
	sale.await("the other replica to sell", func() bool { return len(sale.told(service.Purchased, frozen)) > 0 })
	batch.replica.signal(syscall.SIGCONT)
	sale.finish()
	if winners := batch.winners(); len(winners) > 0 {
		d.t.Errorf("the frozen transaction committed the orders of %v", winners)
	}
}

func TestSIGTERMFinishesRequestsAndFreesLocks(t *testing.T) {
	onEachLockService(t, func(t *testing.T, locks lockService) {
		// With so long a lease, only a release can free a lock before the test ends.
		d := deployWith(t, locks, "--lock-ttl=30m")
		sale, batch := d.sellHalf(midCommit)
		sale.await("buyers to hold locks", func() bool { return locks.held() > 0 })
		batch.replica.signal(syscall.SIGTERM)
		await(t, "the port to close", func() bool { return batch.replica.readiness() == 0 })
		batch.release()
		batch.replica.awaitCleanExit()
		batch.replica.gone = true
		sale.finish()

		if held := locks.held(); held > 0 {
			t.Errorf("%d locks are still held", held)
		}
		winners := batch.winners()
		for _, user := range winners {
			// UNAVAILABLE is an answer too, on a machine so slow that the batch timed out.
			if !slices.ContainsFunc(sale.outcomes(user), func(o service.Outcome) bool {
				return o == service.Purchased || o == service.Unavailable || o == drill.HungUp
			}) {
				t.Errorf("the request of %s was cut off: %v", user, sale.outcomes(user))
			}
		}
		if len(winners) == 0 {
			t.Error("the batch did not commit")
		}
	})
}

func TestDrainingReplicaIsNotReadyButStillServes(t *testing.T) {
	t.Parallel()
	r := launch(t, "--database=sqlite:"+filepath.Join(t.TempDir(), "drain.db"), "--drain-delay=10m").serving()
	await(t, "readiness", func() bool { return r.readiness() == http.StatusOK })
	r.signal(syscall.SIGTERM)
	await(t, "readiness to fail", func() bool { return r.readiness() == http.StatusServiceUnavailable })
	await(t, "a query to be answered", func() bool { return strings.Contains(r.ask("anyone", "{ now }"), `"now":"`) })
}
