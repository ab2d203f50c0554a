package service

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
)

// When a crowd is spread over many vouchers, each batch is too small to repay a
// transaction, so the batches of several vouchers share one. It takes only the
// rows that are free, and therefore no voucher can hold up another. A batch
// that it leaves out has a transaction of its own.

const (
	// sharedLanes is how many shared transactions run side by side.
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
	return s.shared.Do(ctx, maphash.String(laneSeed, l.VoucherID)%sharedLanes, l)
}

func (s *Service) sellTogether(_ uint64, calls []*sharedCall) error {
	if calls = batch.Wanted(calls); len(calls) == 0 {
		return nil
	}
	var held []*sharedCall
	err := s.db.Write(context.Background(), func(ctx context.Context, tx *database.Session) error {
		questions := make([]database.Question, len(calls))
		for i, call := range calls {
			questions[i] = call.Request.Question
		}
		standings, err := tx.HoldFreeSales(ctx, questions)
		if err != nil {
			return err
		}
		var lots []*lot
		for _, call := range calls {
			if standing, ok := standings[call.Request.VoucherID]; ok {
				call.Request.standing = standing
				lots, held = append(lots, call.Request), append(held, call)
			}
		}
		return s.placeOrders(ctx, tx, lots...)
	})
	if errors.Is(err, database.ErrUnavailable) {
		return err
	}
	// After any other failure each lot tries alone, so that only the one at fault fails.
	for _, call := range held {
		call.Result = err == nil
	}
	return nil
}
