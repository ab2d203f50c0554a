package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// Voucher is a sale. Its row is the lock that every change to its stock or its
// orders takes first. Vouchers are never deleted.
type Voucher struct{ ent.Schema }

// Mixin of Voucher.
func (Voucher) Mixin() []ent.Mixin { return []ent.Mixin{Terms{}} }

// Fields of Voucher.
func (Voucher) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").Immutable(),
		field.String("title"),
		field.String("description").Optional().Nillable(),
		field.String("shop_id").Optional().Nillable().Immutable(),
		field.Int("total_stock").SchemaType(count),
		field.Int("stock").SchemaType(count),
		field.Int("held_stock").SchemaType(count).Default(0).
			Comment("Units in orders that await payment."),
		field.Int("per_user_limit").SchemaType(count),
		field.Int("highest_limit").SchemaType(count).
			Comment("The highest per-user limit so far. Orders outlive a lowered limit, so the audit checks against this."),
		field.Time("starts_at"),
		field.Time("ends_at").Optional().Nillable(),
		field.Bool("paused").Default(false),
		field.Int("payment_window_seconds").SchemaType(count).Optional().Nillable(),
		field.Bool("rehearsal").Default(false).Immutable(),
		field.Int64("version").Default(1).
			Comment("Raised by every admin edit. Between edits only stock and held_stock change."),
		field.String("input_digest").Immutable().
			Comment("Tells a repeat of the call that created the voucher from a conflicting one."),
		field.Time("created_at").Immutable(),
	}
}

// Indexes of Voucher. None covers the stock, so that taking it touches no index.
func (Voucher) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("created_at", "id").StorageKey("vouchers_by_time"),
		index.Fields("shop_id", "created_at", "id").StorageKey("vouchers_by_shop"),
	}
}

// Annotations of Voucher.
func (Voucher) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Checks(map[string]string{
		"vouchers_stock": "stock >= 0 AND held_stock >= 0 AND stock + held_stock <= total_stock",
	})}
}
