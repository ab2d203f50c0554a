package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/ent/predicate"
	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// A change asks for a rule to be applied to an order. Like purchases, changes
// are batched by voucher and made under the voucher's row. That one lock covers
// all of its orders, so there is no lock order to get wrong and no deadlock.
type change struct {
	// order is from before the lock, so only its fixed fields can be trusted.
	order     *ent.Order
	actor     *string
	reference string
	rule      rule
}

// changed is how things stand once a change's batch has committed.
type changed struct {
	facts
	refusal error
}

type changeCall = batch.Call[change, changed]

// locate finds the order that a change is for, and so its voucher's queue. It
// returns nil if there is none that the caller may know of.
func (s *Service) locate(ctx context.Context, caller access.Caller, which predicate.Order) (found *ent.Order, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, db *database.Session) error {
		found, err = db.Order.Query().Where(which, visibleTo(caller)).Select(order.FieldVoucherID, order.FieldUserID).Only(ctx)
		return ent.MaskNotFound(err)
	})
	return found, err
}

// change waits for the voucher's next batch. A refusal comes with the order.
func (s *Service) change(ctx context.Context, caller access.Caller, c change) (*Order, facts, error) {
	c.actor = &caller.ID
	result, err := s.changes.Do(ctx, c.order.VoucherID, c)
	if err != nil {
		return nil, facts{}, err
	}
	return viewOrder(s.db, caller, result.order, voucherAt(result.voucher, result.now)), result.facts, result.refusal
}

func (s *Service) applyChanges(voucherID string, calls []*changeCall) (err error) {
	if calls = batch.Wanted(calls); len(calls) == 0 {
		return nil
	}
	ctx, done := s.metrics.changeBatches.begin(voucherID)
	defer func() { done(len(calls), err) }()

	var l *ledger
	// Only money can revive an order, so only then do the buyer's others matter.
	withMoney := slices.DeleteFunc(slices.Clone(calls), func(call *changeCall) bool { return call.Request.reference == "" })
	payers := pluck(withMoney, func(call *changeCall) string { return call.Request.order.UserID })
	references := pluck(withMoney, func(call *changeCall) string { return call.Request.reference })
	question := database.Question{VoucherID: voucherID, Buyers: payers}
	err = s.db.WriteSale(ctx, question, func(ctx context.Context, tx *database.Session, standing database.Standing) (err error) {
		if l, err = openLedger(ctx, tx, standing, calls, references); err != nil {
			return err
		}
		before := stockOf(l.voucher)
		for _, call := range calls {
			f := l.facts(call.Request)
			steps, refusal := call.Request.rule(f)
			for _, step := range steps {
				if err := l.take(f.order, step, call.Request.actor); err != nil {
					return err
				}
			}
			call.Result = changed{facts: l.facts(call.Request), refusal: refusal}
		}
		return saveLedger(ctx, tx, l, before)
	})
	if err != nil {
		// The callers are told only that the database is unavailable, not why.
		if errors.Is(err, database.ErrUnavailable) {
			s.log.ErrorContext(ctx, "cannot change orders", "voucher", voucherID, "error", err)
		}
		return err
	}
	for _, e := range l.events {
		s.metrics.events.WithLabelValues(string(e.Kind)).Inc()
	}
	return nil
}

// openLedger reads the rest of what the changes' rules will need.
func openLedger(ctx context.Context, tx *database.Session, standing database.Standing, calls []*changeCall, references []string) (*ledger, error) {
	ids := pluck(calls, func(call *changeCall) uuid.UUID { return call.Request.order.ID })
	orders, err := tx.Order.Query().Where(order.IDIn(ids...)).
		WithPayments().WithEvents(inOrder).All(ctx)
	if err != nil {
		return nil, err
	}
	if standing.Voucher == nil || len(orders) != len(ids) {
		return nil, fmt.Errorf("voucher %q or one of its orders has vanished", calls[0].Request.order.VoucherID)
	}
	l := &ledger{now: standing.Now, voucher: standing.Voucher, orders: indexBy(orders, orderID)}

	// Each row has one value in the ledger, so that a change to it shows in every map.
	others := slices.DeleteFunc(standing.Orders, func(o *ent.Order) bool { return l.orders[o.ID] != nil })
	l.byBuyer = groupBy(append(others, orders...), func(o *ent.Order) string { return o.UserID })
	return l, l.readReferences(ctx, tx, references)
}

func inOrder(events *ent.EventQuery) { events.Order(event.ByNumber()) }

func (l *ledger) readReferences(ctx context.Context, tx *database.Session, references []string) error {
	if len(references) == 0 {
		return nil
	}
	payments, err := tx.Payment.Query().Where(payment.ReferenceIn(references...)).All(ctx)
	for _, o := range l.orders {
		payments = append(payments, o.Edges.Payments...)
	}
	l.byReference = indexBy(payments, func(p *ent.Payment) string { return p.Reference })
	return err
}

func saveLedger(ctx context.Context, tx *database.Session, l *ledger, before stock) error {
	if len(l.events) == 0 {
		return nil
	}
	if err := saveStock(ctx, tx, moveOf(l.voucher, before)); err != nil {
		return err
	}
	// Slots are freed before they are taken again.
	isLive := groupBy(distinct(l.movedOrders), func(o *ent.Order) bool { return live(o.Status) })
	if err := tx.SaveOrders(ctx, append(isLive[false], isLive[true]...)); err != nil {
		return err
	}
	if err := tx.SavePayments(ctx, distinct(l.movedPayments)); err != nil {
		return err
	}
	if err := tx.InsertEvents(ctx, l.events); err != nil {
		return err
	}
	return tx.InsertFeedEntry(ctx, newFeedEntry(l.voucher, false, packIDs(l.events, eventID), l.now))
}
