package outagetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/testenv"
)

func TestWipedLocksSellExactlyTheStock(t *testing.T) {
	onEachLockService(t, func(t *testing.T, locks lockService) {
		sale, batch := deployWith(t, locks).sellHalf(midCommit)
		sale.await("buyers to hold locks", func() bool { return locks.held() > 0 })
		locks.wipe()
		batch.release()
		sale.finish()
	})
}

type lockOutage struct{ begin, end func(*testenv.Private) }

func inEachLockOutage(t *testing.T, test func(*testing.T, lockService, lockOutage)) {
	t.Parallel()
	for name, outage := range map[string]lockOutage{
		"stopped": {(*testenv.Private).Kill, (*testenv.Private).Restart},
		"silent":  {(*testenv.Private).Freeze, (*testenv.Private).Thaw},
	} {
		t.Run(name, func(t *testing.T) {
			onEachLockService(t, func(t *testing.T, locks lockService) { test(t, locks, outage) })
		})
	}
}

func TestLockOutageRefusesPurchasesAndNothingElse(t *testing.T) {
	inEachLockOutage(t, func(t *testing.T, locks lockService, outage lockOutage) {
		d := deployWith(t, locks)
		sale, batch := d.sellHalf(midCommit)
		outage.begin(locks.Private)
		began := time.Now()
		batch.release()
		sale.awaitRefusals(began)

		winner := d.column("SELECT user_id FROM orders LIMIT 1")[0]
		again := fmt.Sprintf("mutation { purchaseVoucher(voucherId: %q) { outcome } }", d.column("SELECT id FROM vouchers")[0])
		for _, r := range d.replicas {
			await(t, "readiness", func() bool { return r.readiness() == http.StatusOK })
			await(t, "a winner to hear of the win", func() bool { return strings.Contains(r.ask(winner, again), "ALREADY_PURCHASED") })
		}
		outage.end(locks.Private)
		sale.finish()
	})
}

func TestSaleCanContinueThroughALockOutage(t *testing.T) {
	inEachLockOutage(t, func(t *testing.T, locks lockService, outage lockOutage) {
		d := deployWith(t, locks, "--lock-outage=continue")
		sale, batch := d.sellHalf(midCommit)
		outage.begin(locks.Private)
		batch.release()
		sale.verify()

		outage.end(locks.Private)
		for _, r := range d.replicas {
			await(t, "a replica to take locks again", func() bool {
				d.sellOne(r)
				log := r.log()
				return strings.LastIndex(log, "the lock service is back") >= strings.LastIndex(log, "the lock service is down")
			})
		}
		if !d.replicas[0].logged("the lock service is down") && !d.replicas[1].logged("the lock service is down") {
			t.Error("no replica logged the outage")
		}
	})
}

func TestReplicaThatWouldContinueStartsDuringALockOutage(t *testing.T) {
	onEachLockService(t, func(t *testing.T, locks lockService) {
		locks.Kill()
		d := deployWith(t, locks, "--lock-outage=continue")
		r := d.replicas[0]
		d.sellOne(r)
		locks.Restart()
		await(t, "the replica to take locks", func() bool {
			d.sellOne(r)
			return r.logged("the lock service is back")
		})
	})
}
