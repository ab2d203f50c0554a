// Package schema describes the tables. A change here needs a new file in
// ent/migrations for each dialect; a test prints the SQL that is missing.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/mixin"
)

// count keeps a number at the 32 bits that GraphQL's Int has.
var count = map[string]string{dialect.Postgres: "integer"}

// Terms are what a buyer pays and gets. An order copies them from its voucher,
// so that later edits do not reach it.
type Terms struct{ mixin.Schema }

// Fields of Terms. An empty currency means that there is no such amount.
func (Terms) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("price_amount").Default(0),
		field.String("price_currency").Default(""),
		field.Int64("face_amount").Default(0),
		field.String("face_currency").Default(""),
		field.Time("redeemable_until").Optional().Nillable(),
	}
}
