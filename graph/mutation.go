package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/voucherd/voucherd/graph/generated"
	"github.com/voucherd/voucherd/internal/gqlhttp"
	"github.com/voucherd/voucherd/service"
)

func (r *resolver) PurchaseVoucher(ctx context.Context, voucherID string, requestID *string) (*service.Purchase, error) {
	ctx, buyer := gqlhttp.Unwrap(ctx)
	if wait, ok := r.spend(buyer, 1); !ok {
		return new(r.service.RefuseTooFast(wait)), nil
	}
	result, err := r.purchase(ctx, buyer, voucherID, requestID)
	return &result, err
}

func (r *resolver) CreateVoucher(ctx context.Context, input service.NewVoucher) (*generated.VoucherPayload, error) {
	return voucherPayload(r.service.CreateVoucher(ctx, gqlhttp.Caller(ctx), input))
}

func (r *resolver) UpdateVoucher(ctx context.Context, id string, input generated.UpdateVoucherInput) (*generated.VoucherPayload, error) {
	return voucherPayload(r.service.UpdateVoucher(ctx, gqlhttp.Caller(ctx), id, service.VoucherEdit{
		Title:                edit(input.Title),
		Description:          edit(input.Description),
		Price:                edit(input.Price),
		FaceValue:            edit(input.FaceValue),
		PerUserLimit:         edit(input.PerUserLimit),
		StartsAt:             edit(input.StartsAt),
		EndsAt:               edit(input.EndsAt),
		Paused:               edit(input.Paused),
		PaymentWindowSeconds: edit(input.PaymentWindowSeconds),
		RedeemableUntil:      edit(input.RedeemableUntil),
	}))
}

func (r *resolver) SetVoucherTotalStock(ctx context.Context, id string, totalStock int) (*generated.VoucherPayload, error) {
	return voucherPayload(r.service.SetTotalStock(ctx, gqlhttp.Caller(ctx), id, totalStock))
}

func (r *resolver) ConfirmPayment(ctx context.Context, orderID, reference string, amount service.Money) (*generated.PaymentPayload, error) {
	return paymentPayload(r.service.ConfirmPayment(ctx, gqlhttp.Caller(ctx), orderID, reference, amount))
}

func (r *resolver) ConfirmRefund(ctx context.Context, reference string) (*generated.PaymentPayload, error) {
	return paymentPayload(r.service.ConfirmRefund(ctx, gqlhttp.Caller(ctx), reference))
}

func (r *resolver) CancelOrder(ctx context.Context, id string, reason *string) (*generated.OrderPayload, error) {
	return orderPayload(r.service.CancelOrder(ctx, gqlhttp.Caller(ctx), id, reason))
}

func (r *resolver) RedeemCode(ctx context.Context, code, requestID string) (*generated.RedeemCodePayload, error) {
	check, err := r.service.RedeemCode(ctx, gqlhttp.Caller(ctx), code, requestID)
	refusals, err := userErrors(err)
	return &generated.RedeemCodePayload{Check: check, UserErrors: refusals}, err
}

func (r *resolver) UndoRedemption(ctx context.Context, eventID, reason string) (*generated.OrderPayload, error) {
	return orderPayload(r.service.UndoRedemption(ctx, gqlhttp.Caller(ctx), eventID, reason))
}

func edit[T any](field graphql.Omittable[*T]) service.Edit[T] {
	return service.Edit[T]{Given: field.IsSet(), Value: field.Value()}
}

func voucherPayload(v *service.Voucher, err error) (*generated.VoucherPayload, error) {
	refusals, err := userErrors(err)
	return &generated.VoucherPayload{Voucher: v, UserErrors: refusals}, err
}

func orderPayload(o *service.Order, err error) (*generated.OrderPayload, error) {
	refusals, err := userErrors(err)
	return &generated.OrderPayload{Order: o, UserErrors: refusals}, err
}

func paymentPayload(p *service.Payment, err error) (*generated.PaymentPayload, error) {
	refusals, err := userErrors(err)
	return &generated.PaymentPayload{Payment: p, UserErrors: refusals}, err
}
