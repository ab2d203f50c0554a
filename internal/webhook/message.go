package webhook

import (
	"time"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/service"
)

// A message holds only what never changes, so a repeat has the same bytes.
type message struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		Events []orderEvent `json:"events"`
	} `json:"data"`
}

type orderEvent struct {
	ID               uuid.UUID `json:"id"`
	Kind             string    `json:"kind"`
	At               time.Time `json:"at"`
	OrderID          uuid.UUID `json:"orderId"`
	VoucherID        string    `json:"voucherId"`
	ShopID           *string   `json:"shopId"`
	UserID           string    `json:"userId"`
	Amount           *money    `json:"amount"`
	PaymentReference *string   `json:"paymentReference"`
}

type money struct {
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

func newMessage(events []*service.Event) message {
	m := message{Type: "order.events", Timestamp: events[len(events)-1].At.UTC()}
	m.Data.Events = make([]orderEvent, len(events))
	for i, e := range events {
		m.Data.Events[i] = orderEvent{
			ID: e.ID, Kind: string(e.Kind), At: e.At.UTC(), Amount: (*money)(e.Amount()),
			OrderID: e.Order.ID, VoucherID: e.Order.VoucherID, ShopID: e.Order.Voucher.ShopID, UserID: e.Order.UserID,
		}
		if e.Payment != nil {
			m.Data.Events[i].PaymentReference = &e.Payment.Reference
		}
	}
	return m
}
