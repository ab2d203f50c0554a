package cli

import (
	"context"
	"fmt"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
)

type migrateCommand struct {
	app.DatabaseFlag `embed:""`
}

func (c *migrateCommand) Run(ctx context.Context, t terminal) error {
	db, applied, err := c.OpenDatabase(ctx, database.Options{Create: true})
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "The database is up to date. Migrations applied now: %d.\n", applied)
	return db.Close()
}
