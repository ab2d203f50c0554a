package database

import (
	"context"
	"encoding/json"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/lib/pq"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/voucher"
)

// This file has the statements that run for every batch of purchases. Their
// PostgreSQL forms are functions, defined in ent/migrations/postgres.

// Buyers are distinct users, and the request ids that any of them has sent.
type Buyers struct{ IDs, RequestIDs []string }

// Standing is how a sale stands for some of its buyers at one moment.
type Standing struct {
	Now time.Time
	// Voucher is nil if there is no such voucher.
	Voucher *ent.Voucher
	// Orders are the buyers' live orders for the voucher, and any others of theirs
	// that were made by one of the requests.
	Orders []*ent.Order
}

// ReadSale reads a sale's standing for some buyers, from one snapshot and with no lock.
func (db *DB) ReadSale(ctx context.Context, voucherID string, buyers Buyers) (standing Standing, err error) {
	work := func(ctx context.Context, s *Session) error {
		standing, err = s.standing(ctx, voucherID, buyers, false)
		return err
	}
	if db.engine.dialect == dialect.Postgres {
		err = db.read(ctx, db.readers, work) // one statement is a snapshot
	} else {
		err = db.transact(ctx, db.readers, db.engine.beginSnapshot, work)
	}
	return standing, err
}

// LockSale holds a voucher's row until the transaction ends, and then reads the
// sale's standing for some buyers.
func (s *Session) LockSale(ctx context.Context, voucherID string, buyers Buyers) (Standing, error) {
	return s.standing(ctx, voucherID, buyers, true)
}

func (s *Session) standing(ctx context.Context, voucherID string, buyers Buyers, hold bool) (standing Standing, err error) {
	if !s.postgres {
		return s.portableStanding(ctx, voucherID, buyers) // a SQLite write transaction holds the whole file
	}
	var row, orders []byte
	err = s.conn.QueryRowContext(ctx, "SELECT at, voucher, bought FROM sale_standing($1, $2, $3, $4)",
		voucherID, pq.StringArray(buyers.IDs), pq.StringArray(buyers.RequestIDs), hold).Scan(&standing.Now, &row, &orders)
	if err == nil && row != nil {
		err = json.Unmarshal(row, &standing.Voucher)
	}
	if err == nil && orders != nil {
		err = json.Unmarshal(orders, &standing.Orders)
	}
	standing.Now = standing.Now.UTC()
	return standing, err
}

func (s *Session) portableStanding(ctx context.Context, voucherID string, buyers Buyers) (standing Standing, err error) {
	if standing.Voucher, err = s.Voucher.Query().Where(voucher.ID(voucherID)).First(ctx); ent.MaskNotFound(err) != nil {
		return standing, err
	}
	// The empty suffix keeps SQLite from probing for each request of each buyer.
	requested := func(q *entsql.Selector) { q.Where(entsql.In("(request_id || '')", anys(buyers.RequestIDs)...)) }
	standing.Orders, err = s.Order.Query().
		Where(order.UserIDIn(buyers.IDs...), order.VoucherID(voucherID), order.Or(order.SlotNotNil(), requested)).All(ctx)
	if err != nil {
		return standing, err
	}
	standing.Now, err = s.Now(ctx)
	return standing, err
}

func anys(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

// InsertPurchases stores new orders with the feed entry that lists them. They
// are of one voucher and one moment, so they share their status, terms and times.
func (s *Session) InsertPurchases(ctx context.Context, orders []*ent.Order, entry *ent.FeedEntry) error {
	if !s.postgres {
		if err := s.createOrders(orders).Exec(ctx); err != nil {
			return err
		}
		return s.InsertFeedEntry(ctx, entry)
	}
	n := len(orders)
	buyers, requests, slots, codes := make(pq.StringArray, n), make(pq.StringArray, n), make(pq.Int64Array, n), make(pq.Int64Array, n)
	for i, o := range orders {
		buyers[i], slots[i], codes[i] = o.UserID, int64(*o.Slot), -1
		if o.RequestID != nil {
			requests[i] = *o.RequestID
		}
		if o.CodeBits != nil {
			codes[i] = *o.CodeBits
		}
	}
	o := orders[0]
	_, err := s.conn.ExecContext(ctx, "SELECT insert_purchases($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
		o.VoucherID, o.CreatedAt, entry.Round, entry.VoucherTitle,
		string(o.Status), o.PriceAmount, o.PriceCurrency, o.FaceAmount, o.FaceCurrency, o.RedeemableUntil, o.PayBy,
		entry.EventIds, buyers, requests, slots, codes)
	return err
}
