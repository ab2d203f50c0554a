package service

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// An eventRef names one of a feed entry's events.
type eventRef struct {
	entry *ent.FeedEntry
	index int
	id    uuid.UUID
}

func refsOf(entry *ent.FeedEntry) []eventRef {
	ids := unpackIDs(entry.EventIds)
	refs := make([]eventRef, len(ids))
	for i, id := range ids {
		refs[i] = eventRef{entry: entry, index: i, id: id}
	}
	return refs
}

func (r eventRef) position() feedPosition {
	return feedPosition{round: r.entry.Round, entry: r.entry.ID, read: r.index + 1}
}

// loadEvents reads events with their orders and payments in a fixed number of queries.
func (s *Service) loadEvents(ctx context.Context, db *database.Session, viewer access.Caller, refs []eventRef) ([]*Event, error) {
	if len(refs) == 0 {
		return nil, nil
	}
	var orderIDs, eventIDs []uuid.UUID
	for _, ref := range refs {
		if ref.entry.Purchases {
			orderIDs = append(orderIDs, ref.id)
		} else {
			eventIDs = append(eventIDs, ref.id)
		}
	}
	stored, payments, err := eventsWithPayments(ctx, db, eventIDs)
	if err != nil {
		return nil, err
	}
	orders, err := s.ordersByID(ctx, db, viewer, append(orderIDs, pluck(stored, orderOfEvent)...))
	if err != nil {
		return nil, err
	}

	rows := indexBy(stored, eventID)
	events := make([]*Event, len(refs))
	for i, ref := range refs {
		row := rows[ref.id]
		if o := orders[ref.id]; o != nil {
			row = purchaseEvent(o.Order)
		}
		if row == nil || orders[row.OrderID] == nil {
			return nil, fmt.Errorf("event %s is in the feed but not stored: run `voucherd audit`", ref.id)
		}
		events[i] = orders[row.OrderID].event(row, payments)
		events[i].VoucherTitle = ref.entry.VoucherTitle
	}
	return events, nil
}

func eventsWithPayments(ctx context.Context, db *database.Session, ids []uuid.UUID) ([]*ent.Event, map[uuid.UUID]*ent.Payment, error) {
	if len(ids) == 0 {
		return nil, nil, nil
	}
	events, err := db.Event.Query().Where(event.IDIn(ids...)).All(ctx)
	if err != nil {
		return nil, nil, err
	}
	var paymentIDs []uuid.UUID
	for _, e := range events {
		if e.PaymentID != nil {
			paymentIDs = append(paymentIDs, *e.PaymentID)
		}
	}
	payments, err := db.Payment.Query().Where(payment.IDIn(paymentIDs...)).All(ctx)
	return events, indexBy(payments, paymentID), err
}
