package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"
)

// Order is one unit sold. The row is also the order's PURCHASED event.
//
// There is no foreign key to the voucher: orders are inserted only under the
// lock on the voucher's row, which proves as much without a check per order.
type Order struct{ ent.Schema }

// Mixin of Order.
func (Order) Mixin() []ent.Mixin { return []ent.Mixin{Terms{}} }

// Fields of Order.
func (Order) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("id", uuid.UUID{}).Immutable(),
		field.String("voucher_id").Immutable(),
		field.String("user_id").Immutable(),
		field.String("request_id").Optional().Nillable().Immutable(),
		field.Enum("status").NamedValues(
			"AwaitingPayment", "AWAITING_PAYMENT", "Paid", "PAID", "Redeemed", "REDEEMED",
			"Cancelled", "CANCELLED", "Expired", "EXPIRED"),
		field.Int("slot").SchemaType(count).Optional().Nillable().
			Comment("Which of the buyer's allowed units this is, from 0. Null unless the order is live."),
		field.Int64("code_bits").Optional().Nillable().
			Comment("The redemption code, from the time that the order is first paid."),
		field.Time("pay_by").Optional().Nillable().Immutable(),
		field.Time("expires_at").Optional().Nillable().
			Comment("A copy of pay_by that lasts only while the order awaits payment."),
		field.Time("created_at").Immutable(),
	}
}

// Edges of Order.
func (Order) Edges() []ent.Edge {
	return []ent.Edge{edge.To("payments", Payment.Type), edge.To("events", Event.Type)}
}

// Indexes of Order. Statistics say that a new sale has no orders, so PostgreSQL
// would look for one buyer's through any index that starts with the voucher.
// Only orders_by_request does, which no query can use because it is partial; it
// gains by keeping a sale's random request ids on pages of their own.
func (Order) Indexes() []ent.Index {
	present := func(column string) *entsql.IndexAnnotation { return entsql.IndexWhere(column + " IS NOT NULL") }
	return []ent.Index{
		index.Fields("user_id", "voucher_id", "slot").Unique().StorageKey("orders_by_buyer"),
		index.Fields("voucher_id", "request_id", "user_id").Unique().StorageKey("orders_by_request").Annotations(present("request_id")),
		index.Fields("code_bits").Unique().StorageKey("orders_by_code").Annotations(present("code_bits")),
		index.Fields("expires_at").StorageKey("orders_by_expiry").Annotations(present("expires_at")),
		index.Fields("status", "created_at", "id").StorageKey("orders_by_status"),
		index.Fields("status", "voucher_id", "created_at", "id").StorageKey("orders_by_voucher"),
	}
}

// Annotations of Order.
func (Order) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Checks(map[string]string{
		"orders_slot": "(slot IS NULL) = (status = 'CANCELLED' OR status = 'EXPIRED')",
	})}
}
