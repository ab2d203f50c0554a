package e2e

import (
	"strings"
	"sync/atomic"
	"testing"
)

// keepBooks gives the voucher "lunch" an order in each status, bought by a user of that name.
func (w *world) keepBooks() {
	w.Helper()
	v := w.newVoucher(10, object{"id": "lunch", "perUserLimit": 2})
	place := func(user string, paid bool) string {
		id := w.newBuyer().win(v).ID
		w.exec(`UPDATE orders SET user_id = $1 WHERE id = $2`, user, id)
		if paid {
			w.ok(w.payments.pay(id, user, price))
		}
		return id
	}
	place("unpaid", false)
	w.ok(w.payments.pay(place("paid", true), "extra", money{500, "JPY"}))
	w.ok(w.support.cancel(place("cancelled", true)))
	w.ok(w.payments.refund("cancelled"))
	w.expire(place("expired", false))

	redeemed, _ := w.paidOrder(v)
	w.ok(w.cashier.redeem(redeemed.Code, "1"))
	w.exec(`UPDATE orders SET user_id = 'redeemed' WHERE id = $1`, redeemed.ID)
}

func TestAuditTotalsEachVoucherAndCurrency(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		w.wantBalancedBooks()
		w.keepBooks()
		w.paidOrder(w.newVoucher(1, object{"id": "tea"}))

		stdout, _, status := w.run("audit")
		equal(w, "status", status, 0)
		lines := each(strings.Split(stdout, "\n"), func(line string) string { return strings.Join(strings.Fields(line), " ") })
		equal(w, "report", lines[2:], []string{
			"voucher total left unpaid paid redeemed cancelled expired",
			"lunch 10 7 1 1 1 1 1",
			"tea 1 0 0 1 0 0 0",
			"",
			"voucher currency applied refund due refunded",
			"lunch JPY 0 500 0",
			"lunch USD 39.98 0.00 19.99",
			"tea USD 19.99 0.00 0.00",
			"(all) JPY 0 500 0",
			"(all) USD 59.97 0.00 19.99",
			"",
			"Stock, limits, payments and events agree.",
			"",
		})
	})
}

func TestAuditNamesEachKindOfDamage(t *testing.T) {
	orderOf := func(user string) string { return `(SELECT id FROM orders WHERE user_id = '` + user + `')` }
	damages := []struct{ statement, named string }{
		{`UPDATE vouchers SET stock = stock - 1`, "6 units left and 3 live orders do not make the total stock of 10"},
		{`UPDATE vouchers SET total_stock = 11`, "total stock of 11"},
		{`UPDATE vouchers SET held_stock = 0`, "the held stock is 0, but 1 orders await payment"},
		{`DELETE FROM vouchers`, `its voucher "lunch" does not exist`},
		{`DELETE FROM orders WHERE user_id = 'unpaid'`, "7 units left and 2 live orders"},
		{`UPDATE orders SET user_id = 'paid', slot = length(user_id) WHERE user_id IN ('unpaid', 'redeemed')`, `user "paid" holds 3 orders, and the limit was never above 2`},
		{`UPDATE orders SET status = 'PAID' WHERE user_id = 'redeemed'`, "it is PAID, but its events lead to REDEEMED"},
		{`UPDATE orders SET status = 'PAID' WHERE user_id = 'unpaid'`, "it is PAID with 0 applied payments"},
		{`UPDATE orders SET status = 'LOST' WHERE user_id = 'unpaid'`, "it is LOST"},
		{`UPDATE orders SET code_bits = NULL WHERE user_id = 'paid'`, "has no code"},
		{`UPDATE orders SET expires_at = NULL WHERE user_id = 'unpaid'`, "time of expiry"},
		{`UPDATE payments SET paid_amount = 1 WHERE reference = 'paid'`, "1 USD is applied to an order priced 1999 USD"},
		{`UPDATE payments SET status = 'APPLIED' WHERE reference = 'extra'`, "with 2 applied payments"},
		{`UPDATE payments SET status = 'REFUNDED' WHERE reference = 'extra'`, `payment "extra": it is REFUNDED, but its events lead to REFUND_DUE`},
		{`DELETE FROM payments WHERE reference = 'extra'`, "name a payment that it does not have"},
		{`UPDATE payments SET order_id = ` + orderOf("unpaid") + ` WHERE reference = 'extra'`, `payment "extra": no event records it`},
		{`DELETE FROM events WHERE kind = 'EXPIRED'`, "it is EXPIRED, but its events lead to AWAITING_PAYMENT"},
		{`DELETE FROM events WHERE kind = 'CANCELLED'`, "event number 3 (REFUND_DUE) cannot follow"},
		{`UPDATE events SET kind = 'REDEEMED' WHERE kind = 'EXPIRED'`, "(REDEEMED) cannot follow"},
		{`UPDATE events SET payment_id = NULL WHERE kind = 'REFUNDED'`, "(REFUNDED) cannot follow"},
		{`DELETE FROM feed_entries WHERE id = (SELECT max(id) FROM feed_entries)`, "the 13 events in the feed are not the 14 that are stored"},
		{`UPDATE feed_entries SET event_ids = (SELECT event_ids FROM feed_entries WHERE id = 1) WHERE id = 2`, "the 14 events in the feed are not the 14"},
		{`UPDATE feed_entries SET round = -1 WHERE id = 1`, "feed entry 1: "},
	}
	tables := []string{"vouchers", "orders", "payments", "events", "feed_entries"}
	private(t, bothDatabases, func(w *world) {
		w.launch()
		w.keepBooks()
		must(w, w.stop())
		var save, empty, restore string
		for _, table := range tables {
			save += "CREATE TABLE saved_" + table + " AS SELECT * FROM " + table + ";"
			empty = "DELETE FROM " + table + ";" + empty
			restore += "INSERT INTO " + table + " SELECT * FROM saved_" + table + ";"
		}
		w.exec(save)
		for _, damage := range damages {
			w.exec(damage.statement)
			stdout, stderr, status := w.run("audit")
			if status != 1 || !strings.Contains(stdout, damage.named) || !strings.Contains(stderr, "do not balance") {
				w.Errorf("after %s, want status 1 and %q; got %d and:\n%s%s", damage.statement, damage.named, status, stdout, stderr)
			}
			w.exec(empty + restore)
		}
		w.wantBalancedBooks()

		if !w.postgres { // which will not part an order from its payments and events
			w.exec(`DELETE FROM orders WHERE user_id = 'paid'`)
			stdout, _, _ := w.run("audit")
			contains(w, stdout, `payment "paid": its order`, "WRONG event ")
		}
	})
}

func TestAuditBalancesInTheMiddleOfASale(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		var audits atomic.Int32
		var over atomic.Bool
		defer over.Store(true)
		auditor := background(w, func() bool {
			for ; !over.Load(); audits.Add(1) {
				w.wantBalancedBooks()
			}
			return true
		})
		for audits.Load() < 8 {
			w.trade(6)
		}
		over.Store(true)
		auditor()
	})
}
