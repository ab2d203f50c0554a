package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"
)

// Payment is money that the payment service reported for an order.
type Payment struct{ ent.Schema }

// Fields of Payment.
func (Payment) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("id", uuid.UUID{}).Immutable(),
		field.String("reference").Immutable(),
		field.UUID("order_id", uuid.UUID{}).Immutable(),
		field.Int64("paid_amount").Immutable(),
		field.String("paid_currency").Immutable(),
		field.Enum("status").NamedValues("Applied", "APPLIED", "RefundDue", "REFUND_DUE", "Refunded", "REFUNDED"),
		field.Time("received_at").Immutable(),
	}
}

// Edges of Payment.
func (Payment) Edges() []ent.Edge {
	return []ent.Edge{edge.From("order", Order.Type).Ref("payments").Field("order_id").Unique().Required().Immutable()}
}

// Indexes of Payment.
func (Payment) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("reference").Unique().StorageKey("payments_by_reference"),
		index.Fields("order_id").StorageKey("payments_by_order"),
		index.Fields("status", "received_at", "id").StorageKey("payments_by_status"),
	}
}
