package service

import (
	"context"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
)

type purchaseCall = batch.Call[claim, Purchase]

// A lot is one voucher's batch of claims, on its way through a transaction.
type lot struct {
	voucherID string
	calls     []*purchaseCall
	// standing is read once the voucher's row is held, and after is how the batch leaves the voucher.
	standing database.Standing
	after    note
}

// sell decides a batch of claims in one transaction. Nobody sees a result
// unless it returns nil, which is after the commit.
func (s *Service) sell(voucherID string, calls []*purchaseCall) (err error) {
	if calls = batch.Wanted(calls); len(calls) == 0 {
		return nil
	}
	l := &lot{voucherID: voucherID, calls: calls}
	ctx, done := s.metrics.purchaseBatches.begin(voucherID)
	defer func() { done(len(l.calls), err) }()

	answerLatecomers := func() {}
	sold, err := s.offerToShare(ctx, l)
	if !sold && err == nil {
		err = s.db.WriteSale(ctx, questionOf(voucherID, calls), func(ctx context.Context, tx *database.Session, standing database.Standing) (err error) {
			l.standing = standing
			if answerLatecomers, err = s.addLatecomers(ctx, tx, l); err != nil {
				return err
			}
			return s.placeOrders(ctx, tx, l)
		})
	}
	if err != nil {
		return err
	}
	if l.after.status != VoucherOnSale {
		s.closed.Add(voucherID, l.after)
	}
	answerLatecomers()
	return nil
}

// addLatecomers takes into a small lot those who came while it waited for the
// row, as many do when replicas take turns. Reading again costs far less than
// a transaction of their own.
func (s *Service) addLatecomers(ctx context.Context, tx *database.Session, l *lot) (answer func(), err error) {
	latecomers, answer := s.purchases.Borrow(l.voucherID, max(1, len(l.calls)/2), evenBatch-len(l.calls))
	if len(latecomers) > 0 {
		l.calls = append(l.calls, latecomers...)
		l.standing, err = tx.ReadSale(ctx, questionOf(l.voucherID, l.calls))
	}
	return answer, err
}

// placeOrders answers the claims of lots whose vouchers tx holds, and writes the wins.
func (s *Service) placeOrders(ctx context.Context, tx *database.Session, lots ...*lot) error {
	var moves []stockMove
	for _, l := range lots {
		sale, before := s.newSale(l.standing), stockOf(l.standing.Voucher)
		var placed []*ent.Order
		for _, call := range batch.Wanted(l.calls) { // a caller may have gone, or lost its lock, during the wait for the row
			if call.Result = sale.answer(call.Request); call.Result.Outcome == Purchased {
				call.Result.Order = sale.place(call.Request)
				placed = append(placed, call.Result.Order.Order)
			}
		}
		if l.after = noteOf(sale.voucher); len(placed) > 0 {
			entry := newFeedEntry(sale.row, true, packIDs(placed, orderID), sale.now)
			moves = append(moves, moveOf(sale.row, before, database.Purchases{Orders: placed, Entry: entry}))
		}
	}
	return saveStock(ctx, tx, moves...)
}

func questionOf[Result any](voucherID string, calls []*batch.Call[claim, Result]) database.Question {
	q := database.Question{VoucherID: voucherID, RequestIDs: make([]string, 0, len(calls))}
	q.Buyers = pluck(calls, func(call *batch.Call[claim, Result]) string { return call.Request.buyer.ID })
	for _, call := range calls {
		if id := call.Request.requestID; id != nil {
			q.RequestIDs = append(q.RequestIDs, *id)
		}
	}
	return q
}

// A sale is a voucher and its buyers' orders while a batch is being decided.
type sale struct {
	moment
	row *ent.Voucher
	// voucher is the view of row that the batch's answers share.
	voucher *Voucher
	orders  map[string][]*ent.Order
	db      *database.DB
}

func (s *Service) newSale(standing database.Standing) *sale {
	return &sale{
		now:     standing.Now,
		row:     standing.Voucher,
		voucher: voucherAt(standing.Voucher, standing.Now),
		orders:  groupBy(standing.Orders, func(o *ent.Order) string { return o.UserID }),
		db:      s.db,
	}
}

// answer changes nothing. If it says Purchased, the order is still to be placed.
func (s *sale) answer(c claim) Purchase {
	outcome, own := decide(s.row, s.orders[c.buyer.ID], c, s.now)
	switch {
	case own != nil:
		return final(outcome, s.view(own, c))
	case outcome == NotStarted:
		return notStarted(s.row.StartsAt.Sub(s.now))
	}
	return final(outcome, nil)
}

func (s *sale) place(c claim) *Order {
	own := s.orders[c.buyer.ID]
	o := newOrder(s.row, own, c, &s.moment)
	s.orders[c.buyer.ID] = append(own, o)
	countStock(s.row, o.Status, 1)
	s.voucher.Status = voucherStatus(s.row, s.now)
	return s.view(o, c)
}

func (s *sale) view(o *ent.Order, c claim) *Order {
	return viewOrder(s.db, c.buyer, o, s.voucher)
}
