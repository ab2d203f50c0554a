package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"entgo.io/ent/dialect"
	"github.com/lib/pq"
)

// The settings travel with each transaction, because PgBouncer passes on none
// that are made per connection.
//
// A replica that freezes while it holds a voucher's row cannot time itself out,
// so the server does; the others give up sooner than that, to answer in time.
// synchronous_commit overrides a server that would confirm before it is durable.
const postgresBeginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL idle_in_transaction_session_timeout = 2000;
SET LOCAL lock_timeout = 1500;
SET LOCAL synchronous_commit = on`

// Snapshots read pages in the order of an index. Statistics that have not yet
// seen a sale would have PostgreSQL gather and sort all of its orders instead.
const postgresBeginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_bitmapscan = off"

// Keys of advisory locks, which are scoped to one database.
const (
	migrationLock = 0x766f7563_0001
	sequencerLock = 0x766f7563_0002
)

func openPostgres(ctx context.Context, address string, options Options) (*DB, error) {
	config, err := postgresConfig(address)
	if err != nil {
		return nil, err
	}
	connector, err := postgresConnector(config, options.Patient)
	if err != nil {
		return nil, err
	}
	db := newDB(
		engine{
			dialect:       dialect.Postgres,
			place:         "PostgreSQL at " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))),
			beginWrite:    postgresBeginWrite,
			beginSnapshot: postgresBeginSnapshot,
			openAlone: func(ctx context.Context) (*sql.DB, func(), error) {
				return openPostgresAlone(ctx, config)
			},
		},
		newPool(connector, options.readers()),
		newPool(preparedConnector{connector, refuseWhileCommitsHang}, options.Pool-options.readers()),
	)
	if err := db.checkEncoding(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func postgresConfig(address string) (pq.Config, error) {
	// The parser's errors quote the URL. An unescaped password can also parse,
	// with its pieces taken for a port or a name that later messages would show.
	if u, err := url.Parse(address); err != nil || strings.Contains(u.Path+u.Fragment, "@") ||
		u.User == nil && u.Path == "" && strings.Contains(u.RawQuery, "@") {
		return pq.Config{}, errors.New("not a valid postgres:// URL: check the port, and percent-encode characters such as / ? # % in the password")
	}
	config, err := pq.NewConfig(address)
	if err != nil {
		return pq.Config{}, err
	}
	config.BinaryParameters = true // one round trip for a statement, not two
	config.FallbackApplicationName = "voucherd"
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = Timeout
	}
	return config, nil
}

// checkEncoding refuses a database that could not store every user's id.
func (db *DB) checkEncoding(ctx context.Context) error {
	var encoding string
	if err := db.readers.QueryRowContext(ctx, "SHOW server_encoding").Scan(&encoding); err != nil {
		return fmt.Errorf("cannot reach %s: %w", db.engine.place, err)
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s: create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

// openPostgresAlone holds the migration lock in a transaction of its own. A
// lock that belongs to the connection would be lost behind PgBouncer.
func openPostgresAlone(ctx context.Context, config pq.Config) (*sql.DB, func(), error) {
	connector, err := postgresConnector(config, true)
	if err != nil {
		return nil, nil, err
	}
	db := sql.OpenDB(connector)
	for {
		tx, err := tryMigrationLock(ctx, db)
		if err != nil {
			return nil, nil, errors.Join(err, db.Close())
		}
		if tx != nil {
			return db, func() {
				_ = tx.Rollback()
				_ = db.Close()
			}, nil
		}
		time.Sleep(migrationRetry)
	}
}

// tryMigrationLock returns nil if another has the lock. Waiting for it on the
// server could take all of a pooler's connections, and its holder needs a second.
func tryMigrationLock(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	var locked bool
	// The transaction idles for as long as the migration takes.
	if _, err = tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0"); err == nil {
		err = tx.QueryRowContext(ctx, "SELECT pg_try_advisory_xact_lock($1)", migrationLock).Scan(&locked)
	}
	if !locked {
		return nil, errors.Join(err, tx.Rollback())
	}
	return tx, nil
}
