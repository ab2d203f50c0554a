package service

import (
	"context"
	"hash/maphash"

	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
)

// When a crowd is spread over many vouchers, each batch is too small to repay a
// transaction, so the batches of several vouchers share one. It takes only the
// vouchers that will not hold up the rest. A batch that it leaves out, or fails
// to sell, has a transaction of its own.

const (
	// sharedLanes is how many shared transactions run side by side. With no more
	// vouchers selling than that, there is nothing to gain.
	sharedLanes = 4
	// A shared transaction has at most sharedLots lots, of at most smallLot claims each.
	sharedLots, smallLot = 64, 32
)

var laneSeed = maphash.MakeSeed()

// A sharedCall's result tells whether its lot was sold.
type sharedCall = batch.Call[*lot, bool]

func (s *Service) offerToShare(ctx context.Context, l *lot) (sold bool, err error) {
	if len(l.calls) > smallLot || s.purchases.Keys() <= sharedLanes {
		return false, nil
	}
	return s.shared.Do(ctx, maphash.String(laneSeed, l.voucherID)%sharedLanes, l)
}

func (s *Service) sellTogether(_ uint64, calls []*sharedCall) error {
	if calls = batch.Wanted(calls); len(calls) == 0 {
		return nil
	}
	questions := make([]database.Question, len(calls))
	for i, call := range calls {
		questions[i] = questionOf(call.Request.voucherID, call.Request.calls)
	}
	var held []*sharedCall
	err := s.db.WriteQuickSales(context.Background(), questions, func(ctx context.Context, tx *database.Session, standings map[string]database.Standing) error {
		var lots []*lot
		for _, call := range calls {
			if standing, ok := standings[call.Request.voucherID]; ok {
				call.Request.standing = standing
				lots, held = append(lots, call.Request), append(held, call)
			}
		}
		return s.placeOrders(ctx, tx, lots...)
	})
	if err != nil {
		// Even if it has committed after all, a second try is as safe as a buyer's retry.
		s.log.Warn("a shared transaction failed, so its vouchers will try alone", "vouchers", len(calls), "error", err)
		return nil
	}
	for _, call := range held {
		call.Result = true
	}
	return nil
}
