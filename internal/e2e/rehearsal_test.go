package e2e

import (
	"testing"

	"github.com/voucherd/voucherd/service/access"
)

func TestRehearsalIsHiddenFromAllButAdminsAndItsBuyers(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		hook := w.newReceiver()
		w.launch(hook.flags()...)
		v, drill := w.newVoucher(2, object{"rehearsal": true}), w.staff("drill", access.Drill)
		id := drill.win(v).ID
		w.ok(w.admin.pay(id, "rehearsed", price))
		w.ok(w.admin.pay(id, "rehearsed-twice", price))
		code := drill.order(id).Code
		w.ok(w.admin.redeem(code, "1"))

		for _, c := range []client{w.admin, drill} {
			equal(w, "voucher", c.voucher(v).Rehearsal, true)
			equal(w, "vouchers", len(list[voucher](c, vouchersQuery, nil)), 1)
		}
		equal(w, "an admin's orders", len(list[order](w.admin, ordersQuery, nil)), 1)
		equal(w, "an admin's payments", len(list[payment](w.admin, paymentsQuery, nil)), 2)

		for _, c := range []client{w.anonymous(), w.newBuyer(), w.support, w.payments, w.cashier} {
			equal(w, "voucher", c.voucher(v), voucher{})
			equal(w, "vouchers", list[voucher](c, vouchersQuery, nil), nil)
		}
		w.loseEverywhere("NOT_FOUND", v)
		w.staff("drill", access.Drill).win(v)
		w.loseEverywhere("NOT_FOUND", v)

		for _, filter := range []object{nil, {"voucherId": v}, {"userId": drill.id}, {"status": "REDEEMED"}, {"reference": "rehearsed"}, {"code": code}} {
			equal(w, "support's orders", list[order](w.support, ordersQuery, filter), nil)
		}
		for _, c := range []client{w.support, w.payments} {
			equal(w, "order", c.order(id).ID, "")
			equal(w, "payments", list[payment](c, paymentsQuery, nil), nil)
		}
		equal(w, "check", w.cashier.check(code), codeCheck{})
		equal(w, "refusals", tally(each([]payload{
			w.cashier.redeem(code, "2"), w.support.cancel(id), w.support.undo(w.admin.order(id).Events[3].ID),
			w.payments.pay(id, "real", price), w.payments.refund("rehearsed-twice"),
		}, payload.refusal)), map[string]int{"NOT_FOUND": 5})

		genuine := w.newBuyer().win(w.newVoucher(1)).ID
		equal(w, "the feed", eventIDs((&follower{client: w.admin}).catchUp(100)), []string{genuine})
		equal(w, "webhooks", deliveredIDs(hook.waitFor(1)), []string{genuine})
		equal(w, "the export", column(w.export(), "event_id"), []string{genuine})
		audit, _, status := w.run("audit")
		equal(w, "the audit's status", status, 0)
		contains(w, audit, v+" (rehearsal)")
		lacks(w, audit, "(all)")
	})
}
