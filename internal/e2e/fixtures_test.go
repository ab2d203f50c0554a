package e2e

import (
	"maps"
	"time"

	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// free is the input of a voucher whose orders are PAID at once.
var free = object{"price": nil}

// newVoucher puts a voucher on sale at the usual price, with any other input.
func (w *world) newVoucher(stock int, inputs ...object) string {
	w.Helper()
	input := object{"id": w.name("voucher"), "title": "Lunch", "totalStock": stock, "price": price}
	for _, more := range inputs {
		maps.Copy(input, more)
	}
	return w.ok(w.admin.create(input)).Voucher.ID
}

// ok fails the test if a mutation was refused.
func (w *world) ok(p payload) payload {
	w.Helper()
	equal(w, "userErrors", p.UserErrors, nil)
	return p
}

// paidOrder returns a new buyer's order as the buyer sees it, and its payment's reference.
func (w *world) paidOrder(voucherID string) (o order, reference string) {
	w.Helper()
	buyer, reference := w.newBuyer(), w.name("payment")
	o = buyer.win(voucherID)
	w.ok(w.payments.pay(o.ID, reference, price))
	return buyer.order(o.ID).order, reference
}

// sell makes orders for n new buyers, without the cost of HTTP.
func (w *world) sell(voucherID string, n int) (orderIDs []string) {
	w.Helper()
	return spread(w, n, 128, func(int) string {
		buyer := access.Caller{ID: w.name("buyer")}
		var result service.Purchase
		eventually(w, "a purchase is decided", func() bool {
			var err error
			result, err = w.replicas[0].Service.Purchase(w.Context(), buyer, voucherID, nil)
			must(w, err)
			return result.RetryAfter == 0
		})
		if result.Order == nil {
			w.Fatalf("a purchase was %s", result.Outcome)
		}
		return result.Order.ID.String()
	})
}

// wantStock checks the units left, and that the live orders account for the rest.
func (w *world) wantStock(voucherID string, left int) {
	w.Helper()
	v := w.admin.voucher(voucherID)
	equal(w, "units left", v.Stock, left)
	equal(w, "live orders", w.count(`orders WHERE voucher_id = $1 AND status NOT IN ('CANCELLED', 'EXPIRED')`, voucherID), v.TotalStock-left)
}

// expire ends an order's payment window, and waits for a replica to notice.
func (w *world) expire(orderID string) {
	w.Helper()
	w.makeOverdue("id", orderID)
	eventually(w, "the order expires", func() bool { return w.admin.order(orderID).Status == "EXPIRED" })
}

// outliveValidity leaves an order as it will be once its redeemableUntil has passed.
func (w *world) outliveValidity(orderID string) {
	w.Helper()
	w.exec(`UPDATE orders SET redeemable_until = created_at WHERE id = $1`, orderID)
}

func (w *world) now() time.Time {
	w.Helper()
	return ask[time.Time](w.anonymous(), `{ now }`, nil)
}

func (w *world) waitUntil(instant time.Time) {
	w.Helper()
	time.Sleep(instant.Sub(w.now()))
	eventually(w, "the server's clock has passed "+instant.String(), func() bool { return w.now().After(instant) })
}
