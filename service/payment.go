package service

import (
	"bytes"
	"context"
	"slices"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/ent/predicate"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// ConfirmPayment records money received. Whatever cannot be applied to the
// order is recorded as due for refund, so no money for a known order is lost.
func (s *Service) ConfirmPayment(ctx context.Context, caller access.Caller, orderID, reference string, amount Money) (*Payment, error) {
	if err := requireRole(caller, access.Payments); err != nil {
		return nil, err
	}
	var v validation
	id := v.rowID("orderId", orderID)
	reference = v.line("reference", reference, maxReference)
	amount = v.money("amount", &amount)
	if err := v.err(); err != nil {
		return nil, err
	}
	return s.changePayment(ctx, caller, order.ID(id), reference, pay(reference, amount),
		refuse(CodeNotFound, "orderId", "There is no such order."))
}

// ConfirmRefund records that a payment which was due for refund has been sent back.
func (s *Service) ConfirmRefund(ctx context.Context, caller access.Caller, reference string) (*Payment, error) {
	if err := requireRole(caller, access.Payments); err != nil {
		return nil, err
	}
	var v validation
	if reference = v.line("reference", reference, maxReference); v.err() != nil {
		return nil, v.err()
	}
	return s.changePayment(ctx, caller, paidWith(reference), reference, refund,
		refuse(CodeNotFound, "reference", "There is no payment with this reference."))
}

func (s *Service) changePayment(ctx context.Context, caller access.Caller, which predicate.Order, reference string, r rule, notFound error) (*Payment, error) {
	target, err := s.locate(ctx, caller, which)
	if err != nil {
		return nil, err
	}
	if target == nil {
		return nil, notFound
	}
	o, f, err := s.change(ctx, caller, change{order: target, reference: reference, rule: r})
	if err != nil {
		return nil, err
	}
	return &Payment{Payment: f.referenced, Order: o}, nil
}

// Payments lists payments, oldest first.
func (s *Service) Payments(ctx context.Context, caller access.Caller, status *payment.Status, request PageRequest) (page Page[Payment], err error) {
	if err := requireRole(caller, access.Payments|access.Support); err != nil {
		return page, err
	}
	var v validation
	status, start := v.oneOf("status", status, paymentStatuses), v.page(request, isRowID)
	if err := v.err(); err != nil {
		return page, err
	}
	err = s.db.Snapshot(ctx, func(ctx context.Context, db *database.Session) error {
		rows, err := eachStatus(status, paymentStatuses, func(status payment.Status) ([]*ent.Payment, error) {
			return db.Payment.Query().Where(payment.StatusEQ(status), paymentVisibleTo(caller), start.oldestFirst(payment.FieldReceivedAt)).
				Limit(request.First + 1).All(ctx)
		})
		if err != nil {
			return err
		}
		slices.SortFunc(rows, func(a, b *ent.Payment) int { return bytes.Compare(a.ID[:], b.ID[:]) })
		rows = rows[:min(len(rows), request.First+1)]
		orders, err := s.ordersByID(ctx, db, caller, pluck(rows, orderOfPayment))
		payments := make([]*Payment, len(rows))
		for i, row := range rows {
			payments[i] = &Payment{Payment: row, Order: orders[row.OrderID]}
		}
		page = cut(payments, request.First, func(p *Payment) place { return place{p.ReceivedAt, p.ID.String()} })
		return err
	})
	return page, err
}
