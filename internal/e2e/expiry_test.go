package e2e

import (
	"strings"
	"testing"
)

func TestUnpaidOrderExpiresAtPayByAndNoOtherDoes(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v, buyer := w.newVoucher(3, object{"paymentWindowSeconds": nil}), w.newBuyer()
		w.newBuyer().win(v)
		w.ok(w.admin.update(v, object{"paymentWindowSeconds": 1}))
		w.paidOrder(v)
		o := buyer.win(v)

		eventually(w, "the unit returns", func() bool { return w.admin.voucher(v).Stock == 1 })
		expired := w.support.order(o.ID)
		equal(w, "events", expired.kinds(), []string{"PURCHASED", "EXPIRED"})
		if e := expired.Events[1]; e.At.Before(o.PayBy) || e.Actor != "" {
			w.Errorf("got %+v for an order to be paid by %s", e, o.PayBy)
		}
		equal(w, "status after a cancel", w.ok(buyer.cancel(o.ID)).Order.Status, "EXPIRED")
		equal(w, "held stock", w.admin.voucher(v).HeldStock, 1)
		w.wantStock(v, 1)
	})
}

func TestCancelRacingExpiryReturnsOneUnit(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.newVoucher(40)
		ids := w.sell(v, 40)
		w.makeOverdue("voucher_id", v)
		// Each replica expires every order. The cancels of half begin at once,
		// and those of the rest when the first expiry shows.
		cancelTwice := func(ids []string) {
			together(w, 2*len(ids), func(i int) payload { return w.ok(w.support.via(i).cancel(ids[i/2])) })
		}
		cancelTwice(ids[:20])
		eventually(w, "an order expires", func() bool { return w.count(`orders WHERE voucher_id = $1 AND status = 'EXPIRED'`, v) > 0 })
		cancelTwice(ids[20:])

		w.wantStock(v, 40)
		equal(w, "events after the purchases", w.count(`events JOIN orders ON orders.id = order_id WHERE voucher_id = $1`, v), 40)
	})
}

func TestOrdersThatFellDueWhileEveryReplicaWasDownExpire(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		// There are more vouchers than are swept at once, and on PostgreSQL one
		// has more orders than fit in a batch.
		stocks := []int{20, 1, 1, 1, 1, 1, 1, 1, 1}
		if w.postgres {
			stocks[0] = 600
		}
		vouchers := each(stocks, func(stock int) string {
			v := w.newVoucher(stock)
			w.sell(v, stock)
			return v
		})
		must(w, w.stop())
		w.makeOverdue("price_currency", "USD")

		w.launch()
		eventually(w, "every unit is back", func() bool { return w.count(`vouchers WHERE stock < total_stock`) == 0 })
		w.newBuyer().win(vouchers[0])
		w.wantBalancedBooks()
	})
}

func TestHeldVoucherDelaysNoOtherExpiry(t *testing.T) {
	shared(t, onePostgres, func(w *world) {
		held := w.newVoucher(3)
		w.sell(held, 3)
		release := w.holdVoucher(held)
		w.makeOverdue("voucher_id", held)
		w.expire(w.newBuyer().win(w.newVoucher(1)).ID)
		w.wantStock(held, 0)

		release()
		eventually(w, "the held voucher's units return", func() bool { return w.admin.voucher(held).Stock == 3 })
	})
}

func TestPayCancelAndExpiryRaceToOneLegalEnd(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		n := 100
		if w.postgres {
			n = 1000
		}
		v := w.newVoucher(n)
		ids := w.sell(v, n)

		// Each group falls due as its calls begin, so that expiry is in the race throughout.
		const group = 50
		for start := 0; start < n; start += group {
			w.exec(`UPDATE orders SET pay_by = created_at, expires_at = created_at WHERE id IN ('` + strings.Join(ids[start:start+group], "','") + `')`)
			together(w, 2*group, func(i int) payload {
				id := ids[start+i/2]
				if (i+i/2)%2 == 0 {
					return w.ok(w.payments.via(i/4).pay(id, "for-"+id, price))
				}
				return w.ok(w.support.via(i / 8).cancel(id))
			})
		}

		// A cancel that meets an expired order does nothing, and the payment then revives it.
		const ends = `orders JOIN payments ON order_id = orders.id WHERE orders.status = $1 AND payments.status = $2`
		cancelled, revived := w.count(ends, "CANCELLED", "REFUND_DUE"), w.count(ends, "PAID", "APPLIED")
		equal(w, "orders with a legal end", cancelled+revived, n)
		equal(w, "paid orders that never expired", w.count(`orders WHERE status = 'PAID'
			AND NOT EXISTS (SELECT 1 FROM events WHERE order_id = orders.id AND kind = 'EXPIRED')`), 0)
		w.wantStock(v, cancelled)
		w.wantBalancedBooks()
		lacks(w, w.logs.String(), "deadlock")
	})
}
