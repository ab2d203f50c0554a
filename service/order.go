package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// Order is an order as one caller may see it.
type Order struct {
	*ent.Order
	Voucher *Voucher

	viewer    access.Caller
	histories *histories
}

// Payment is money received for an order.
type Payment struct {
	*ent.Payment
	Order *Order
}

// Event is something that happened to an order.
type Event struct {
	ID   uuid.UUID
	Kind event.Kind
	At   time.Time
	// Order is the order as it is now.
	Order   *Order
	Payment *Payment
	// Actor and Reason are set only for support and admins.
	Actor, Reason *string
	// VoucherTitle is the title at the time. Only the feed and exports set it.
	VoucherTitle string
}

// Price is the price when the order was made, or nil if it was free.
func (o *Order) Price() *Money { return storedMoney(o.PriceAmount, o.PriceCurrency) }

// FaceValue is the voucher's face value when the order was made.
func (o *Order) FaceValue() *Money { return storedMoney(o.FaceAmount, o.FaceCurrency) }

// Code is what the buyer shows in the shop. This is the only way that a code
// leaves the service, and nobody else gets it, not even an admin.
func (o *Order) Code() *string {
	if o.viewer.ID != o.UserID || o.Status != order.StatusPaid || o.CodeBits == nil {
		return nil
	}
	return new(formatCode(*o.CodeBits))
}

// Payments returns the money received for the order, oldest first.
func (o *Order) Payments(ctx context.Context) ([]*Payment, error) {
	if err := o.histories.load(ctx); err != nil {
		return nil, err
	}
	var payments []*Payment
	for _, row := range o.histories.payments[o.ID] {
		payments = append(payments, &Payment{Payment: row, Order: o})
	}
	return payments, nil
}

// Events returns the order's timeline, oldest first.
func (o *Order) Events(ctx context.Context) ([]*Event, error) {
	if err := o.histories.load(ctx); err != nil {
		return nil, err
	}
	payments := indexBy(o.histories.payments[o.ID], paymentID)
	events := []*Event{o.event(purchaseEvent(o.Order), nil)}
	for _, row := range o.histories.events[o.ID] {
		events = append(events, o.event(row, payments))
	}
	return events, nil
}

func (o *Order) event(row *ent.Event, payments map[uuid.UUID]*ent.Payment) *Event {
	e := &Event{ID: row.ID, Kind: row.Kind, At: row.At, Order: o}
	if row.PaymentID != nil && payments[*row.PaymentID] != nil {
		e.Payment = &Payment{Payment: payments[*row.PaymentID], Order: o}
	}
	if o.viewer.Has(access.Support) {
		e.Actor, e.Reason = row.Actor, row.Reason
	}
	return e
}

// purchaseEvent is the event that an order's own row stands for.
func purchaseEvent(o *ent.Order) *ent.Event {
	return &ent.Event{ID: o.ID, OrderID: o.ID, Kind: event.KindPurchased, Actor: &o.UserID, At: o.CreatedAt}
}

// Amount is the money received.
func (p *Payment) Amount() Money { return paid(p.Payment) }

func paid(p *ent.Payment) Money { return Money{Amount: p.PaidAmount, Currency: p.PaidCurrency} }

// Amount is the payment's if the event has one, and otherwise the order's price.
func (e *Event) Amount() *Money {
	if e.Payment != nil {
		return new(e.Payment.Amount())
	}
	return e.Order.Price()
}

// histories holds the payments and events of orders that were read together.
// The first order to need them loads them for all, so no list queries per row.
type histories struct {
	db     *database.DB
	orders []*ent.Order

	once     sync.Once
	payments map[uuid.UUID][]*ent.Payment
	events   map[uuid.UUID][]*ent.Event
	err      error
}

func (h *histories) load(ctx context.Context) error {
	h.once.Do(func() {
		ids := pluck(h.orders, orderID)
		h.err = h.db.Read(ctx, func(ctx context.Context, db *database.Session) error {
			// Events come first, so that every payment which they name is found.
			events, err := db.Event.Query().Where(event.OrderIDIn(ids...)).Order(event.ByNumber()).All(ctx)
			if err != nil {
				return err
			}
			payments, err := db.Payment.Query().Where(payment.OrderIDIn(ids...)).Order(payment.ByID()).All(ctx)
			h.events, h.payments = groupBy(events, orderOfEvent), groupBy(payments, orderOfPayment)
			return err
		})
	})
	return h.err
}

func viewOrder(db *database.DB, viewer access.Caller, row *ent.Order, v *Voucher) *Order {
	return &Order{Order: row, Voucher: v, viewer: viewer, histories: &histories{db: db, orders: []*ent.Order{row}}}
}

// viewOrders reads the vouchers of many orders at once.
func (s *Service) viewOrders(ctx context.Context, db *database.Session, viewer access.Caller, rows []*ent.Order) ([]*Order, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	vouchers, err := vouchersByID(ctx, db, pluck(rows, func(o *ent.Order) string { return o.VoucherID }))
	if err != nil {
		return nil, err
	}
	now, err := db.Now(ctx)
	if err != nil {
		return nil, err
	}
	shared := &histories{db: s.db, orders: rows}
	orders := make([]*Order, len(rows))
	for i, row := range rows {
		if vouchers[row.VoucherID] == nil {
			return nil, fmt.Errorf("order %s has no voucher: run `voucherd audit`", row.ID)
		}
		orders[i] = &Order{Order: row, Voucher: voucherAt(vouchers[row.VoucherID], now), viewer: viewer, histories: shared}
	}
	return orders, nil
}

// ordersByID returns those of the orders that exist.
func (s *Service) ordersByID(ctx context.Context, db *database.Session, viewer access.Caller, ids []uuid.UUID) (map[uuid.UUID]*Order, error) {
	rows, err := db.Order.Query().Where(order.IDIn(ids...)).All(ctx)
	if err != nil {
		return nil, err
	}
	orders, err := s.viewOrders(ctx, db, viewer, rows)
	return indexBy(orders, func(o *Order) uuid.UUID { return o.ID }), err
}
