// Package graph is the GraphQL API: the schema in graph/schema, and resolvers
// that pass each field to the service. Rules, permissions included, are there.
package graph

//go:generate go tool gqlgen generate

import (
	"context"
	"net/http"
	"time"

	"github.com/voucherd/voucherd/graph/generated"
	"github.com/voucherd/voucherd/internal/gqlhttp"
	"github.com/voucherd/voucherd/internal/ratelimit"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const purchaseField = "purchaseVoucher"

// PurchaseFunc resolves purchaseVoucher, as Service.Purchase does.
type PurchaseFunc func(ctx context.Context, buyer access.Caller, voucherID string, requestID *string) (service.Purchase, error)

// Config is what the API is built from.
type Config struct {
	Service *service.Service
	// Purchase is Service.Purchase, except where another design is measured against it.
	Purchase PurchaseFunc
	// BuyerRate limits each user who has no staff role.
	BuyerRate ratelimit.Rate
	// HTTP needs only what does not depend on the schema: tokens, logs, metrics and traces.
	HTTP gqlhttp.Config
}

// NewHandler serves the API.
func NewHandler(config Config) http.Handler {
	r := &resolver{service: config.Service, purchase: config.Purchase, buyers: ratelimit.New(config.BuyerRate)}
	config.HTTP.Solo = []string{purchaseField}
	config.HTTP.Public = []string{"voucher", "vouchers"}
	config.HTTP.Admit = r.admit
	config.HTTP.Present = present
	return gqlhttp.New(generated.NewExecutableSchema(generated.Config{Resolvers: r}), config.HTTP)
}

type resolver struct {
	service  *service.Service
	purchase PurchaseFunc
	buyers   *ratelimit.Limiter
}

func (r *resolver) Query() generated.QueryResolver       { return r }
func (r *resolver) Mutation() generated.MutationResolver { return r }

// admit applies the buyers' rate to all but purchases, for which it is an outcome.
func (r *resolver) admit(_ context.Context, caller access.Caller, op gqlhttp.Operation) error {
	if op.Mutation && len(op.Fields) == 1 && op.Fields[0] == purchaseField {
		return nil
	}
	if wait, ok := r.spend(caller, max(1, len(op.Fields))); !ok {
		return &gqlhttp.Error{
			Code: gqlhttp.RateLimited, Limit: "user_rate", RetryAfter: wait,
			Message: "The limit on requests per user has been reached. Wait a moment.",
		}
	}
	return nil
}

// spend counts fields and not requests, since aliases put many in one request.
// Staff act for many buyers, and anonymous callers reach only the catalogue,
// whose use of the database has a bound of its own.
func (r *resolver) spend(caller access.Caller, fields int) (wait time.Duration, ok bool) {
	if !caller.SignedIn() || caller.Has(access.Staff) {
		return 0, true
	}
	return r.buyers.TakeN(caller.ID, fields)
}
