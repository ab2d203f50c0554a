package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"
)

// Event is something that happened to an order. It is never edited. The
// purchase has no row here, because the order's own row records it.
type Event struct{ ent.Schema }

// Fields of Event.
func (Event) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("id", uuid.UUID{}).Immutable(),
		field.UUID("order_id", uuid.UUID{}).Immutable(),
		field.Int("number").SchemaType(count).Immutable().
			Comment("Its place among the order's events. The purchase is 0."),
		field.Enum("kind").Immutable().NamedValues(
			"Purchased", "PURCHASED", "Paid", "PAID", "Cancelled", "CANCELLED", "Expired", "EXPIRED",
			"Redeemed", "REDEEMED", "RedemptionUndone", "REDEMPTION_UNDONE",
			"RefundDue", "REFUND_DUE", "Refunded", "REFUNDED"),
		field.UUID("payment_id", uuid.UUID{}).Optional().Nillable().Immutable(),
		field.String("actor").Optional().Nillable().Immutable(),
		field.String("reason").Optional().Nillable().Immutable(),
		field.String("request_id").Optional().Nillable().Immutable(),
		field.Time("at").Immutable(),
	}
}

// Edges of Event.
func (Event) Edges() []ent.Edge {
	return []ent.Edge{edge.From("order", Order.Type).Ref("events").Field("order_id").Unique().Required().Immutable()}
}

// Indexes of Event.
func (Event) Indexes() []ent.Index {
	return []ent.Index{index.Fields("order_id", "number").Unique().StorageKey("events_by_order")}
}
