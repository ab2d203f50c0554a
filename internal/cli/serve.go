package cli

import (
	"context"

	"github.com/voucherd/voucherd/internal/app"
)

type serveCommand struct {
	app.Config `embed:""`
}

func (c *serveCommand) Run(ctx context.Context, t terminal) error {
	server, err := app.Open(ctx, c.Config, t.err)
	if err != nil {
		return err
	}
	return server.Run(ctx)
}
