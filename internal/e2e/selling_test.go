package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"
)

// ordersWon counts how often each order was given out.
func ordersWon(purchases []purchase) map[string]int {
	won := tally(each(purchases, func(p purchase) string { return p.Order.ID }))
	delete(won, "")
	return won
}

func TestOneUnitGoesToOneOfFiftyBuyers(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		v := w.newVoucher(1)
		answers := together(w, 50, func(i int) purchase { return w.newBuyer().via(i).buy(v, "") })
		equal(w, "SOLD_OUT answers", outcomes(answers)["SOLD_OUT"], 49)
		equal(w, "orders", len(ordersWon(answers)), 1)
		w.wantStock(v, 0)
	})
}

func TestTwentyCallsAtOnceMakeOneOrder(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		v, buyer := w.newVoucher(10), w.newBuyer()
		answers := together(w, 20, func(i int) purchase { return buyer.via(i).buy(v, strconv.Itoa(i)) })
		equal(w, "orders", ordersWon(answers), map[string]int{answers[0].Order.ID: 20})
		if n := outcomes(answers)["PURCHASED"]; n > 1 {
			w.Errorf("%d calls claim to have made the order", n)
		}
		w.wantStock(v, 9)
	})
}

func TestCallsAtOnceStopAtTheLimit(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		v, buyer := w.newVoucher(10, object{"perUserLimit": 3}), w.newBuyer()
		answers := together(w, 12, func(i int) purchase { return buyer.via(i).buy(v, strconv.Itoa(i)) })
		equal(w, "orders", len(ordersWon(answers)), 3)
		equal(w, "LIMIT_REACHED answers", outcomes(answers)["LIMIT_REACHED"], 9)
		w.wantStock(v, 7)
	})
}

func TestOneEagerBuyerCrowdsNobodyOut(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		v, eager := w.newVoucher(10), w.newBuyer()
		answers := together(w, 109, func(i int) purchase {
			if i >= 100 {
				return w.newBuyer().via(i).buy(v, "")
			}
			return eager.via(i).buyOnce(v, "")
		})
		answers = append(answers, eager.buy(v, ""))
		equal(w, "SOLD_OUT answers", outcomes(answers)["SOLD_OUT"], 0)
		equal(w, "orders", len(ordersWon(answers)), 10)
		equal(w, "buyers", w.count(`(SELECT DISTINCT user_id FROM orders WHERE voucher_id = $1) AS buyers`, v), 10)
		w.wantStock(v, 0)
	})
}

func TestWinnerGetsSameOrderOnceTheSaleHasClosed(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		for outcome, edit := range map[string]object{
			"SOLD_OUT":    {},
			"PAUSED":      {"paused": true},
			"ENDED":       {"endsAt": "2021-01-01T00:00:00Z"},
			"NOT_STARTED": {"startsAt": "2999-01-01T00:00:00Z"},
		} {
			v, winner := w.newVoucher(1, free, object{"startsAt": "2020-01-01T00:00:00Z"}), w.newBuyer()
			won := winner.expect("PURCHASED", v, "first")
			w.ok(w.admin.update(v, edit))
			// The other replica learns that the sale is closed from the first of these.
			for _, requestID := range []string{"", "first", "second", ""} {
				equal(w, "order", winner.via(1).expect("ALREADY_PURCHASED", v, requestID), won)
				w.newBuyer().via(1).expect(outcome, v, "")
			}
		}
	})
}

func TestRetryIsNeverRefusedWhileTheFirstCallIsCommitting(t *testing.T) {
	private(t, []*setup{withRedis, withEtcd, withNoLock}, func(w *world) {
		w.launch("--lock-wait=0")
		w.afterInsert("orders", "true", `PERFORM pg_sleep_until((SELECT ends_at FROM vouchers WHERE id = NEW.voucher_id) + '0.7 s')`)

		// On a slow machine the first call can miss so short a sale, and then nothing was tested.
		eventually(w, "a first call gets in before the end", func() bool {
			end := w.now().Add(time.Second)
			v, buyer := w.newVoucher(5, object{"startsAt": "2020-01-01T00:00:00Z", "endsAt": end}), w.newBuyer()
			first := background(w, func() purchase { return buyer.buyOnce(v, "first") })
			w.waitUntil(end)
			committing := w.waiting("PgSleep")
			answers := together(w, 6, func(i int) purchase {
				if i%2 == 0 {
					return w.newBuyer().via(1).buy(v, "") // tempts the replica to note that the sale is over
				}
				return buyer.via(1).buy(v, "retry")
			})
			won := first()
			if !committing || won.Outcome != "PURCHASED" {
				return false
			}
			equal(w, "outcomes", outcomes(answers), map[string]int{"ENDED": 3, "ALREADY_PURCHASED": 3})
			equal(w, "orders", ordersWon(answers), map[string]int{won.Order.ID: 3})
			return true
		})
	})
}

func TestDelayedRepeatGetsTheCancelledOrder(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		v, buyer := w.newVoucher(5), w.newBuyer()
		first := buyer.expect("PURCHASED", v, "tap")
		w.ok(buyer.cancel(first.ID))

		repeat := buyer.via(1).expect("ALREADY_PURCHASED", v, "tap")
		equal(w, "order", []string{repeat.ID, repeat.Status}, []string{first.ID, "CANCELLED"})
		w.wantStock(v, 5)

		buyer.win(v)
		equal(w, "order", buyer.expect("ALREADY_PURCHASED", v, "tap").ID, first.ID)
		w.wantStock(v, 4)
	})
}

func TestLimitCountsLiveOrdersAndCanBeLowered(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		v, buyer := w.newVoucher(30, object{"perUserLimit": 3}), w.newBuyer()
		first, second := buyer.expect("PURCHASED", v, "1"), buyer.via(1).expect("PURCHASED", v, "2")
		buyer.expect("PURCHASED", v, "3")
		buyer.expect("LIMIT_REACHED", v, "4")
		w.ok(buyer.cancel(first.ID))
		newest := buyer.via(1).expect("PURCHASED", v, "4")
		equal(w, "order with no requestId", buyer.expect("ALREADY_PURCHASED", v, "").ID, newest.ID)
		equal(w, "order of an old requestId", buyer.expect("ALREADY_PURCHASED", v, "2").ID, second.ID)

		w.ok(w.admin.update(v, object{"perUserLimit": 2}))
		w.ok(buyer.cancel(newest.ID)) // frees the lowest slot, and leaves the buyer at the new limit
		answers := together(w, 20, func(i int) purchase {
			if i%4 == 0 {
				return buyer.buy(v, fmt.Sprint("more", i))
			}
			return w.newBuyer().buy(v, "")
		})
		equal(w, "LIMIT_REACHED answers", outcomes(answers)["LIMIT_REACHED"], 5)
		w.wantStock(v, 30-2-15)
	})
}

func TestRequestIDIsScopedToBuyerAndVoucher(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		vouchers, buyers := []string{w.newVoucher(5), w.newVoucher(5)}, []client{w.newBuyer(), w.newBuyer()}
		answers := together(w, 4, func(i int) purchase { return buyers[i/2].via(i).buy(vouchers[i%2], "same") })
		equal(w, "orders", len(ordersWon(answers)), 4)
		w.wantStock(vouchers[0], 3)
		w.wantStock(vouchers[1], 3)
	})
}

func TestSaleOpensAtItsInstantInAnyZone(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		start := w.now().Add(1500 * time.Millisecond).Truncate(time.Millisecond)
		v := w.newVoucher(5, object{"startsAt": start.In(time.FixedZone("", 8*60*60))})
		equal(w, "startsAt", w.admin.voucher(v).StartsAt, start.UTC().Format(time.RFC3339Nano))

		buyer, taps := w.newBuyer(), 0
		var last purchase
		eventually(w, "the sale opens", func() bool {
			taps++
			before := w.now()
			if last = buyer.via(taps).buy(v, ""); last.Outcome == "NOT_STARTED" && (before.After(start) || last.RetryAfterMs < 1) {
				w.Errorf("at %s, for a start at %s: %+v", before, start, last)
			}
			return last.Outcome != "NOT_STARTED"
		})
		if last.Order.CreatedAt.Before(start) {
			w.Errorf("got %+v for a start at %s", last, start)
		}
		w.wantStock(v, 4)
	})
}

func TestEditLeavesStockAndEarlierOrdersAlone(t *testing.T) {
	shared(t, everySetup, func(w *world) {
		until := time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)
		v, buyer := w.newVoucher(10, object{"faceValue": money{3000, "USD"}, "redeemableUntil": until}), w.newBuyer()
		read := w.admin.voucher(v)
		bought := buyer.win(v)
		equal(w, "order", bought, order{
			ID: bought.ID, UserID: buyer.id, Status: "AWAITING_PAYMENT", Price: price, FaceValue: money{3000, "USD"},
			CreatedAt: bought.CreatedAt, PayBy: bought.CreatedAt.Add(900 * time.Second), RedeemableUntil: until,
		})
		w.sell(v, 4)

		w.ok(w.admin.via(1).update(v, object{
			"title": read.Title + " for two", "price": money{5, "EUR"}, "faceValue": nil, "redeemableUntil": nil, "paymentWindowSeconds": nil,
		}))
		w.wantStock(v, 5)
		equal(w, "earlier order", buyer.order(bought.ID).order, bought)
		later := w.newBuyer().win(v)
		equal(w, "later order", later, order{ID: later.ID, UserID: later.UserID, Status: "AWAITING_PAYMENT", Price: money{5, "EUR"}, CreatedAt: later.CreatedAt})
	})
}
