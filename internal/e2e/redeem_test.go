package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/voucherd/voucherd/service/access"
)

func (w *world) cashierOf(shop string) client {
	return w.as(access.Caller{ID: w.name("cashier"), Roles: access.Cashier, Shop: shop})
}

func TestTwoTillsRedeemOneCodeOnce(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		o, _ := w.paidOrder(w.newVoucher(1))
		// Tills may well number their requests alike.
		tills := []client{w.cashierOf("").via(0), w.cashierOf("").via(1)}
		answers := together(w, 2, func(i int) payload { return tills[i].redeem(o.Code, "1") })
		refusals := each(answers, payload.refusal)
		equal(w, "refusals", tally(refusals), map[string]int{"": 1, "ALREADY_REDEEMED": 1})

		winner := slices.Index(refusals, "")
		redeemed := w.support.order(o.ID)
		equal(w, "what the winner learns", answers[winner].Check, codeCheck{
			OrderStatus: "REDEEMED", RedeemedBy: tills[winner].id, RedeemedAt: redeemed.Events[2].At, Voucher: answers[0].Check.Voucher,
		})
		equal(w, "what the loser learns", answers[1-winner].Check, answers[winner].Check)
		equal(w, "the winner's retry", tills[winner].via(1-winner).redeem(o.Code, "1"), answers[winner])
		equal(w, "the winner's next request", tills[winner].redeem(o.Code, "2").refusal(), "ALREADY_REDEEMED")
		equal(w, "a cancel", w.support.cancel(o.ID).refusal(), "ALREADY_REDEEMED")
		equal(w, "events", w.support.order(o.ID).kinds(), []string{"PURCHASED", "PAID", "REDEEMED"})
	})
}

func TestOrderIsNeverBothRedeemedAndRefunded(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.newVoucher(12)
		together(w, 12, func(n int) bool {
			o, _ := w.paidOrder(v)
			refusals := together(w, 2, func(i int) string {
				if i == n%2 {
					return w.cashierOf("").via(0).redeem(o.Code, "1").refusal()
				}
				return w.support.via(1).cancel(o.ID).refusal()
			})
			end := w.support.order(o.ID)
			got := []string{refusals[n%2], refusals[1-n%2], end.Status, end.Payments[0].Status}
			if end.Status == "REDEEMED" {
				equal(w, "redeem, cancel, order, payment", got, []string{"", "ALREADY_REDEEMED", "REDEEMED", "APPLIED"})
			} else {
				equal(w, "redeem, cancel, order, payment", got, []string{"WRONG_STATUS", "", "CANCELLED", "REFUND_DUE"})
			}
			return true
		})
	})
}

func TestLateRepeatsCannotUndoOrRedoARedemption(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		buyer := w.newBuyer()
		o := buyer.win(w.newVoucher(1, free))
		w.ok(w.cashier.redeem(o.Code, "first"))
		equal(w, "code of a redeemed order", buyer.order(o.ID).Code, "")
		events := w.support.order(o.ID).Events
		equal(w, "undoing a purchase", w.support.undo(events[0].ID).refusal(), "NOT_FOUND")

		for i := range 2 {
			equal(w, "status", w.ok(w.support.via(i).undo(events[1].ID)).Order.Status, "PAID")
		}
		equal(w, "code", buyer.order(o.ID).Code, o.Code)
		equal(w, "a repeat of what was undone", w.cashier.redeem(o.Code, "first").refusal(), "WRONG_STATUS")

		w.ok(w.cashier.redeem(o.Code, "second"))
		equal(w, "status after a late undo", w.ok(w.support.undo(events[1].ID)).Order.Status, "REDEEMED")
		equal(w, "a repeat of what was undone", w.cashier.redeem(o.Code, "first").refusal(), "WRONG_STATUS")
		equal(w, "events", w.support.order(o.ID).kinds(), []string{"PURCHASED", "REDEEMED", "REDEMPTION_UNDONE", "REDEEMED"})
	})
}

func TestCodeIsReadAsPeopleTypeIt(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		o := w.newBuyer().win(w.newVoucher(1, free))
		for _, typed := range []string{
			strings.ToLower(o.Code), strings.ReplaceAll(o.Code, "-", ""), " " + strings.ReplaceAll(o.Code, "-", " ") + "\n",
			strings.NewReplacer("0", "o", "1", "I", "-", "–").Replace(o.Code),
		} {
			equal(w, "redeemable as "+typed, w.cashier.check(typed).Redeemable, true)
			equal(w, "support's search", orderIDs(list[order](w.support, ordersQuery, object{"code": typed})), []string{o.ID})
		}
	})
}

func TestCashierSeesOnlyTheirOwnShopsCodes(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		codes := map[string]string{
			"north": w.newBuyer().win(w.newVoucher(1, free, object{"shopId": "north"})).Code,
			"":      w.newBuyer().win(w.newVoucher(1, free)).Code,
		}
		for owner, code := range codes {
			equal(w, "an admin's check", w.admin.check(code).Redeemable, true)
			for _, shop := range []string{"south", "North", "north", ""} {
				if till := w.cashierOf(shop); shop == owner {
					w.ok(till.redeem(code, "1"))
				} else {
					equal(w, "another shop's check", till.check(code), codeCheck{})
					equal(w, "another shop's redeem", till.redeem(code, "1"), till.redeem("0000-0000-0000", "1"))
				}
			}
		}
	})
}

func TestCodeStopsWorkingAtTheEndOfItsValidity(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		o := w.newBuyer().win(w.newVoucher(1, free))
		w.outliveValidity(o.ID)
		refused := w.cashier.redeem(o.Code, "1")
		equal(w, "refusal", refused.refusal(), "PAST_VALIDITY")
		equal(w, "check", []any{refused.Check.OrderStatus, refused.Check.Redeemable}, []any{"PAID", false})
		eventually(w, "a check says so too", func() bool { return !w.cashier.check(o.Code).Redeemable })
	})
}

func TestCodeReachesOnlyItsBuyer(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		hook := w.newReceiver()
		w.launch(hook.flags()...)
		v := w.newVoucher(5)
		o, reference := w.paidOrder(v)
		var bits string
		must(w, w.db().QueryRow(`SELECT code_bits FROM orders`).Scan(&bits))

		const everything = `{ id code payments { order { code } } events { id actor reason order { code } } }`
		var seen strings.Builder
		see := func(c client, query string) { seen.WriteString(c.send(query, nil).body) }
		for _, c := range []client{w.admin, w.support, w.payments, w.cashier, w.newBuyer()} {
			see(c, `{ order(id: "`+o.ID+`") `+everything+` }`)
			see(c, `{ orders(code: "`+o.Code+`") { nodes `+everything+` } }`)
			see(c, `{ payments { nodes { order `+everything+` } } }`)
			see(c, `{ orderEvents { nodes { order `+everything+` } } }`)
			see(c, `mutation { confirmPayment(orderId: "`+o.ID+`", reference: "`+reference+`", amount: {amount: 1999, currency: "USD"}) {
				payment { order `+everything+` } } }`)
		}
		contains(w, seen.String(), o.ID)

		mend := w.refuseInserts("events", "true")
		equal(w, "a failed redemption", w.cashier.send(`mutation { redeemCode(code: "`+o.Code+`", requestId: "1") { check { redeemable } } }`, nil).code(), "INTERNAL")
		mend()
		w.ok(w.cashier.redeem(o.Code, "1"))
		hook.waitFor(3)

		export, _, _ := w.run("export")
		audit, _, _ := w.run("audit")
		for _, text := range []string{seen.String(), w.logs.String(), hook.bodies(), export, audit} {
			lacks(w, text, o.Code, strings.ReplaceAll(o.Code, "-", ""), bits)
		}
	})
}

func TestTillSeesTheFaceValueThatWasBought(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.newVoucher(1, object{"faceValue": object{"amount": 2000, "currency": "USD"}})
		o, _ := w.paidOrder(v)
		w.ok(w.admin.update(v, object{"faceValue": object{"amount": 5000, "currency": "USD"}}))
		answer := w.cashier.send(`query($code: String!) { checkCode(code: $code) { faceValue { amount } } }`, object{"code": o.Code})
		contains(w, answer.body, `"amount":2000`)
	})
}
