package outagetest

import (
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/service"
)

func TestSaleResumesAfterPostgresCrashes(t *testing.T) {
	t.Parallel()
	postgres := testenv.PrivatePostgres(t)
	d := deploy(t, postgres.URL, postgres.URL, startRedis(t).flag)
	sale, _ := d.sellHalf(midTransaction)
	postgres.Kill()
	sale.awaitRefusals(time.Now())
	d.awaitReadiness(http.StatusServiceUnavailable)
	postgres.Restart()
	d.awaitReadiness(http.StatusOK)
	sale.finish()
}

func (d *deployment) awaitReadiness(status int) {
	d.t.Helper()
	for _, r := range d.replicas {
		await(d.t, "/readyz to answer "+http.StatusText(status), func() bool { return r.readiness() == status })
	}
}

func deployBehindLink(t *testing.T, database string) (*deployment, *testenv.Link) {
	t.Helper()
	link := testenv.Proxy(t, database)
	return deploy(t, database, link.URL, startRedis(t).flag), link
}

func TestSaleResumesAfterPostgresGoesSilent(t *testing.T) {
	t.Parallel()
	d, link := deployBehindLink(t, testenv.Postgres(t))
	sale, batch := d.sellHalf(midTransaction)
	link.Silence()
	began := time.Now()
	batch.release()
	sale.awaitRefusals(began)
	link.Heal()
	sale.finish()
}

func TestRetryGivesTheTruthWhenTheReplyToCommitIsLost(t *testing.T) {
	t.Parallel()
	d, link := deployBehindLink(t, testenv.Postgres(t))
	sale, batch := d.sellHalf(midCommit)
	link.DropReplies()
	began := time.Now()
	batch.release()
	sale.awaitRefusals(began)
	link.Heal()
	sale.finish()
	sale.expectUnheardWins(batch)
}

// loseStandby leaves the batch committed on the primary alone, until its buyers
// have been answered.
func loseStandby(d *deployment, pair *testenv.PostgresPair) (*sale, *batch) {
	sale, batch := d.sellHalf(midCommit)
	confirmed := len(d.column("SELECT id FROM orders"))
	pair.Standby.Kill()
	began := time.Now()
	batch.release()
	sale.awaitRefusals(began)
	if told := len(sale.told(service.Purchased, time.Time{})); told > confirmed {
		d.t.Errorf("%d calls were told PURCHASED, and the standby has %d orders", told, confirmed)
	}
	return sale, batch
}

func TestNothingIsPurchasedWhileTheStandbyIsAway(t *testing.T) {
	t.Parallel()
	pair := testenv.PostgresWithStandby(t)
	sale, batch := loseStandby(deploy(t, pair.Primary.URL, pair.Primary.URL, startRedis(t).flag), pair)
	pair.Standby.Restart()
	sale.finish()
	sale.expectUnheardWins(batch)
}

func TestPromotionLosesOnlyOrdersThatNobodyWasToldOf(t *testing.T) {
	t.Parallel()
	pair := testenv.PostgresWithStandby(t)
	d, link := deployBehindLink(t, pair.Primary.URL)
	sale, _ := loseStandby(d, pair)
	pair.Primary.Kill()
	pair.Standby.Restart()

	// The address can move before the promotion, and a standby refuses writes.
	link.Redirect(pair.Standby.Addr)
	sale.awaitRefusals(time.Now())
	pair.Promote()
	d.database = pair.Standby.URL
	sale.finish()
}

func TestSaleResumesOnceTheDiskUnderSQLiteHasRoom(t *testing.T) {
	t.Parallel()
	d := &deployment{t: t, database: "sqlite:" + filepath.Join(t.TempDir(), "sale.db")}
	d.launch(1, d.database)
	d.awaitServing()
	setFull := d.replicas[0].disk(t)

	filled := make(chan error, 1)
	fill := sync.OnceFunc(func() { filled <- setFull(true) })
	sale := d.sell(func(call drill.Call) {
		if call.Outcome == service.Purchased {
			fill()
		}
	})
	sale.await("the first purchase", func() bool { return len(filled) > 0 })
	must(t, <-filled)
	sale.awaitRefusals(time.Now())
	await(t, "the log to blame the disk", func() bool { return d.replicas[0].logged("disk I/O error") })
	must(t, setFull(false))
	sale.finish()
}
