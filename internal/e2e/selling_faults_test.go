package e2e

import (
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/testenv"
	"github.com/voucherd/voucherd/locker"
)

func (w *world) wantRetry(p purchase, outcome string) {
	w.Helper()
	if p.Outcome != outcome || p.RetryAfterMs < 1 || p.RetryAfterMs > 60_000 || p.Order.ID != "" || p.Message == "" {
		w.Fatalf("got %+v, want %s with a message and a time to retry", p, outcome)
	}
}

func TestHeldVoucherHoldsUpNoOther(t *testing.T) {
	shared(t, []*setup{withRedis, withEtcd, withNoLock}, func(w *world) {
		held, other := w.newVoucher(50), w.newVoucher(50)
		release := w.holdVoucher(held)
		// More buyers are stuck than there are connections.
		answers := together(w, 40, func(i int) purchase {
			if i < 30 {
				return w.newBuyer().via(i).buyOnce(held, "")
			}
			return w.newBuyer().via(i).buy(other, "")
		})
		for _, stuck := range answers[:30] {
			w.wantRetry(stuck, "UNAVAILABLE")
		}
		w.wantStock(other, 40)
		release()
		w.newBuyer().win(held)
		w.wantStock(held, 49)
	})
}

func TestFailedInsertLeavesStockUnchanged(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		v, buyer := w.newVoucher(5), w.newBuyer()
		for _, table := range []string{"orders", "feed_entries"} {
			mend := w.refuseInserts(table, "true")
			failed := buyer.buyOnce(v, "")
			w.wantRetry(failed, "UNAVAILABLE")
			lacks(w, failed.Message, refusal)
			w.wantStock(v, 5)
			mend()
		}
		contains(w, w.logs.String(), refusal)
		buyer.win(v)
		w.wantBalancedBooks()
	})
}

func TestRefusedValueFailsOnlyItsSender(t *testing.T) {
	private(t, []*setup{withNoLock, withSQLite}, func(w *world) {
		w.launch()
		w.refuseInserts("orders", "NEW.request_id = 'poison'")
		// A starved machine can make anyone UNAVAILABLE, so one clean round in three will do.
		want, got := map[string]int{"PURCHASED": 18, "UNAVAILABLE": 6}, map[string]int{}
		for round := 0; round < 3 && !maps.Equal(got, want); round++ {
			v := w.newVoucher(100)
			got = outcomes(together(w, 24, func(i int) purchase {
				if i%4 == 1 {
					return w.newBuyer().buyOnce(v, "poison")
				}
				return w.newBuyer().buyOnce(v, "")
			}))
		}
		equal(w, "outcomes", got, want)
		w.wantBalancedBooks()
	})
}

func TestFullQueueSaysWhenToRetryAndSparesOtherVouchers(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		w.launch("--queue=8")
		held, other := w.newVoucher(50), w.newVoucher(50)
		release := w.holdVoucher(held)
		crowd := background(w, func() []purchase {
			return together(w, 40, func(int) purchase { return w.newBuyer().buyOnce(held, "") })
		})
		w.newBuyer().win(other)
		answers := crowd()
		for _, p := range answers {
			w.wantRetry(p, "UNAVAILABLE")
		}
		if tally(each(answers, func(p purchase) string { return p.Message }))["The queue is full, so please try again."] == 0 {
			w.Errorf("nobody was told that the queue is full: %+v", answers)
		}
		release()
		w.wantStock(held, 50)
		w.newBuyer().win(held)
	})
}

func TestBusyLockIsInProgressExceptForAWinner(t *testing.T) {
	private(t, lockServers, func(w *world) {
		locks, err := app.OpenLocks(w.Context(), w.lock(w), locker.Config{})
		must(w, err)
		defer locks.Close()
		for _, wait := range []string{"0", "200ms"} {
			w.launch("--lock-wait=" + wait)
			won, wanted, buyer := w.newVoucher(5), w.newVoucher(5), w.newBuyer()
			first := buyer.win(won)
			lock, err := locks.Acquire(w.Context(), "lock:order:"+buyer.id, locker.Wait(patience))
			must(w, err)

			w.wantRetry(buyer.buyOnce(wanted, ""), "IN_PROGRESS")
			equal(w, "order", buyer.via(1).expect("ALREADY_PURCHASED", won, ""), first)
			w.newBuyer().win(wanted)
			w.wantStock(wanted, 4)

			must(w, lock.Release(w.Context()))
			buyer.win(wanted)
			must(w, w.stop())
		}
	})
}

func TestCallsInTurnNeverMeetTheirOwnLock(t *testing.T) {
	private(t, lockServers, func(w *world) {
		w.launch("--lock-wait=0")
		v, buyer := w.newVoucher(20, object{"perUserLimit": 20}), w.newBuyer()
		for i := range 20 {
			if p := buyer.via(i).buyOnce(v, w.name("request")); p.Outcome == "IN_PROGRESS" {
				w.Fatalf("call %d found the lock of the call before it", i)
			}
		}
	})
}

func TestLockOutageRefusesAllButWinnersUntilItEnds(t *testing.T) {
	private(t, lockServers, func(w *world) {
		link := testenv.Proxy(w, w.lock(w))
		w.launch("--lock=" + link.URL)
		v, winner, buyer := w.newVoucher(5), w.newBuyer(), w.newBuyer()
		won := winner.win(v)

		link.Cut()
		during := together(w, 2, func(i int) purchase {
			if i == 0 {
				return buyer.buyOnce(v, "")
			}
			return winner.via(1).buy(v, "")
		})
		w.wantRetry(during[0], "UNAVAILABLE")
		equal(w, "the winner's order", during[1].Order, won)
		w.wantStock(v, 4)

		link.Heal()
		buyer.win(v)
	})
}

func TestLockOutageCanBeSoldThrough(t *testing.T) {
	private(t, lockServers, func(w *world) {
		link := testenv.Proxy(w, w.lock(w))
		w.launch("--lock="+link.URL, "--lock-outage=continue")
		v, eager := w.newVoucher(11), w.newBuyer()

		link.Cut()
		answers := together(w, 20, func(i int) purchase {
			if i < 10 {
				return eager.via(i).buy(v, "")
			}
			return w.newBuyer().via(i).buy(v, "")
		})
		equal(w, "orders", len(ordersWon(answers)), 11)
		w.wantStock(v, 0)
		contains(w, w.logs.String(), "the lock service is down")

		link.Heal()
		more := w.newVoucher(1000)
		eventually(w, "locks are taken again", func() bool {
			w.newBuyer().buy(more, "")
			return w.logged("the lock service is back")
		})
	})
}

// metrics are the first replica's.
func (w *world) metrics() string {
	w.Helper()
	response, err := http.Get(w.replicas[0].OpsURL + "/metrics")
	must(w, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(w, err)
	return string(text)
}

// arriveLate has a past winner and two buyers, the last with the given request
// id, come while a batch waits for a new voucher's row. The outcomes are nil if
// the machine was too slow to arrange that before the batch would give up.
func (w *world) arriveLate(request string) (voucherID string, got map[string]int) {
	v, winner := w.newVoucher(10), w.newBuyer().via(0)
	winner.win(v)
	release, start := w.holdVoucher(v), time.Now()
	tooSlow := func() bool { return time.Since(start) > time.Second }
	buy := func(c client, request string) func() purchase {
		return background(w, func() purchase { return c.via(0).buyOnce(v, request) })
	}
	answers := []func() purchase{buy(w.newBuyer(), "")}
	eventually(w, "the first batch waits", func() bool { return w.waiting("transactionid") || tooSlow() })
	answers = append(answers, buy(winner, ""), buy(w.newBuyer(), ""), buy(w.newBuyer(), request))
	eventually(w, "the rest are queued", func() bool {
		return strings.Contains(w.metrics(), `voucherd_queue_depth{queue="purchase"} 3`) || tooSlow()
	})
	release()
	missed := tooSlow()
	if got = outcomes(each(answers, func(answer func() purchase) purchase { return answer() })); missed {
		return v, nil
	}
	return v, got
}

func TestLatecomersJoinTheWaitingBatchWithoutHarmingIt(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		w.launch("--ops-listen=127.0.0.1:0")
		w.refuseInserts("orders", "NEW.request_id = 'poison'")
		for request, want := range map[string]map[string]int{
			"":       {"PURCHASED": 3, "ALREADY_PURCHASED": 1},
			"poison": {"PURCHASED": 2, "ALREADY_PURCHASED": 1, "UNAVAILABLE": 1},
		} {
			v, got := w.arriveLate(request)
			for retries := 0; got == nil && retries < 5; retries++ {
				v, got = w.arriveLate(request)
			}
			equal(w, "outcomes", got, want)
			if request == "" {
				equal(w, "transactions", w.count(`(SELECT DISTINCT xmin::text FROM orders WHERE voucher_id = $1) AS commits`, v), 2)
			}
		}
		w.wantBalancedBooks()
	})
}
