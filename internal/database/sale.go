package database

import (
	"context"
	"encoding/json"
	"time"

	"entgo.io/ent/dialect"
	"github.com/lib/pq"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/voucher"
)

// This file has the statements that run for every batch of purchases. On
// PostgreSQL they take arrays, so their text does not grow with the batch.

// Standing is how a sale stands for some of its buyers at one moment.
type Standing struct {
	Now time.Time
	// Orders are the buyers' orders for the voucher, in any status.
	Orders []*ent.Order
	// Version is the voucher's, or 0 if there is no such voucher.
	Version   int64
	Stock     int
	HeldStock int
}

// OFFSET 0 stops the planner from flattening the join, which leaves it one
// probe of orders_by_buyer for each buyer whatever its statistics say.
const standingSQL = `
SELECT clock_timestamp(), coalesce(v.version, 0), coalesce(v.stock, 0), coalesce(v.held_stock, 0),
  (SELECT json_agg(o) FROM unnest($2::text[]) AS buyer (id),
    LATERAL (SELECT * FROM orders WHERE user_id = buyer.id COLLATE "C" AND voucher_id = $1 OFFSET 0) AS o)
FROM (SELECT) AS always LEFT JOIN vouchers AS v ON v.id = $1`

// Standing reads a sale's standing, from one snapshot, for distinct buyers.
func (db *DB) Standing(ctx context.Context, voucherID string, buyers []string) (standing Standing, err error) {
	read := db.Snapshot
	if db.engine.dialect == dialect.Postgres {
		read = db.Read // one statement is a snapshot
	}
	err = read(ctx, func(ctx context.Context, s *Session) error {
		standing, err = s.Standing(ctx, voucherID, buyers)
		return err
	})
	return standing, err
}

// Standing reads a sale's standing inside a transaction, for distinct buyers.
func (s *Session) Standing(ctx context.Context, voucherID string, buyers []string) (Standing, error) {
	if !s.postgres {
		return s.portableStanding(ctx, voucherID, buyers)
	}
	var standing Standing
	var orders []byte
	err := s.conn.QueryRowContext(ctx, standingSQL, voucherID, pq.StringArray(buyers)).
		Scan(&standing.Now, &standing.Version, &standing.Stock, &standing.HeldStock, &orders)
	if err != nil || orders == nil {
		return standing, err
	}
	return standing, json.Unmarshal(orders, &standing.Orders)
}

func (s *Session) portableStanding(ctx context.Context, voucherID string, buyers []string) (standing Standing, err error) {
	vouchers, err := s.Voucher.Query().Where(voucher.ID(voucherID)).
		Select(voucher.FieldVersion, voucher.FieldStock, voucher.FieldHeldStock).All(ctx)
	if err != nil {
		return standing, err
	}
	for _, v := range vouchers {
		standing.Version, standing.Stock, standing.HeldStock = v.Version, v.Stock, v.HeldStock
	}
	standing.Orders, err = s.Order.Query().Where(order.UserIDIn(buyers...), order.VoucherID(voucherID)).All(ctx)
	if err != nil {
		return standing, err
	}
	standing.Now, err = s.Now(ctx)
	return standing, err
}

const insertPurchasesSQL = `
WITH entry AS (
  INSERT INTO feed_entries (voucher_id, at, round, voucher_title, purchases, event_ids)
  VALUES ($1, $2, $3, $4, true, $5))
INSERT INTO orders (voucher_id, created_at, status, price_amount, price_currency, face_amount, face_currency,
  redeemable_until, pay_by, expires_at, id, user_id, request_id, slot, code_bits)
SELECT $1, $2, $6, $7, $8, $9, $10, $11, $12, $12, id, user_id, nullif(request_id, ''), slot, nullif(code_bits, -1)
FROM unnest($13::uuid[], $14::text[], $15::text[], $16::int[], $17::bigint[]) AS o (id, user_id, request_id, slot, code_bits)`

// InsertPurchases stores new orders with their feed entry. The orders are of
// one voucher and one moment, so they have the same status, terms and times.
func (s *Session) InsertPurchases(ctx context.Context, orders []*ent.Order, entry *ent.FeedEntry) error {
	if !s.postgres {
		if err := s.createOrders(orders).Exec(ctx); err != nil {
			return err
		}
		return s.InsertFeedEntry(ctx, entry)
	}
	n := len(orders)
	ids, users, requests := make(pq.StringArray, n), make(pq.StringArray, n), make(pq.StringArray, n)
	slots, codes := make(pq.Int64Array, n), make(pq.Int64Array, n)
	for i, o := range orders {
		ids[i], users[i], slots[i], codes[i] = o.ID.String(), o.UserID, int64(*o.Slot), -1
		if o.RequestID != nil {
			requests[i] = *o.RequestID
		}
		if o.CodeBits != nil {
			codes[i] = *o.CodeBits
		}
	}
	o := orders[0]
	_, err := s.conn.ExecContext(ctx, insertPurchasesSQL,
		o.VoucherID, o.CreatedAt, entry.Round, entry.VoucherTitle, entry.EventIds,
		string(o.Status), o.PriceAmount, o.PriceCurrency, o.FaceAmount, o.FaceCurrency, o.RedeemableUntil, o.PayBy,
		ids, users, requests, slots, codes)
	return err
}
