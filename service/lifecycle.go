package service

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/service/access"
)

// This file is the state machine of an order. A rule looks at the facts and
// returns the steps to take; each step is an event, and the tables below say
// what an event does. The audit replays stored events through the same tables.

var (
	orderStatuses   = []order.Status{order.StatusAwaitingPayment, order.StatusPaid, order.StatusRedeemed, order.StatusCancelled, order.StatusExpired}
	paymentStatuses = []payment.Status{payment.StatusApplied, payment.StatusRefundDue, payment.StatusRefunded}
)

// A move is what an event does to a status, and the statuses that allow it.
type move[Status comparable] struct {
	from []Status
	to   Status
}

var orderMoves = map[event.Kind]move[order.Status]{
	event.KindPaid:             {[]order.Status{order.StatusAwaitingPayment, order.StatusExpired}, order.StatusPaid},
	event.KindCancelled:        {[]order.Status{order.StatusAwaitingPayment, order.StatusPaid}, order.StatusCancelled},
	event.KindExpired:          {[]order.Status{order.StatusAwaitingPayment}, order.StatusExpired},
	event.KindRedeemed:         {[]order.Status{order.StatusPaid}, order.StatusRedeemed},
	event.KindRedemptionUndone: {[]order.Status{order.StatusRedeemed}, order.StatusPaid},
}

// unrecorded is the status of a payment before its first event.
const unrecorded payment.Status = ""

var paymentMoves = map[event.Kind]move[payment.Status]{
	event.KindPaid:      {[]payment.Status{unrecorded}, payment.StatusApplied},
	event.KindRefundDue: {[]payment.Status{unrecorded, payment.StatusApplied}, payment.StatusRefundDue},
	event.KindRefunded:  {[]payment.Status{payment.StatusRefundDue}, payment.StatusRefunded},
}

// after returns the status that follows an event, and whether the event is
// allowed. An event that is not in the table leaves the status alone.
func after[Status comparable](moves map[event.Kind]move[Status], status Status, kind event.Kind) (Status, bool) {
	m, moving := moves[kind]
	if !moving {
		return status, true
	}
	return m.to, slices.Contains(m.from, status)
}

func firstStatus(price int64) order.Status {
	if price == 0 {
		return order.StatusPaid
	}
	return order.StatusAwaitingPayment
}

// live orders hold a unit and count toward their buyer's limit.
func live(status order.Status) bool {
	return status != order.StatusCancelled && status != order.StatusExpired
}

// countStock adds n orders of a status to a voucher's counts.
func countStock(v *ent.Voucher, status order.Status, n int) {
	if live(status) {
		v.Stock -= n
	}
	if status == order.StatusAwaitingPayment {
		v.HeldStock += n
	}
}

// facts are all that a rule may know.
type facts struct {
	now     time.Time
	voucher *ent.Voucher
	// order has its payments and events as edges.
	order *ent.Order
	// own are the buyer's orders for the voucher, if order could be revived.
	own []*ent.Order
	// referenced is the payment, of any order, with the reference in the request.
	referenced *ent.Payment
}

// A step is an event that is yet to be recorded.
type step struct {
	kind              event.Kind
	payment           *ent.Payment
	reason, requestID *string
}

// A rule returns no steps for a repeat, and an *Error for a refusal.
type rule func(facts) ([]step, error)

func pay(reference string, amount Money) rule {
	return func(f facts) ([]step, error) {
		if known := f.referenced; known != nil {
			if known.OrderID != f.order.ID || paid(known) != amount {
				return nil, refuse(CodeConflict, "reference", "This reference was already reported with another order or amount.")
			}
			return nil, nil
		}
		received := &ent.Payment{Reference: reference, PaidAmount: amount.Amount, PaidCurrency: amount.Currency}
		revivable := f.order.Status == order.StatusExpired && f.voucher.Stock > 0 &&
			!atLimit(f.voucher, f.own) && !reached(f.order.RedeemableUntil, f.now)
		if amount == price(f.order) && (f.order.Status == order.StatusAwaitingPayment || revivable) {
			return []step{{kind: event.KindPaid, payment: received}}, nil
		}
		return []step{{kind: event.KindRefundDue, payment: received}}, nil
	}
}

func price(o *ent.Order) Money { return Money{Amount: o.PriceAmount, Currency: o.PriceCurrency} }

func refund(f facts) ([]step, error) {
	switch f.referenced.Status {
	case payment.StatusRefundDue:
		return []step{{kind: event.KindRefunded, payment: f.referenced}}, nil
	case payment.StatusRefunded:
		return nil, nil
	default:
		return nil, refuse(CodeWrongStatus, "reference", "This payment is applied to its order, so no refund is due. Cancel the order first.")
	}
}

func cancel(caller access.Caller, reason *string) rule {
	return func(f facts) ([]step, error) {
		switch o := f.order; {
		case !live(o.Status):
			return nil, nil
		case o.Status == order.StatusRedeemed:
			return nil, refuse(CodeAlreadyRedeemed, "", "This order has been redeemed, so it cannot be cancelled.")
		case o.Status == order.StatusPaid && o.PriceAmount > 0 && !caller.Has(access.Support):
			return nil, refuse(CodeWrongStatus, "", "This order has been paid for, so only support can cancel it.")
		}
		steps := []step{{kind: event.KindCancelled, reason: reason}}
		for _, p := range f.order.Edges.Payments {
			if p.Status == payment.StatusApplied {
				steps = append(steps, step{kind: event.KindRefundDue, payment: p})
			}
		}
		return steps, nil
	}
}

func expire(f facts) ([]step, error) {
	if f.order.Status != order.StatusAwaitingPayment || !reached(f.order.PayBy, f.now) {
		return nil, nil
	}
	return []step{{kind: event.KindExpired}}, nil
}

// redeem takes a request id to be the cashier's own, since two tills may well
// number their requests alike.
func redeem(cashier, requestID string) rule {
	return func(f facts) ([]step, error) {
		current := redemption(f.order)
		for _, e := range f.order.Edges.Events {
			if e.Kind != event.KindRedeemed || *e.Actor != cashier || *e.RequestID != requestID {
				continue
			}
			if e != current {
				return nil, refuse(CodeWrongStatus, "requestId", "The redemption with this requestId was undone. Use a new one to redeem the code again.")
			}
			return nil, nil
		}
		switch {
		case current != nil:
			return nil, refuse(CodeAlreadyRedeemed, "code", "This code was already redeemed at %s by %s.", current.At.UTC().Format(time.RFC3339), *current.Actor)
		case f.order.Status != order.StatusPaid:
			return nil, refuse(CodeWrongStatus, "code", "This code cannot be redeemed, because its order is %s.", f.order.Status)
		case !redeemable(f.order, f.now):
			return nil, refuse(CodePastValidity, "code", "This code was valid until %s.", f.order.RedeemableUntil.UTC().Format(time.RFC3339))
		}
		return []step{{kind: event.KindRedeemed, requestID: &requestID}}, nil
	}
}

func redeemable(o *ent.Order, now time.Time) bool {
	return o.Status == order.StatusPaid && !reached(o.RedeemableUntil, now)
}

// undoRedemption takes the id of one of the order's REDEEMED events.
func undoRedemption(id uuid.UUID, reason *string) rule {
	return func(f facts) ([]step, error) {
		if current := redemption(f.order); current == nil || current.ID != id {
			return nil, nil
		}
		return []step{{kind: event.KindRedemptionUndone, reason: reason}}, nil
	}
}

// redemption returns the REDEEMED event that is in force, if one is.
func redemption(o *ent.Order) *ent.Event {
	for _, e := range slices.Backward(o.Edges.Events) {
		if e.Kind == event.KindRedeemed && o.Status == order.StatusRedeemed {
			return e
		}
	}
	return nil
}
