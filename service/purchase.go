package service

import (
	"context"
	"errors"

	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/service/access"
)

// A claim is one buyer's request for a unit, as it waits in a batch.
type claim struct {
	buyer     access.Caller
	requestID *string
}

// Purchase buys one unit for the buyer. It is safe to repeat. Its only errors
// are bad input and no sign-in: overload and outages are outcomes.
func (s *Service) Purchase(ctx context.Context, buyer access.Caller, voucherID string, requestID *string) (Purchase, error) {
	if err := requireUser(buyer); err != nil {
		return Purchase{}, err
	}
	var v validation
	voucherID = v.line("voucherId", voucherID, maxID)
	if requestID != nil {
		v.exact("requestId", *requestID, maxID)
	}
	if err := v.err(); err != nil {
		return Purchase{}, err
	}

	result, err := s.purchase(ctx, voucherID, claim{buyer: buyer, requestID: requestID})
	switch {
	case errors.Is(err, batch.ErrFull):
		result = overloaded()
	case err != nil:
		if ctx.Err() == nil {
			s.log.ErrorContext(ctx, "a purchase failed", "voucher", voucherID, "error", err)
		}
		result = retryable(Unavailable, soon())
	}
	s.metrics.outcomes[result.Outcome].Inc()
	return result, nil
}

func (s *Service) purchase(ctx context.Context, voucherID string, c claim) (Purchase, error) {
	if s.closed.Contains(voucherID) {
		if found, err := join(ctx, s.lookups, voucherID, c); err != nil || found.settled {
			return found.Purchase, err
		}
	}
	if exists, err := s.catalogue.exists(ctx, voucherID); !exists {
		return final(NotFound, nil), err
	}
	if s.purchases.Full(voucherID) {
		return Purchase{}, batch.ErrFull
	}

	lock, err := s.lockBuyer(ctx, c.buyer.ID)
	switch {
	case err == nil:
		defer s.release(lock) // after the commit, so that the buyer's next request sees this order
		return join(lock.Context(), s.purchases, voucherID, c)
	case errors.Is(err, locker.ErrUnavailable) && s.sellWithoutLock:
		return join(ctx, s.purchases, voucherID, c)
	}

	// With no lock there is no buying, but a winner must still hear of the win.
	if found, lookErr := join(ctx, s.lookups, voucherID, c); lookErr != nil || found.settled {
		return found.Purchase, lookErr
	}
	if errors.Is(err, locker.ErrBusy) {
		return retryable(InProgress, soon()/2), nil
	}
	return Purchase{}, err
}

// join waits for the voucher's next batch. The batch drops the claim if ctx has
// ended by its turn, but the wait goes on, because it may be committing already.
func join[Result any](ctx context.Context, queue *batch.Queue[string, claim, Result], voucherID string, c claim) (Result, error) {
	call, err := queue.Submit(ctx, voucherID, c)
	if err != nil {
		var none Result
		return none, err
	}
	return call.Wait(context.Background())
}

// lockBuyer lines up one user's purchases across all replicas.
func (s *Service) lockBuyer(ctx context.Context, userID string) (*locker.Lock, error) {
	// When selling goes on regardless, only one purchase at a time should pay
	// for finding out that the lock service is still down.
	if s.lockDown.Load() {
		if !s.lockProbing.CompareAndSwap(false, true) {
			return nil, locker.ErrUnavailable
		}
		defer s.lockProbing.Store(false)
	}
	lock, err := s.locks.Acquire(ctx, "lock:order:"+userID, locker.Wait(s.lockWait))
	if down := errors.Is(err, locker.ErrUnavailable); s.sellWithoutLock && s.lockDown.CompareAndSwap(!down, down) {
		if down {
			s.log.WarnContext(ctx, "the lock service is down; selling on the database's guards alone", "error", err)
		} else {
			s.log.InfoContext(ctx, "the lock service is back")
		}
	}
	return lock, err
}

// release lets the answer go ahead of the round trip, unless the buyer's next
// request, on another replica, would be refused for arriving first.
func (s *Service) release(lock *locker.Lock) {
	if s.lockWait > 0 {
		lock.ReleaseAsync()
	} else if err := lock.Release(context.Background()); err != nil {
		s.log.Warn("a buyer's lock was not released cleanly", "error", err)
	}
}
