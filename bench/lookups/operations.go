package main

import (
	"fmt"

	"github.com/voucherd/voucherd/bench/internal/rig"
	"github.com/voucherd/voucherd/service/access"
)

type operation struct {
	name string
	run  func(s *subject, i int) error
}

const (
	orderPage = `{ nodes { id status userId price { amount } voucher { title } } }`
	timeline  = `id status voucher { title } payments { reference status } events { kind at actor }`
	refusals  = `{ userErrors { message } }`
)

func as(caller func(i int) access.Caller, name string, query func(s *subject, i int) string) operation {
	return operation{name, func(s *subject, i int) error {
		_, err := s.Call(caller(i), query(s, i))
		return err
	}}
}

func admin(name string, query func(s *subject, i int) string) operation {
	return as(func(int) access.Caller { return rig.Admin }, name, query)
}

// support is not admin, for whom rehearsals need no hiding.
func search(name string, filter func(s *subject, i int) string) operation {
	support := func(int) access.Caller { return access.Caller{ID: "bench-support", Roles: access.Support} }
	return as(support, "orders "+name, func(s *subject, i int) string { return "{ orders(" + filter(s, i) + ") " + orderPage + " }" })
}

func fixed(text string) func(*subject, int) string { return func(*subject, int) string { return text } }

func numbered(format string) func(*subject, int) string {
	return func(_ *subject, i int) string { return fmt.Sprintf(format, i) }
}

// The order matters: later operations use what earlier ones made.
var operations = []operation{
	as(func(int) access.Caller { return access.Caller{} }, "now, voucher and vouchers, public",
		fixed(`{ now voucher(id: "past-1") { stock heldStock } vouchers { nodes { id status } } }`)),
	admin("voucher, admin", fixed(`{ voucher(id: "past-1") { stock heldStock } }`)),
	admin("vouchers, admin", fixed(`{ vouchers(status: SOLD_OUT) { nodes { id status } } }`)),
	admin("createVoucher", numbered(`mutation { createVoucher(input: {id: "v%d", title: "T", totalStock: 1}) `+refusals+` }`)),
	admin("updateVoucher", numbered(`mutation { updateVoucher(id: "past-1", input: {title: "T%d"}) `+refusals+` }`)),
	admin("setVoucherTotalStock", numbered(`mutation { setVoucherTotalStock(id: "new", totalStock: 100%d) `+refusals+` }`)),
	as(buyer, "purchaseVoucher", fixed(`mutation { purchaseVoucher(voucherId: "new") { outcome order { id } } }`)),
	as(buyer, "purchaseVoucher, a winner after sell-out", fixed(`mutation { purchaseVoucher(voucherId: "past-0") { outcome order { id } } }`)),
	as(buyer, "myOrders", fixed(`{ myOrders `+orderPage+` }`)),
	as(buyer, "myOrders of a voucher", fixed(`{ myOrders(voucherId: "new") `+orderPage+` }`)),
	admin("confirmPayment", func(s *subject, i int) string {
		return fmt.Sprintf(`mutation { confirmPayment(orderId: %q, reference: "p%d", amount: {amount: 990, currency: "USD"}) %s }`, s.unpaid[i], i, refusals)
	}),
	admin("cancelOrder", func(s *subject, i int) string {
		return fmt.Sprintf(`mutation { cancelOrder(id: %q) %s }`, s.unpaid[i], refusals)
	}),
	admin("payments due for refund", fixed(`{ payments(status: REFUND_DUE) { nodes { reference order { id } } } }`)),
	admin("confirmRefund", numbered(`mutation { confirmRefund(reference: "p%d") `+refusals+` }`)),
	admin("order with its timeline", func(s *subject, i int) string { return fmt.Sprintf(`{ order(id: %q) { %s } }`, s.unpaid[i], timeline) }),
	admin("checkCode", func(s *subject, i int) string {
		return fmt.Sprintf(`{ checkCode(code: %q) { redeemable } }`, s.codes[i])
	}),
	admin("redeemCode", func(s *subject, i int) string {
		return fmt.Sprintf(`mutation { redeemCode(code: %q, requestId: "r") %s }`, s.codes[i], refusals)
	}),
	{"orders by code, with events", func(s *subject, i int) (err error) {
		s.redemptions[i], err = s.ask(rig.Admin, `kind":"REDEEMED","id`, `{ orders(code: %q) { nodes { events { kind id } } } }`, s.codes[i])
		return err
	}},
	admin("undoRedemption", func(s *subject, i int) string {
		return fmt.Sprintf(`mutation { undoRedemption(eventId: %q, reason: "R") %s }`, s.redemptions[i], refusals)
	}),
	search("with no filter", fixed("first: 20")),
	search("deep in the list", func(s *subject, _ int) string { return fmt.Sprintf("after: %q", s.oldCursor) }),
	search("by user", func(_ *subject, i int) string { return fmt.Sprintf("userId: %q", rig.BuyerID(i)) }),
	search("by user and status", func(_ *subject, i int) string { return fmt.Sprintf("userId: %q, status: PAID", rig.BuyerID(i)) }),
	search("by an old voucher", fixed(`voucherId: "past-0"`)),
	search("by an old voucher and status", fixed(`voucherId: "past-1", status: AWAITING_PAYMENT`)),
	search("by a status that the voucher lacks", fixed(`voucherId: "past-9", status: PAID`)),
	search("by a rare status", fixed("status: CANCELLED")),
	search("by payment reference", numbered(`paymentReference: "p%d"`)),
	admin("orders, 100 with timelines", fixed(`{ orders(first: 100) { nodes { `+timeline+` } } }`)),
	{"orderEvents, 100 a page", func(s *subject, _ int) (err error) {
		s.feed, err = s.ask(rig.Admin, "endCursor", `{ orderEvents(after: %q) { nodes { id kind order { id userId } } pageInfo { endCursor } } }`, s.feed)
		return err
	}},
}
