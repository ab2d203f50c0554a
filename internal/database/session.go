package database

import (
	"context"
	"database/sql"
	"time"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/voucher"
)

// A Session is an ent client on one connection, with the few statements that
// differ between PostgreSQL and SQLite.
type Session struct {
	*ent.Client
	conn     *sql.Conn
	postgres bool
}

// Now reads the clock that all replicas share, to the microsecond.
func (s *Session) Now(ctx context.Context) (time.Time, error) {
	if !s.postgres {
		return time.Now().UTC().Truncate(time.Microsecond), nil
	}
	var now time.Time
	// now() would be the start of the transaction, before any wait for a row.
	err := s.conn.QueryRowContext(ctx, "SELECT clock_timestamp()").Scan(&now)
	return now.UTC(), err
}

// LockVoucher reads a voucher and holds its row until the transaction ends.
// It returns nil if there is no such voucher.
func (s *Session) LockVoucher(ctx context.Context, id string) (*ent.Voucher, error) {
	query := s.Voucher.Query().Where(voucher.ID(id))
	if s.postgres { // a SQLite transaction already holds the whole file
		query.Where(func(selector *entsql.Selector) { selector.For(entsql.LockStrength("NO KEY UPDATE")) })
	}
	found, err := query.All(ctx)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// LockSequencer makes the transaction the only one that numbers the feed.
func (s *Session) LockSequencer(ctx context.Context) error {
	if !s.postgres {
		return nil
	}
	_, err := s.conn.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", sequencerLock)
	return err
}

// SaveOrders writes the changeable fields of stored orders, in the order given.
// An upsert is the one portable statement that gives each row its own values.
func (s *Session) SaveOrders(ctx context.Context, orders []*ent.Order) error {
	if len(orders) == 0 {
		return nil
	}
	return s.createOrders(orders).OnConflictColumns(order.FieldID).Update(func(u *ent.OrderUpsert) {
		u.UpdateStatus().UpdateSlot().UpdateCodeBits().UpdateExpiresAt()
	}).Exec(ctx)
}

func (s *Session) createOrders(orders []*ent.Order) *ent.OrderCreateBulk {
	return s.Order.MapCreateBulk(orders, func(create *ent.OrderCreate, i int) {
		o := orders[i]
		create.SetID(o.ID).SetVoucherID(o.VoucherID).SetUserID(o.UserID).SetNillableRequestID(o.RequestID).
			SetStatus(o.Status).SetNillableSlot(o.Slot).SetNillableCodeBits(o.CodeBits).
			SetPriceAmount(o.PriceAmount).SetPriceCurrency(o.PriceCurrency).
			SetFaceAmount(o.FaceAmount).SetFaceCurrency(o.FaceCurrency).
			SetNillableRedeemableUntil(o.RedeemableUntil).
			SetNillablePayBy(o.PayBy).SetNillableExpiresAt(o.ExpiresAt).SetCreatedAt(o.CreatedAt)
	})
}

// InsertFeedEntry stores the list of a transaction's events.
func (s *Session) InsertFeedEntry(ctx context.Context, entry *ent.FeedEntry) error {
	return s.FeedEntry.Create().SetRound(entry.Round).SetVoucherID(entry.VoucherID).SetVoucherTitle(entry.VoucherTitle).
		SetPurchases(entry.Purchases).SetEventIds(entry.EventIds).SetAt(entry.At).Exec(ctx)
}
