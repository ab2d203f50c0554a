package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/voucherd/voucherd/service/access"
)

func TestBuyersAreHeldToTheirRateAndStaffAreNot(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		// The burst is rounded up to one request, and the next is allowed in 1,000 s.
		w.launch("--user-rate=0.001")
		v, buyer := w.newVoucher(5), w.newBuyer()
		buyer.buyOnce(v, "")
		w.wantRetry(buyer.buyOnce(v, ""), "RATE_LIMITED")
		if r := buyer.send(myOrdersQuery, nil); r.code() != "RATE_LIMITED" || r.status != http.StatusTooManyRequests || r.Errors[0].Extensions.RetryAfterMs < 1 {
			w.Errorf("a query got status %d and %s", r.status, r.body)
		}

		for _, c := range []client{w.admin, w.support, w.payments, w.cashier, w.anonymous(), w.newBuyer(), w.newBuyer()} {
			equal(w, "voucher", c.voucher(v).ID, v)
		}
		for _, c := range []client{w.admin, w.support, w.payments, w.cashier, w.anonymous()} {
			equal(w, "voucher, asked for again", c.voucher(v).ID, v)
		}
	})
}

func TestFailedCodeLookUpsAreLimitedAndGoodOnesAreNot(t *testing.T) {
	shared(t, onePostgres, func(w *world) {
		code := w.newBuyer().win(w.newVoucher(1, free)).Code
		equal(w, "good look-ups", tally(together(w, 50, func(int) bool { return w.cashier.check(code).Redeemable })), map[bool]int{true: 50})

		for _, guess := range []string{`query { checkCode(code: "ZZZZ-ZZZZ-ZZZZ") { redeemable } }`,
			`query { orders(code: "ZZZZ-ZZZZ-ZZZZ") { nodes { id } } }`,
			`mutation { redeemCode(code: "ZZZZ-ZZZZ-ZZZZ", requestId: "1") { check { redeemable } } }`,
		} {
			guesser := w.staff("guesser", access.Cashier|access.Support)
			codes := tally(together(w, 60, func(int) string { return guesser.send(guess, nil).code() }))
			if codes[""] < 20 || codes["RATE_LIMITED"] == 0 || len(codes) != 2 {
				w.Errorf("%s: got %v, want the first 20 answered and then RATE_LIMITED", guess, codes)
			}
		}

		aliases := "{"
		for i := range 30 {
			aliases += " a" + strconv.Itoa(i) + `: checkCode(code: "ZZZZ-ZZZZ-ZZZZ") { redeemable }`
		}
		equal(w, "guesses in one request", w.cashierOf("").send(aliases+"}", nil).code(), "RATE_LIMITED")
		equal(w, "another cashier's look-up", w.cashier.check(code).Redeemable, true)
	})
}
