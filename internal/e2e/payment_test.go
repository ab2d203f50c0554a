package e2e

import (
	"slices"
	"testing"
)

// report sends money for an order, and checks what became of it and of the order.
func (w *world) report(orderID string, amount money, paymentStatus, orderStatus string) (reference string) {
	w.Helper()
	reference = w.name("payment")
	got := w.ok(w.payments.via(int(w.names.Load())).pay(orderID, reference, amount)).Payment
	equal(w, "statuses of payment and order", []string{got.Status, got.Order.Status}, []string{paymentStatus, orderStatus})
	return reference
}

func TestEachReferenceIsRecordedOnceAndExtraMoneyIsDueBack(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v, reference := w.newVoucher(5), w.name("payment")
		id := w.newBuyer().win(v).ID
		w.report(id, money{1998, "USD"}, "REFUND_DUE", "AWAITING_PAYMENT")
		w.report(id, money{1999, "EUR"}, "REFUND_DUE", "AWAITING_PAYMENT")
		equal(w, "held stock", w.admin.voucher(v).HeldStock, 1)

		for _, p := range together(w, 6, func(i int) payload { return w.payments.via(i).pay(id, reference, money{1999, "usd"}) }) {
			equal(w, "payment", w.ok(p).Payment.Status, "APPLIED")
		}
		w.report(id, price, "REFUND_DUE", "PAID")

		o := w.support.order(id)
		equal(w, "events", o.kinds(), []string{"PURCHASED", "REFUND_DUE", "REFUND_DUE", "PAID", "REFUND_DUE"})
		equal(w, "amounts", each(o.Payments, func(p payment) money { return p.Amount }), []money{{1998, "USD"}, {1999, "EUR"}, price, price})
		equal(w, "the PAID event", []string{o.Events[3].Payment.Reference, o.Events[3].Actor}, []string{reference, w.payments.id})
		equal(w, "held stock", w.admin.voucher(v).HeldStock, 0)
		w.wantStock(v, 4)
	})
}

func TestReferenceCannotBeReusedForOtherMoney(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		// The orders are of different vouchers, so no lock keeps the reports apart.
		ids := together(w, 6, func(int) string { return w.newBuyer().win(w.newVoucher(1)).ID })
		reference := w.name("payment")
		refusals := together(w, 6, func(i int) string { return w.payments.via(i).pay(ids[i], reference, price).refusal() })
		equal(w, "refusals", tally(refusals), map[string]int{"": 1, "CONFLICT": 5})

		paid := ids[slices.Index(refusals, "")]
		equal(w, "another amount", w.payments.pay(paid, reference, money{1, "USD"}).refusal(), "CONFLICT")
		equal(w, "payments", w.count(`payments WHERE reference = $1`, reference), 1)
	})
}

func TestMoneyForAFreeOrCancelledOrderIsDueBack(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		buyer := w.newBuyer()
		w.report(buyer.win(w.newVoucher(1, free)).ID, price, "REFUND_DUE", "PAID")
		cancelled := w.ok(buyer.cancel(buyer.win(w.newVoucher(1)).ID)).Order
		w.report(cancelled.ID, price, "REFUND_DUE", "CANCELLED")
	})
}

func TestLatePaymentRevivesAnOrderOnlyIfThereIsRoom(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		cases := []struct {
			voucher object
			// meanwhile runs between the expiry and the payment.
			meanwhile func(v string, buyer client, o order)
			amount    money
			revived   bool
			left      int
		}{
			{nil, func(string, client, order) {}, price, true, 1},
			{nil, func(v string, _ client, _ order) { w.ok(w.admin.update(v, object{"paused": true})) }, price, true, 1},
			{nil, func(v string, _ client, _ order) { w.ok(w.admin.update(v, object{"endsAt": "2021-01-01T00:00:00Z"})) }, price, true, 1},
			{object{"perUserLimit": 2}, func(v string, buyer client, _ order) { buyer.win(v) }, price, true, 0},
			{nil, func(string, client, order) {}, money{1, "USD"}, false, 2},
			{nil, func(v string, _ client, _ order) { w.sell(v, 2) }, price, false, 0},
			{nil, func(v string, buyer client, _ order) { buyer.win(v) }, price, false, 1},
			{nil, func(_ string, _ client, o order) { w.outliveValidity(o.ID) }, price, false, 2},
		}
		together(w, len(cases), func(i int) bool {
			c := cases[i]
			v, buyer := w.newVoucher(2, object{"startsAt": "2020-01-01T00:00:00Z"}, c.voucher), w.newBuyer()
			o := buyer.win(v)
			w.expire(o.ID)
			c.meanwhile(v, buyer, o)
			if c.revived {
				w.report(o.ID, c.amount, "APPLIED", "PAID")
			} else {
				w.report(o.ID, c.amount, "REFUND_DUE", "EXPIRED")
			}
			equal(w, "has a code", buyer.order(o.ID).Code != "", c.revived)
			w.wantStock(v, c.left)
			return true
		})
	})
}

func TestLatePaymentsCompeteForTheLastUnit(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.newVoucher(8)
		ids := w.sell(v, 8)
		w.makeOverdue("voucher_id", v)
		eventually(w, "the orders expire", func() bool { return w.admin.voucher(v).Stock == 8 })
		w.ok(w.admin.setTotalStock(v, 1))

		statuses := together(w, 8, func(i int) string { return w.payments.via(i).pay(ids[i], w.name("payment"), price).Payment.Status })
		equal(w, "payments", tally(statuses), map[string]int{"APPLIED": 1, "REFUND_DUE": 7})
		w.wantStock(v, 0)
	})
}

func TestCancellingAPaidOrderTakesSupportAndEndsInARefund(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v, buyer := w.newVoucher(1), w.newBuyer()
		id := buyer.win(v).ID
		reference := w.report(id, price, "APPLIED", "PAID")
		equal(w, "refund of an applied payment", w.payments.refund(reference).refusal(), "WRONG_STATUS")
		equal(w, "the buyer's cancel", buyer.cancel(id).refusal(), "WRONG_STATUS")

		for i := range 2 {
			equal(w, "status", w.ok(w.support.via(i).cancel(id)).Order.Status, "CANCELLED")
		}
		w.wantStock(v, 1)
		equal(w, "a repeat of the payment", w.ok(w.payments.pay(id, reference, price)).Payment.Status, "REFUND_DUE")
		for i := range 2 {
			equal(w, "payment", w.ok(w.payments.via(i).refund(reference)).Payment.Status, "REFUNDED")
		}

		o := w.support.order(id)
		equal(w, "events", o.kinds(), []string{"PURCHASED", "PAID", "CANCELLED", "REFUND_DUE", "REFUNDED"})
		equal(w, "who and why", []string{o.Events[2].Actor, o.Events[2].Reason}, []string{w.support.id, "Changed plans"})
	})
}
