package service

import (
	"context"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/ratelimit"
	"github.com/voucherd/voucherd/service/access"
)

// codeGuessRate limits each user's failed look-ups. It is far above a cashier's typing.
var codeGuessRate = ratelimit.Rate{PerSecond: 0.5, Burst: 20}

// findByCode returns the order with its events, or nil if the code is not one
// of a voucher that the caller may see. That counts as a failed guess.
func (s *Service) findByCode(ctx context.Context, caller access.Caller, code string, maySee func(*ent.Voucher) bool) (*Order, error) {
	// One look-up at a time for each user. A guess is paid for before it is
	// made, and a burst of good codes must not spend what it would get back.
	return s.codeLookups.Do(ctx, caller.ID, codeLookup{caller: caller, code: code, maySee: maySee})
}

type codeLookup struct {
	caller access.Caller
	code   string
	maySee func(*ent.Voucher) bool
}

func (s *Service) lookUpCode(userID string, calls []*batch.Call[codeLookup, *Order]) error {
	call := calls[0]
	if wait, ok := s.codeGuesses.Take(userID); !ok {
		return &Error{Code: CodeRateLimited, Message: "The limit on failed code look-ups has been reached. Wait a moment.", RetryAfter: wait}
	}
	bits, ok := parseCode(call.Request.code)
	if !ok {
		return nil
	}
	err := s.db.Read(call.Context, func(ctx context.Context, db *database.Session) error {
		rows, err := db.Order.Query().Where(order.CodeBits(bits)).WithEvents(inOrder).All(ctx)
		if err != nil {
			return err
		}
		orders, err := s.viewOrders(ctx, db, call.Request.caller, rows)
		if len(orders) == 1 && call.Request.maySee(orders[0].Voucher.Voucher) {
			call.Result = orders[0]
		}
		return err
	})
	if call.Result != nil || err != nil {
		s.codeGuesses.Refund(userID)
	}
	return err
}
