package service

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
)

// A ledger is a voucher and some of its orders in memory, where a batch of
// changes is worked out before any of it is written.
type ledger struct {
	moment
	voucher     *ent.Voucher
	orders      map[uuid.UUID]*ent.Order
	byBuyer     map[string][]*ent.Order
	byReference map[string]*ent.Payment

	// What is to be written. Orders and payments may repeat.
	movedOrders   []*ent.Order
	movedPayments []*ent.Payment
	events        []*ent.Event
}

func (l *ledger) facts(c change) facts {
	o := l.orders[c.order.ID]
	return facts{now: l.now, voucher: l.voucher, order: o, own: l.byBuyer[o.UserID], referenced: l.byReference[c.reference]}
}

// take carries out a step. It fails only if a rule broke the state machine.
func (l *ledger) take(o *ent.Order, s step, actor *string) error {
	status, allowed := after(orderMoves, o.Status, s.kind)
	if !allowed {
		return fmt.Errorf("order %s is %s and cannot be %s", o.ID, o.Status, s.kind)
	}
	e := &ent.Event{
		ID: l.newID(), OrderID: o.ID, Number: len(o.Edges.Events) + 1, Kind: s.kind,
		Actor: actor, Reason: s.reason, RequestID: s.requestID, At: l.now,
	}
	if p := s.payment; p != nil {
		if p.Status == unrecorded {
			p.ID, p.OrderID, p.ReceivedAt = l.newID(), o.ID, l.now
			o.Edges.Payments = append(o.Edges.Payments, p)
			l.byReference[p.Reference] = p
		}
		if p.Status, allowed = after(paymentMoves, p.Status, s.kind); !allowed {
			return fmt.Errorf("payment %s cannot be %s", p.ID, s.kind)
		}
		e.PaymentID = &p.ID
		l.movedPayments = append(l.movedPayments, p)
	}
	if status != o.Status {
		l.move(o, status)
	}
	o.Edges.Events = append(o.Edges.Events, e)
	l.events = append(l.events, e)
	return nil
}

func (l *ledger) move(o *ent.Order, status order.Status) {
	countStock(l.voucher, o.Status, -1)
	countStock(l.voucher, status, 1)
	o.Status, o.ExpiresAt = status, nil
	if !live(status) {
		o.Slot = nil
	} else if o.Slot == nil {
		o.Slot = new(lowestFreeSlot(l.byBuyer[o.UserID]))
	}
	if status == order.StatusPaid && o.CodeBits == nil {
		o.CodeBits = new(newCode())
	}
	l.movedOrders = append(l.movedOrders, o)
}
