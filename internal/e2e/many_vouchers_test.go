package e2e

import (
	"fmt"
	"testing"
)

func (w *world) newVouchers(n, stock int, inputs ...object) []string {
	w.Helper()
	return spread(w, n, 4, func(int) string { return w.newVoucher(stock, inputs...) })
}

func TestCrowdOverManyVouchersBuysExactlyTheirStock(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		// Free and priced vouchers move the held stock differently.
		vouchers := append(w.newVouchers(12, 3), w.newVouchers(12, 3, free)...)
		buyers := spread(w, 5*len(vouchers), 1, func(int) client { return w.newBuyer() })
		answers := together(w, 2*len(buyers), func(i int) purchase {
			return buyers[i/2].via(i).buy(vouchers[i/2%len(vouchers)], "")
		})
		won := ordersWon(answers)
		equal(w, "orders", len(won), 3*len(vouchers))
		for id, told := range won {
			equal(w, "taps that were told of order "+id, told, 2)
		}
		for _, v := range vouchers {
			w.wantStock(v, 0)
		}
	})
}

// slowCommits lets batches pile up behind each transaction that sells.
func (w *world) slowCommits() {
	w.Helper()
	w.exec(`CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.15); RETURN NULL; END';
		CREATE TRIGGER slow AFTER UPDATE ON vouchers EXECUTE FUNCTION slow()`)
}

func TestVouchersShareTransactionsButNotTheirTroubles(t *testing.T) {
	const held, poisoned, blocked = 30, 31, 32
	private(t, onePostgres, func(w *world) {
		w.launch()
		w.slowCommits()
		sell := func(vouchers []string) []purchase {
			return together(w, len(vouchers), func(i int) purchase { return w.newBuyer().via(0).buyOnce(vouchers[i], "") })
		}
		equal(w, "outcomes", outcomes(sell(w.newVouchers(60, 1))), map[string]int{"PURCHASED": 60})
		if commits := w.count(`(SELECT DISTINCT xmin::text FROM orders) AS commits`); commits == 60 {
			w.Error("no two vouchers shared a transaction")
		}

		vouchers := w.newVouchers(60, 1)
		w.afterInsert("orders", "true", fmt.Sprintf(`IF NEW.voucher_id = '%s' THEN RAISE check_violation; END IF;
			IF NEW.voucher_id = '%s' THEN PERFORM pg_advisory_xact_lock(1); END IF`, vouchers[poisoned], vouchers[blocked]))
		release := w.hold(`SELECT pg_advisory_xact_lock(1) FROM vouchers WHERE id = $1 FOR NO KEY UPDATE`, vouchers[held])
		for i, answer := range sell(vouchers) {
			if i == held || i == poisoned || i == blocked {
				w.wantRetry(answer, "UNAVAILABLE")
			} else {
				equal(w, "outcome", answer.Outcome, "PURCHASED")
			}
		}
		release()
		w.wantBalancedBooks()
	})
}
