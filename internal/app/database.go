package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/voucherd/voucherd/internal/database"
)

// DatabaseFlag is shared by every command that uses the database.
type DatabaseFlag struct {
	Database string `default:"sqlite:voucherd.db" help:"sqlite:PATH or postgres://USER:PASSWORD@HOST:PORT/NAME."`
}

// OpenDatabase connects, and makes sure that the tables are this release's. It
// migrates them only if options.Create is set, and says how many steps that took.
func (f DatabaseFlag) OpenDatabase(ctx context.Context, options database.Options) (db *database.DB, migrations int, err error) {
	if db, err = database.Open(ctx, f.Database, options); err != nil {
		return nil, 0, fmt.Errorf("--database: %w", err)
	}
	if options.Create {
		migrations, err = db.Migrate(ctx)
	} else {
		err = db.CheckVersion(ctx)
	}
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("--database: %w", err), db.Close())
	}
	return db, migrations, nil
}
