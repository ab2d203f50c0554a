package database

import (
	"context"
	"encoding/json"
	"time"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/voucher"
)

// This file reads how a sale stands, as every batch must. On PostgreSQL that is
// the function sale_standing, defined in ent/migrations/postgres.

// A Question names a sale, some distinct buyers, and the request ids that any of them has sent.
type Question struct {
	VoucherID          string
	Buyers, RequestIDs []string
}

// Standing is how a sale stands for some of its buyers at one moment.
type Standing struct {
	Now time.Time
	// Voucher is nil if there is no such voucher.
	Voucher *ent.Voucher
	// Orders are the buyers' live orders for the voucher, and any others of theirs
	// that were made by one of the requests.
	Orders []*ent.Order
}

// ReadSale reads a sale's standing from one snapshot, with no lock.
func (db *DB) ReadSale(ctx context.Context, q Question) (standing Standing, err error) {
	work := func(ctx context.Context, s *Session) error {
		standing, err = s.ReadSale(ctx, q)
		return err
	}
	if db.isPostgres() {
		err = db.read(ctx, db.readers, work) // one statement is a snapshot
	} else {
		err = db.transact(ctx, db.readers, statement(db.engine.beginSnapshot), work)
	}
	return standing, err
}

// ReadSale reads a sale's standing as the session sees it.
func (s *Session) ReadSale(ctx context.Context, q Question) (Standing, error) {
	if !s.postgres {
		return s.portableStanding(ctx, q)
	}
	return scanStanding(s.conn.QueryRowContext(ctx, "SELECT at, voucher, bought FROM sale_standing($1, $2, $3, false)",
		q.VoucherID, textArray(q.Buyers), textArray(q.RequestIDs)).Scan)
}

// WriteSale is Write for a transaction that holds a voucher's row throughout.
// It waits for the row, and then reads the sale's standing.
func (db *DB) WriteSale(ctx context.Context, q Question, work func(context.Context, *Session, Standing) error) error {
	var standing Standing
	begin := func(ctx context.Context, s *Session) (err error) {
		if s.postgres {
			standing, err = scanStanding(s.conn.QueryRowContext(ctx, db.engine.beginWrite+";\nSELECT at, voucher, bought FROM sale_standing("+
				encoded(q.VoucherID)+", "+encoded(textArray(q.Buyers))+"::varchar[], "+encoded(textArray(q.RequestIDs))+"::varchar[], true)").Scan)
		} else if err = statement(db.engine.beginWrite)(ctx, s); err == nil { // which holds the whole file
			standing, err = s.portableStanding(ctx, q)
		}
		return err
	}
	return db.transact(ctx, db.writers, begin, func(ctx context.Context, s *Session) error { return work(ctx, s, standing) })
}

func scanStanding(scan func(...any) error) (standing Standing, err error) {
	var row, orders []byte
	err = scan(&standing.Now, &row, &orders)
	if err == nil && row != nil {
		err = json.Unmarshal(row, &standing.Voucher)
	}
	if err == nil && orders != nil {
		err = json.Unmarshal(orders, &standing.Orders)
	}
	standing.Now = standing.Now.UTC()
	return standing, err
}

func (s *Session) portableStanding(ctx context.Context, q Question) (standing Standing, err error) {
	if standing.Voucher, err = s.Voucher.Query().Where(voucher.ID(q.VoucherID)).First(ctx); ent.MaskNotFound(err) != nil {
		return standing, err
	}
	// The empty suffix keeps SQLite from probing for each request of each buyer.
	requested := func(rows *entsql.Selector) { rows.Where(entsql.In("(request_id || '')", anys(q.RequestIDs)...)) }
	standing.Orders, err = s.Order.Query().
		Where(order.UserIDIn(q.Buyers...), order.VoucherID(q.VoucherID), order.Or(order.SlotNotNil(), requested)).All(ctx)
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
