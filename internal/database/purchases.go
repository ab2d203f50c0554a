package database

import (
	"context"
	"strconv"

	"github.com/lib/pq"

	"github.com/voucherd/voucherd/ent"
)

// Purchases are new orders with the feed entry that lists them. They are of one
// voucher and one moment, so they share their status, terms and times.
type Purchases struct {
	Orders []*ent.Order
	Entry  *ent.FeedEntry
}

// InsertPurchases stores the purchases of one or more vouchers. On PostgreSQL it
// calls insert_purchases, defined in ent/migrations/postgres, in one statement.
func (s *Session) InsertPurchases(ctx context.Context, all ...Purchases) error {
	if !s.postgres {
		return s.insertPortably(ctx, all)
	}
	query := []byte("SELECT ")
	var args []any
	for _, p := range all {
		query = append(query, "insert_purchases("...)
		for _, arg := range p.arguments() {
			args = append(args, arg)
			query = append(strconv.AppendInt(append(query, '$'), int64(len(args)), 10), ',')
		}
		query = append(query[:len(query)-1], "),"...)
	}
	_, err := s.conn.ExecContext(ctx, string(query[:len(query)-1]), args...)
	return err
}

func (p Purchases) arguments() []any {
	n := len(p.Orders)
	buyers, requests, slots, codes := make(pq.StringArray, n), make(pq.StringArray, n), make(pq.Int64Array, n), make(pq.Int64Array, n)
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
		p.Entry.EventIds, buyers, requests, slots, codes,
	}
}

func (s *Session) insertPortably(ctx context.Context, all []Purchases) error {
	for _, p := range all {
		if err := s.createOrders(p.Orders).Exec(ctx); err != nil {
			return err
		}
		if err := s.InsertFeedEntry(ctx, p.Entry); err != nil {
			return err
		}
	}
	return nil
}
