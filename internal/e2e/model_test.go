package e2e

import (
	"fmt"
	"slices"
)

// The model is the schema's descriptions in the plainest Go. It shares no code
// with the service. Each operation returns the answer that the service owes.

type modelVoucher struct {
	id                        string
	total, limit              int
	price                     int64
	paused, ended, pastItsUse bool
}

type modelOrder struct {
	id, code, user, requestID, status string
	voucher                           *modelVoucher
	price                             int64
	pastItsUse                        bool
	// redemptions are the request ids, of which only the last can be in force.
	redemptions []string
}

type modelPayment struct {
	order  *modelOrder
	amount int64
	status string
}

type model struct {
	orders   []*modelOrder
	payments map[string]*modelPayment
	// events are the kind of each, and the number of its order.
	events []string
}

func (m *model) record(kind string, o *modelOrder) {
	m.events = append(m.events, fmt.Sprint(kind, " ", slices.Index(m.orders, o)))
}

// live lists a voucher's live orders: one user's, or everyone's.
func (m *model) live(v *modelVoucher, user string) (orders []*modelOrder) {
	for _, o := range m.orders {
		if o.voucher == v && (user == "" || o.user == user) && o.status != "CANCELLED" && o.status != "EXPIRED" {
			orders = append(orders, o)
		}
	}
	return orders
}

func (m *model) stock(v *modelVoucher) int { return v.total - len(m.live(v, "")) }

func (m *model) purchase(v *modelVoucher, user, requestID string) (string, *modelOrder) {
	for _, o := range m.orders {
		if requestID != "" && o.voucher == v && o.user == user && o.requestID == requestID {
			return "ALREADY_PURCHASED", o
		}
	}
	switch held := m.live(v, user); {
	case len(held) > 0 && (requestID == "" || v.limit == 1):
		return "ALREADY_PURCHASED", held[len(held)-1]
	case len(held) >= v.limit:
		return "LIMIT_REACHED", nil
	case v.ended || v.pastItsUse:
		return "ENDED", nil
	case v.paused:
		return "PAUSED", nil
	case m.stock(v) == 0:
		return "SOLD_OUT", nil
	}
	o := &modelOrder{user: user, requestID: requestID, status: "AWAITING_PAYMENT", voucher: v, price: v.price}
	if v.price == 0 {
		o.status = "PAID"
	}
	m.orders = append(m.orders, o)
	m.record("PURCHASED", o)
	return "PURCHASED", o
}

func (m *model) setTotal(v *modelVoucher, total int) string {
	if total < len(m.live(v, "")) {
		return "INVALID"
	}
	v.total = total
	return "done"
}

func (m *model) pay(o *modelOrder, reference string, amount int64) string {
	if known := m.payments[reference]; known != nil {
		if known.order != o || known.amount != amount {
			return "CONFLICT"
		}
		return known.status
	}
	room := m.stock(o.voucher) > 0 && len(m.live(o.voucher, o.user)) < o.voucher.limit && !o.pastItsUse
	p := &modelPayment{order: o, amount: amount, status: "REFUND_DUE"}
	m.payments[reference] = p
	if amount == o.price && (o.status == "AWAITING_PAYMENT" || o.status == "EXPIRED" && room) {
		o.status, p.status = "PAID", "APPLIED"
		m.record("PAID", o)
	} else {
		m.record("REFUND_DUE", o)
	}
	return p.status
}

func (m *model) refund(reference string) string {
	switch p := m.payments[reference]; {
	case p == nil:
		return "NOT_FOUND"
	case p.status == "APPLIED":
		return "WRONG_STATUS"
	case p.status == "REFUND_DUE":
		p.status = "REFUNDED"
		m.record("REFUNDED", p.order)
	}
	return "REFUNDED"
}

func (m *model) cancel(o *modelOrder, bySupport bool) string {
	switch {
	case o.status == "CANCELLED" || o.status == "EXPIRED":
		return o.status
	case o.status == "REDEEMED":
		return "ALREADY_REDEEMED"
	case o.status == "PAID" && o.price > 0 && !bySupport:
		return "WRONG_STATUS"
	}
	o.status = "CANCELLED"
	m.record("CANCELLED", o)
	for _, p := range m.payments {
		if p.order == o && p.status == "APPLIED" {
			p.status = "REFUND_DUE"
			m.record("REFUND_DUE", o)
		}
	}
	return o.status
}

func (m *model) expire(o *modelOrder) string {
	if o.status == "AWAITING_PAYMENT" {
		o.status = "EXPIRED"
		m.record("EXPIRED", o)
	}
	return o.status
}

func (m *model) redeem(o *modelOrder, requestID string) string {
	switch earlier := slices.Index(o.redemptions, requestID); {
	case o.status == "REDEEMED" && earlier == len(o.redemptions)-1:
		return "REDEEMED"
	case earlier >= 0:
		return "WRONG_STATUS"
	case o.status == "REDEEMED":
		return "ALREADY_REDEEMED"
	case o.status != "PAID":
		return "WRONG_STATUS"
	case o.pastItsUse:
		return "PAST_VALIDITY"
	}
	o.status, o.redemptions = "REDEEMED", append(o.redemptions, requestID)
	m.record("REDEEMED", o)
	return o.status
}

// undo takes the number of one of the order's redemptions.
func (m *model) undo(o *modelOrder, redemption int) string {
	if o.status == "REDEEMED" && redemption == len(o.redemptions)-1 {
		o.status = "PAID"
		m.record("REDEMPTION_UNDONE", o)
	}
	return o.status
}
