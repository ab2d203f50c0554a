package service

import (
	"context"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
)

type purchaseCall = batch.Call[claim, Purchase]

// sell decides a batch of claims in one transaction. Nobody sees a result
// unless it returns nil, which is after the commit.
func (s *Service) sell(voucherID string, calls []*purchaseCall) (err error) {
	if calls = batch.Wanted(calls); len(calls) == 0 {
		return nil
	}
	ctx, done := s.metrics.purchaseBatches.begin(voucherID, len(calls))
	defer func() { done(err) }()

	var after note
	err = s.db.Write(ctx, func(ctx context.Context, tx *database.Session) error {
		standing, err := tx.LockSale(ctx, voucherID, buyersOf(calls))
		if err != nil {
			return err
		}
		sale, before := s.newSale(standing), stockOf(standing.Voucher)
		var placed []*ent.Order
		for _, call := range batch.Wanted(calls) { // a caller may have gone, or lost its lock, during the wait for the row
			if call.Result = sale.answer(call.Request); call.Result.Outcome == Purchased {
				call.Result.Order = sale.place(call.Request)
				placed = append(placed, call.Result.Order.Order)
			}
		}
		if after = noteOf(sale.voucher); len(placed) == 0 {
			return nil
		}
		if err := saveStock(ctx, tx, sale.row, before); err != nil {
			return err
		}
		ids := packIDs(placed, orderID)
		return tx.InsertPurchases(ctx, placed, newFeedEntry(sale.row, true, ids, sale.now))
	})
	if err == nil && after.status != VoucherOnSale {
		s.closed.Add(voucherID, after)
	}
	return err
}

func buyersOf[Result any](calls []*batch.Call[claim, Result]) database.Buyers {
	buyers := database.Buyers{RequestIDs: make([]string, 0, len(calls))}
	buyers.IDs = pluck(calls, func(call *batch.Call[claim, Result]) string { return call.Request.buyer.ID })
	for _, call := range calls {
		if id := call.Request.requestID; id != nil {
			buyers.RequestIDs = append(buyers.RequestIDs, *id)
		}
	}
	return buyers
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
		moment:  moment{now: standing.Now},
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
