package database

import (
	"context"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
)

// This file writes rows that were worked out in memory, many to a statement.

// SaveOrders writes the changeable fields of stored orders, in the order given.
// An upsert is the one portable statement that gives each row its own values.
func (s *Session) SaveOrders(ctx context.Context, orders []*ent.Order) error {
	if len(orders) == 0 {
		return nil
	}
	return s.createOrders(orders).OnConflictColumns(order.FieldID).Update(func(u *ent.OrderUpsert) {
		u.UpdateStatus().UpdateSlot().UpdateCodeBits().UpdateExpiresAt()
	}).Exec(ctx)
}

func (s *Session) createOrders(orders []*ent.Order) *ent.OrderCreateBulk {
	return s.Order.MapCreateBulk(orders, func(create *ent.OrderCreate, i int) {
		o := orders[i]
		create.SetID(o.ID).SetVoucherID(o.VoucherID).SetUserID(o.UserID).SetNillableRequestID(o.RequestID).
			SetStatus(o.Status).SetNillableSlot(o.Slot).SetNillableCodeBits(o.CodeBits).
			SetPriceAmount(o.PriceAmount).SetPriceCurrency(o.PriceCurrency).
			SetFaceAmount(o.FaceAmount).SetFaceCurrency(o.FaceCurrency).
			SetNillableRedeemableUntil(o.RedeemableUntil).
			SetNillablePayBy(o.PayBy).SetNillableExpiresAt(o.ExpiresAt).SetCreatedAt(o.CreatedAt)
	})
}

// InsertFeedEntry stores the list of a transaction's events.
func (s *Session) InsertFeedEntry(ctx context.Context, entry *ent.FeedEntry) error {
	return s.FeedEntry.Create().SetRound(entry.Round).SetVoucherID(entry.VoucherID).SetVoucherTitle(entry.VoucherTitle).
		SetPurchases(entry.Purchases).SetEventIds(entry.EventIds).SetAt(entry.At).Exec(ctx)
}

// SavePayments inserts new payments and writes the status of stored ones.
func (s *Session) SavePayments(ctx context.Context, payments []*ent.Payment) error {
	if len(payments) == 0 {
		return nil
	}
	return s.Payment.MapCreateBulk(payments, func(create *ent.PaymentCreate, i int) {
		p := payments[i]
		create.SetID(p.ID).SetReference(p.Reference).SetOrderID(p.OrderID).SetStatus(p.Status).
			SetPaidAmount(p.PaidAmount).SetPaidCurrency(p.PaidCurrency).SetReceivedAt(p.ReceivedAt)
	}).OnConflictColumns(payment.FieldID).UpdateStatus().Exec(ctx)
}

// InsertEvents stores events.
func (s *Session) InsertEvents(ctx context.Context, events []*ent.Event) error {
	return s.Event.MapCreateBulk(events, func(create *ent.EventCreate, i int) {
		e := events[i]
		create.SetID(e.ID).SetOrderID(e.OrderID).SetNumber(e.Number).SetKind(e.Kind).SetNillablePaymentID(e.PaymentID).
			SetNillableActor(e.Actor).SetNillableReason(e.Reason).SetNillableRequestID(e.RequestID).SetAt(e.At)
	}).Exec(ctx)
}
