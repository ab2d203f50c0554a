package service

import (
	"context"

	"github.com/voucherd/voucherd/service/access"
)

// CancelOrder returns an order's unit to the sale, and makes its payment due
// for refund. A buyer may cancel only what is unpaid or free.
func (s *Service) CancelOrder(ctx context.Context, caller access.Caller, id string, reason *string) (*Order, error) {
	if err := requireUser(caller); err != nil {
		return nil, err
	}
	var v validation
	v.rowID("id", id)
	if reason = v.prose("reason", reason, maxReason); v.err() != nil {
		return nil, v.err()
	}
	target, err := s.Order(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	if target == nil {
		return nil, refuse(CodeNotFound, "id", "There is no such order.")
	}
	if target.UserID != caller.ID {
		if err := requireRole(caller, access.Support); err != nil {
			return nil, err
		}
	}
	cancelled, _, err := s.change(ctx, caller, change{order: target.Order, rule: cancel(caller, reason)})
	return cancelled, err
}
