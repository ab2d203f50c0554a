package graph

import (
	"context"

	"github.com/voucherd/voucherd/graph/generated"
	"github.com/voucherd/voucherd/internal/gqlhttp"
	"github.com/voucherd/voucherd/service"
)

func (r *resolver) Subscription() generated.SubscriptionResolver { return r }

func (r *resolver) VoucherChanged(ctx context.Context, id string) (<-chan *service.Voucher, error) {
	return r.service.WatchVoucher(ctx, gqlhttp.Caller(ctx), id)
}
