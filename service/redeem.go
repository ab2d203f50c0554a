package service

import (
	"context"
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/service/access"
)

// CodeCheck is what a cashier may know about a code.
type CodeCheck struct {
	Voucher     *Voucher
	FaceValue   *Money
	Redeemable  bool
	OrderStatus order.Status
	RedeemedAt  *time.Time
	RedeemedBy  *string
}

func newCodeCheck(o *ent.Order, v *Voucher, now time.Time) *CodeCheck {
	check := &CodeCheck{Voucher: v, FaceValue: storedMoney(o.FaceAmount, o.FaceCurrency), Redeemable: redeemable(o, now), OrderStatus: o.Status}
	if e := redemption(o); e != nil {
		check.RedeemedAt, check.RedeemedBy = &e.At, e.Actor
	}
	return check
}

// CheckCode returns nil for an unknown code and for another shop's.
func (s *Service) CheckCode(ctx context.Context, caller access.Caller, code string) (*CodeCheck, error) {
	if err := requireRole(caller, access.Cashier); err != nil {
		return nil, err
	}
	found, err := s.findByCode(ctx, caller, code, inShopOf(caller))
	if found == nil {
		return nil, err
	}
	now, err := s.Now(ctx)
	return newCodeCheck(found.Order, found.Voucher, now), err
}

// RedeemCode uses a code up. A refusal of a known code comes with its check,
// which tells the till when it was redeemed and by whom.
func (s *Service) RedeemCode(ctx context.Context, caller access.Caller, code, requestID string) (*CodeCheck, error) {
	if err := requireRole(caller, access.Cashier); err != nil {
		return nil, err
	}
	var v validation
	if v.exact("requestId", requestID, maxID); v.err() != nil {
		return nil, v.err()
	}
	found, err := s.findByCode(ctx, caller, code, inShopOf(caller))
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, refuse(CodeNotFound, "code", "This shop has no such code. A code has %d letters and digits.", codeLength)
	}
	o, f, err := s.change(ctx, caller, change{order: found.Order, rule: redeem(caller.ID, requestID)})
	if o == nil {
		return nil, err
	}
	return newCodeCheck(o.Order, o.Voucher, f.now), err
}

// UndoRedemption makes a code redeemable again. It names the REDEEMED event, so
// that a late repeat cannot undo a later redemption.
func (s *Service) UndoRedemption(ctx context.Context, caller access.Caller, eventID, reason string) (*Order, error) {
	if err := requireRole(caller, access.Support); err != nil {
		return nil, err
	}
	var v validation
	id, why := v.rowID("eventId", eventID), v.prose("reason", &reason, maxReason)
	if why == nil {
		v.fail("reason", "must not be empty")
	}
	if err := v.err(); err != nil {
		return nil, err
	}
	redeemed := event.And(event.ID(id), event.KindEQ(event.KindRedeemed))
	target, err := s.locate(ctx, caller, orderOf(event.Table, event.FieldOrderID, redeemed))
	if err != nil {
		return nil, err
	}
	if target == nil {
		return nil, refuse(CodeNotFound, "eventId", "There is no REDEEMED event with this id.")
	}
	o, _, err := s.change(ctx, caller, change{order: target, rule: undoRedemption(id, why)})
	return o, err
}

// inShopOf matches a cashier who has no shop to the vouchers that have none.
func inShopOf(cashier access.Caller) func(*ent.Voucher) bool {
	return func(v *ent.Voucher) bool {
		shop := ""
		if v.ShopID != nil {
			shop = *v.ShopID
		}
		return cashier.Has(access.Admin) || shop == cashier.Shop && visible(v, cashier)
	}
}
