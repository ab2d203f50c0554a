package database

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"time"

	"entgo.io/ent/dialect"
	"github.com/pressly/goose/v3"

	"github.com/voucherd/voucherd/ent/migrations"
)

// versionTable is not goose's usual one, which another program in the database may own.
const versionTable = "voucherd_migrations"

// migrationRetry is how often a process tries for the migration lock.
const migrationRetry = 50 * time.Millisecond

// Migrate applies the migrations that the database lacks and returns how many
// there were. Processes that start together take turns.
func (db *DB) Migrate(ctx context.Context) (int, error) {
	conn, done, err := db.engine.openAlone(ctx)
	if err != nil {
		return 0, fmt.Errorf("lock %s for migration: %w", db.engine.place, err)
	}
	defer done()
	provider, err := db.migrations(conn)
	if err != nil {
		return 0, err
	}
	current, err := provider.GetDBVersion(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the version of %s: %w", db.engine.place, err)
	}
	if latest := latestVersion(provider); current > latest {
		return 0, errNewer(current, latest)
	}
	applied, err := provider.Up(ctx)
	if err != nil {
		return 0, fmt.Errorf("migrate %s: %w", db.engine.place, err)
	}
	return len(applied), nil
}

// CheckVersion fails unless the tables are those that this release expects.
// It writes nothing, so it works on a standby and for a read-only user.
func (db *DB) CheckVersion(ctx context.Context) error {
	provider, err := db.migrations(db.readers.DB)
	if err != nil {
		return err
	}
	var current int64
	err = db.readers.QueryRowContext(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&current)
	switch latest := latestVersion(provider); {
	case err != nil:
		return fmt.Errorf("found no voucherd tables in %s (`voucherd migrate` creates them): %w", db.engine.place, err)
	case current > latest:
		return errNewer(current, latest)
	case current < latest:
		return fmt.Errorf("the database is at version %d and this release needs %d: run `voucherd migrate`", current, latest)
	}
	return nil
}

func (db *DB) migrations(conn *sql.DB) (*goose.Provider, error) {
	folder, gooseDialect := "sqlite", goose.DialectSQLite3
	if db.engine.dialect == dialect.Postgres {
		folder, gooseDialect = "postgres", goose.DialectPostgres
	}
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(gooseDialect, conn, files, goose.WithTableName(versionTable))
}

func latestVersion(provider *goose.Provider) int64 {
	sources := provider.ListSources()
	return sources[len(sources)-1].Version
}

func errNewer(current, latest int64) error {
	return fmt.Errorf("the database is at version %d, from a newer release than this one, which knows version %d: upgrade voucherd", current, latest)
}
