package database

import (
	"context"
	"database/sql"
	"time"

	"github.com/voucherd/voucherd/ent"
)

// A Session is an ent client on one connection, with the few statements that
// differ between PostgreSQL and SQLite.
type Session struct {
	*ent.Client
	conn     *sql.Conn
	postgres bool
}

// Now reads the clock that all replicas share, to the microsecond.
func (s *Session) Now(ctx context.Context) (time.Time, error) {
	if !s.postgres {
		return time.Now().UTC().Truncate(time.Microsecond), nil
	}
	var now time.Time
	// now() would be the start of the transaction, before any wait for a row.
	err := s.conn.QueryRowContext(ctx, "SELECT clock_timestamp()").Scan(&now)
	return now.UTC(), err
}

// LockSequencer makes the transaction the only one that numbers the feed.
func (s *Session) LockSequencer(ctx context.Context) error {
	if !s.postgres {
		return nil
	}
	_, err := s.conn.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", sequencerLock)
	return err
}
