package database

import (
	"context"
	"strings"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/lib/pq"

	"github.com/voucherd/voucherd/ent"
)

// Purchases are new orders with the feed entry that lists them. They are of one
// voucher and one moment, so they share their status, terms and times.
type Purchases struct {
	Orders []*ent.Order
	Entry  *ent.FeedEntry
}

// UpdateWithPurchases runs an update of vouchers and stores their purchases. It
// returns how many it updated; unless that is all, the transaction must not commit.
func (s *Session) UpdateWithPurchases(ctx context.Context, update *ent.VoucherUpdate, all ...Purchases) (int, error) {
	for _, p := range all {
		if s.postgres {
			update.Where(p.inserted)
		} else if err := s.insertInSQLite(ctx, p); err != nil {
			return 0, err
		}
	}
	return update.Save(ctx)
}

// inserted is a condition that stores p, and that holds because a function's void
// result is not null. It puts the insert in the update's round trip, during which
// the voucher's row is held. PostgreSQL runs a subquery that names no column of
// the update just once.
func (p Purchases) inserted(update *entsql.Selector) {
	update.Where(entsql.P(func(b *entsql.Builder) {
		b.WriteString("(SELECT insert_purchases(").Args(p.arguments()...).WriteString(")) IS NOT NULL")
	}))
}

// arguments are those of insert_purchases, defined in ent/migrations/postgres.
func (p Purchases) arguments() []any {
	n := len(p.Orders)
	buyers, requests, slots, codes := make([]string, n), make([]string, n), make(pq.Int64Array, n), make(pq.Int64Array, n)
	for i, o := range p.Orders {
		buyers[i], slots[i], codes[i] = o.UserID, int64(*o.Slot), -1
		if o.RequestID != nil {
			requests[i] = *o.RequestID
		}
		if o.CodeBits != nil {
			codes[i] = *o.CodeBits
		}
	}
	o := p.Orders[0]
	return []any{
		o.VoucherID, o.CreatedAt, p.Entry.Round, p.Entry.VoucherTitle,
		string(o.Status), o.PriceAmount, o.PriceCurrency, o.FaceAmount, o.FaceCurrency, o.RedeemableUntil, o.PayBy,
		p.Entry.EventIds, textArray(buyers), textArray(requests), slots, codes,
	}
}

// ent's bulk insert would bind what the orders share once for each of them.
const sqliteInsertOrders = `INSERT INTO orders (id, user_id, request_id, slot, code_bits, voucher_id, status, created_at,
  pay_by, expires_at, price_amount, price_currency, face_amount, face_currency, redeemable_until)
SELECT *, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM (VALUES `

func (s *Session) insertInSQLite(ctx context.Context, p Purchases) error {
	o := p.Orders[0]
	args := append(make([]any, 0, 10+5*len(p.Orders)), o.VoucherID, string(o.Status), o.CreatedAt,
		o.PayBy, o.ExpiresAt, o.PriceAmount, o.PriceCurrency, o.FaceAmount, o.FaceCurrency, o.RedeemableUntil)
	for _, o := range p.Orders {
		args = append(args, o.ID, o.UserID, o.RequestID, o.Slot, o.CodeBits)
	}
	rows := strings.Repeat(",(?,?,?,?,?)", len(p.Orders))[1:]
	if _, err := s.conn.ExecContext(ctx, sqliteInsertOrders+rows+")", args...); err != nil {
		return err
	}
	return s.InsertFeedEntry(ctx, p.Entry)
}
