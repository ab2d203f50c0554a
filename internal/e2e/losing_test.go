package e2e

import (
	"regexp"
	"testing"
)

// loseEverywhere has both replicas find a sale closed, and then answer from their note of it.
func (w *world) loseEverywhere(outcome, voucherID string) {
	w.Helper()
	for i := range 4 {
		w.newBuyer().via(i).expect(outcome, voucherID, "")
	}
}

func TestLosersTakeNoLockAndWriteNothing(t *testing.T) {
	writes := regexp.MustCompile(`BEGIN|INSERT|UPDATE|DELETE`)
	private(t, onePostgres, func(w *world) {
		database := w.launchRecorded()
		for outcome, v := range map[string]string{
			"SOLD_OUT":    w.newVoucher(0),
			"PAUSED":      w.newVoucher(5, object{"paused": true}),
			"NOT_STARTED": w.newVoucher(5, object{"startsAt": "2999-01-01T00:00:00Z"}),
			"ENDED":       w.newVoucher(5, object{"startsAt": "2020-01-01T00:00:00Z", "endsAt": "2021-01-01T00:00:00Z"}),
			"NOT_FOUND":   w.name("missing"),
		} {
			w.loseEverywhere(outcome, v)
			release, locks := w.holdVoucher(v), w.granted.Load()
			statements := database.during(func() {
				answers := together(w, 20, func(i int) purchase { return w.newBuyer().via(i).buy(v, "") })
				equal(w, "outcomes", outcomes(answers), map[string]int{outcome: 20})
			})
			release()
			equal(w, outcome+": locks taken", w.granted.Load()-locks, 0)
			if len(statements) == 0 {
				w.Errorf("%s: the answers did not come from the database", outcome)
			}
			for _, statement := range statements {
				if writes.MatchString(statement) {
					w.Errorf("%s: a loser caused %s", outcome, statement)
				}
			}
		}
	})
}

func TestEveryReplicaSeesASaleReopenAtOnce(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		winEverywhere := func(v string) {
			w.Helper()
			w.newBuyer().via(1).win(v)
			w.newBuyer().via(0).win(v)
		}
		v := w.name("voucher")
		w.loseEverywhere("NOT_FOUND", v)
		w.newVoucher(2, object{"id": v, "startsAt": "2999-01-01T00:00:00Z"})
		w.loseEverywhere("NOT_STARTED", v)
		w.ok(w.admin.update(v, object{"startsAt": "2020-01-01T00:00:00Z"}))
		winEverywhere(v)

		w.loseEverywhere("SOLD_OUT", v)
		w.ok(w.admin.setTotalStock(v, 4))
		winEverywhere(v)

		w.loseEverywhere("SOLD_OUT", v)
		for _, o := range list[order](w.support, ordersQuery, object{"voucherId": v}) {
			w.ok(w.support.cancel(o.ID))
		}
		winEverywhere(v)

		w.ok(w.admin.update(v, object{"paused": true}))
		w.loseEverywhere("PAUSED", v)
		w.ok(w.admin.update(v, object{"endsAt": "2021-01-01T00:00:00Z"}))
		w.loseEverywhere("ENDED", v)
		w.ok(w.admin.update(v, object{"endsAt": nil, "paused": false}))
		winEverywhere(v)
		w.wantStock(v, 0)
	})
}

func TestLosingPathSeesAnEditThatLeavesTheSaleClosed(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v, buyer := w.newVoucher(2, object{"perUserLimit": 2}), w.newBuyer()
		buyer.expect("PURCHASED", v, "1")
		buyer.expect("PURCHASED", v, "2")
		w.loseEverywhere("SOLD_OUT", v)
		buyer.via(1).expect("LIMIT_REACHED", v, "3")

		w.ok(w.admin.update(v, object{"perUserLimit": 3}))
		buyer.via(1).expect("SOLD_OUT", v, "3")
	})
}

func TestMadeUpVouchersTakeNoLockEvenTheFirstTime(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		w.launch()
		for range 5 {
			w.newBuyer().expect("NOT_FOUND", w.name("made-up"), "")
		}
		equal(w, "locks taken", w.granted.Load(), 0)
	})
}

func TestSaleEndsWhenItsCodesWouldNoLongerWork(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		shop := w.name("shop")
		v := w.newVoucher(1, object{"shopId": shop, "startsAt": "2020-01-01T00:00:00Z", "redeemableUntil": "2021-01-01T00:00:00Z"})
		w.newBuyer().expect("ENDED", v, "")
		const listed = `query($shop: ID) { vouchers(shopId: $shop, status: ENDED) { nodes { id } } }`
		contains(w, w.admin.send(listed, object{"shop": shop}).body, v)
	})
}
