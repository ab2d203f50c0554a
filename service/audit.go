package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"entgo.io/ent/dialect/sql"
	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/feedentry"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/ent/voucher"
	"github.com/voucherd/voucherd/internal/database"
)

// maxProblems is how many problems an audit describes. It counts them all.
const maxProblems = 100

// Audit is the state of the books at one moment.
type Audit struct {
	At       time.Time
	Vouchers []*VoucherBooks
	// Problems describes the first of the ProblemCount things that are wrong.
	Problems     []string
	ProblemCount int

	books map[string]*VoucherBooks
}

func (a *Audit) problem(format string, args ...any) {
	if a.ProblemCount++; a.ProblemCount <= maxProblems {
		a.Problems = append(a.Problems, fmt.Sprintf(format, args...))
	}
}

// Audit checks stock, limits, payments and events against each other. It reads
// one snapshot, so it can run during a sale, and its memory grows only with the
// number of vouchers.
func (s *Service) Audit(ctx context.Context, progress Progress) (*Audit, error) {
	a := &Audit{books: map[string]*VoucherBooks{}}
	err := s.db.Snapshot(ctx, func(running context.Context, db *database.Session) error {
		vouchers, err := db.Voucher.Query().Order(voucher.ByID()).All(running)
		if err != nil {
			return err
		}
		if a.At, err = db.Now(running); err != nil {
			return err
		}
		for _, v := range vouchers {
			a.books[v.ID] = newVoucherBooks(v)
			a.Vouchers = append(a.Vouchers, a.books[v.ID])
		}
		err = a.readOrders(running, db, func(done, total int) error {
			progress(done, total)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		return cmp.Or(a.readFeed(running, db), a.readLimits(running, db))
	})
	if err != nil {
		return nil, err
	}
	for _, books := range a.Vouchers {
		a.checkVoucher(books)
	}
	return a, nil
}

// readOrders walks the orders by id, with the payments and events in each range
// of ids. The ranges leave no gaps, so rows whose order is gone turn up too.
func (a *Audit) readOrders(ctx context.Context, db *database.Session, report func(done, total int) error) error {
	total, err := db.Order.Query().Count(ctx)
	if err != nil {
		return err
	}
	for done, from := 0, uuid.Nil; from != uuid.Max; {
		orders, err := db.Order.Query().Where(order.IDGT(from)).Order(order.ByID()).Limit(scanSize).All(ctx)
		if err != nil {
			return err
		}
		to := uuid.Max
		if len(orders) == scanSize {
			to = orders[scanSize-1].ID
		}
		payments, err := db.Payment.Query().Where(within(payment.FieldOrderID, from, to)).All(ctx)
		if err != nil {
			return err
		}
		events, err := db.Event.Query().Where(within(event.FieldOrderID, from, to)).Order(event.ByOrderID(), event.ByNumber()).All(ctx)
		if err != nil {
			return err
		}
		a.checkOrders(orders, payments, events)
		done, from = done+len(orders), to
		if err := report(done, total); err != nil {
			return err
		}
	}
	return nil
}

func within(column string, after, through uuid.UUID) func(*sql.Selector) {
	return sql.AndPredicates(sql.FieldGT(column, after), sql.FieldLTE(column, through))
}

func (a *Audit) readFeed(ctx context.Context, db *database.Session) error {
	for from := int64(0); ; {
		entries, err := db.FeedEntry.Query().Where(feedentry.IDGT(from)).Order(feedentry.ByID()).Limit(scanSize).All(ctx)
		if len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			a.checkFeedEntry(entry)
			from = entry.ID
		}
	}
}

func (a *Audit) readLimits(ctx context.Context, db *database.Session) error {
	var over []struct {
		VoucherID string `json:"voucher_id"`
		UserID    string `json:"user_id"`
		Count     int    `json:"count"`
	}
	err := db.Order.Query().Where(order.StatusNotIn(order.StatusCancelled, order.StatusExpired), func(s *sql.Selector) {
		s.Having(sql.ExprP("count(*) > 1 AND count(*) > (SELECT highest_limit FROM vouchers WHERE vouchers.id = orders.voucher_id)"))
	}).GroupBy(order.FieldUserID, order.FieldVoucherID).Aggregate(ent.Count()).Scan(ctx, &over)
	for _, row := range over {
		a.problem("voucher %q: user %q holds %d orders, and the limit was never above %d",
			row.VoucherID, row.UserID, row.Count, a.books[row.VoucherID].Voucher.HighestLimit)
	}
	return err
}
