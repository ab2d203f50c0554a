package graph

import (
	"context"
	"time"

	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/graph/generated"
	"github.com/voucherd/voucherd/internal/gqlhttp"
	"github.com/voucherd/voucherd/service"
)

func (r *resolver) Now(ctx context.Context) (*time.Time, error) {
	now, err := r.service.Now(ctx)
	return &now, err
}

func (r *resolver) Voucher(ctx context.Context, id string) (*service.Voucher, error) {
	return r.service.Voucher(ctx, gqlhttp.Caller(ctx), id)
}

func (r *resolver) Vouchers(ctx context.Context, status *service.VoucherStatus, shopID *string, first int, after *string) (*generated.VoucherConnection, error) {
	filter := service.VoucherFilter{Status: status, ShopID: shopID}
	page, err := r.service.Vouchers(ctx, gqlhttp.Caller(ctx), filter, service.PageRequest{First: first, After: after})
	return new(generated.VoucherConnection(page)), err
}

func (r *resolver) Order(ctx context.Context, id string) (*service.Order, error) {
	return r.service.Order(ctx, gqlhttp.Caller(ctx), id)
}

func (r *resolver) MyOrders(ctx context.Context, voucherID *string, first int, after *string) (*generated.OrderConnection, error) {
	page, err := r.service.MyOrders(ctx, gqlhttp.Caller(ctx), voucherID, service.PageRequest{First: first, After: after})
	return new(generated.OrderConnection(page)), err
}

func (r *resolver) Orders(ctx context.Context, voucherID, userID *string, status *order.Status, paymentReference, code *string, first int, after *string) (*generated.OrderConnection, error) {
	filter := service.OrderFilter{VoucherID: voucherID, UserID: userID, Status: status, PaymentReference: paymentReference, Code: code}
	page, err := r.service.Orders(ctx, gqlhttp.Caller(ctx), filter, service.PageRequest{First: first, After: after})
	return new(generated.OrderConnection(page)), err
}

func (r *resolver) Payments(ctx context.Context, status *payment.Status, first int, after *string) (*generated.PaymentConnection, error) {
	page, err := r.service.Payments(ctx, gqlhttp.Caller(ctx), status, service.PageRequest{First: first, After: after})
	return new(generated.PaymentConnection(page)), err
}

func (r *resolver) CheckCode(ctx context.Context, code string) (*service.CodeCheck, error) {
	return r.service.CheckCode(ctx, gqlhttp.Caller(ctx), code)
}

func (r *resolver) OrderEvents(ctx context.Context, first int, after *string) (*generated.OrderEventConnection, error) {
	page, err := r.service.OrderEvents(ctx, gqlhttp.Caller(ctx), service.PageRequest{First: first, After: after})
	return new(generated.OrderEventConnection(page)), err
}
