package main

import (
	"context"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// ceiling is the server with nothing behind it: HTTP, the token check and gqlgen.
func ceiling(_ context.Context, config *app.Config) error {
	config.Purchase = func(context.Context, access.Caller, string, *string) (service.Purchase, error) {
		return service.Purchase{Outcome: service.SoldOut}, nil
	}
	return nil
}
