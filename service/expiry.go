package service

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/predicate"
	"github.com/voucherd/voucherd/internal/database"
)

const (
	expiryInterval = 400 * time.Millisecond
	// expiryWorkers is how many vouchers are swept at once: enough that a stuck
	// one holds up no other, and few enough to leave connections for the sale.
	expiryWorkers = 6
)

// ExpireOrders returns the units of unpaid orders to their sales until ctx ends.
// Every replica runs it. The rule is checked again under the voucher's row, so
// two replicas that pick the same order only waste a read.
func (s *Service) ExpireOrders(ctx context.Context) {
	sweeping := map[string]bool{}
	swept := make(chan string, expiryWorkers)
	for ctx.Err() == nil {
		for len(swept) > 0 {
			delete(sweeping, <-swept)
		}
		ids, more := s.vouchersToSweep(ctx, slices.Collect(maps.Keys(sweeping)))
		for _, id := range ids {
			if len(sweeping) == expiryWorkers {
				delete(sweeping, <-swept)
			}
			sweeping[id] = true
			go func() {
				s.sweep(ctx, id)
				swept <- id
			}()
		}
		if !more {
			pause(ctx, expiryInterval)
		}
	}
	for range sweeping {
		<-swept
	}
}

// vouchersToSweep also reports whether there may be more than it returns.
func (s *Service) vouchersToSweep(ctx context.Context, except []string) (ids []string, more bool) {
	due, now, err := s.dueOrders(ctx, order.VoucherIDNotIn(except...))
	switch {
	case err != nil && ctx.Err() == nil:
		s.log.ErrorContext(ctx, "cannot look for orders to expire", "error", err)
	case len(due) > 0:
		s.metrics.expiryLag.Set(now.Sub(*due[0].ExpiresAt).Seconds())
	case len(except) == 0:
		s.metrics.expiryLag.Set(0)
	}
	return pluck(due, func(o *ent.Order) string { return o.VoucherID }), len(due) == batchSize
}

// sweep expires a voucher's due orders, a batch at a time.
func (s *Service) sweep(ctx context.Context, voucherID string) {
	for {
		due, _, err := s.dueOrders(ctx, order.VoucherID(voucherID))
		if err == nil {
			err = s.expireAll(ctx, due)
		}
		if err != nil && ctx.Err() == nil {
			s.log.ErrorContext(ctx, "cannot expire orders", "voucher", voucherID, "error", err)
			pause(ctx, expiryInterval)
		}
		if err != nil || len(due) < batchSize {
			return
		}
	}
}

func (s *Service) expireAll(ctx context.Context, due []*ent.Order) error {
	calls := make([]*changeCall, len(due))
	for i, o := range due {
		var err error
		if calls[i], err = s.changes.Submit(ctx, o.VoucherID, change{order: o, rule: expire}); err != nil {
			return err
		}
	}
	for _, call := range calls {
		if _, err := call.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// dueOrders reads up to a batch of orders that are past payBy, oldest first.
func (s *Service) dueOrders(ctx context.Context, which predicate.Order) (due []*ent.Order, now time.Time, err error) {
	err = s.db.ReadForAll(ctx, func(ctx context.Context, db *database.Session) error {
		if now, err = db.Now(ctx); err != nil {
			return err
		}
		due, err = db.Order.Query().Where(order.ExpiresAtLTE(now), which).Order(order.ByExpiresAt()).Limit(batchSize).
			Select(order.FieldVoucherID, order.FieldExpiresAt).All(ctx)
		return err
	})
	return due, now, err
}

// pause sleeps unless ctx ends first.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
