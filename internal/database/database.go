// Package database opens PostgreSQL or SQLite and lends out ent clients whose
// every wait is bounded. It holds no business rules.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"entgo.io/ent/dialect"
)

// Timeout bounds the wait for a connection, and for each reply on one.
const Timeout = 3 * time.Second

// DefaultPool is the number of connections used if Options.Pool is zero.
const DefaultPool = 24

// Options say how a database will be used.
type Options struct {
	// Pool is the most connections to open, at least 2. A third are for reads.
	Pool int
	// Patient lifts the bound on replies, for commands that read everything.
	Patient bool
	// Create allows a SQLite file to be made if there is none.
	Create bool
}

// DB is an open database. Reads and writes have separate pools, so that a read
// never waits for a connection behind writes that are waiting for a row.
type DB struct {
	engine  engine
	readers *pool
	writers *pool
	// ownReaders are the readers open to a read for one caller. The rest are kept
	// for reads that a whole crowd shares.
	ownReaders *pool
}

func newDB(e engine, readers, writers *pool) *DB {
	return &DB{engine: e, readers: readers, writers: writers, ownReaders: readers.share(max(1, readers.size*2/3))}
}

// An engine is what differs between PostgreSQL and SQLite when connecting.
type engine struct {
	dialect       string
	place         string // for messages, so it has no password
	beginWrite    string
	beginSnapshot string
	// openAlone connects for migration, and keeps other processes from doing so until done is called.
	openAlone func(ctx context.Context) (db *sql.DB, done func(), err error)
}

// Open connects to "sqlite:PATH" or "postgres://…". It does not look at the
// tables: call Migrate or CheckVersion next.
func Open(ctx context.Context, address string, options Options) (*DB, error) {
	if options.Pool == 0 {
		options.Pool = DefaultPool
	}
	if path, ok := SQLitePath(address); ok {
		return openSQLite(ctx, path, options)
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	if strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql") {
		return openPostgres(ctx, "postgres://"+rest, options)
	}
	return nil, errors.New("not a database address: use sqlite:PATH or postgres://USER:PASSWORD@HOST:PORT/NAME")
}

func (o Options) readers() int { return max(1, o.Pool/3) }

// Close closes every connection.
func (db *DB) Close() error {
	return errors.Join(db.readers.Close(), db.writers.Close())
}

// Pools returns the two connection pools, so that their use can be measured.
func (db *DB) Pools() (readers, writers *sql.DB) { return db.readers.DB, db.writers.DB }

// Work is what is done with a Session. Its context is never cancelled: with
// lib/pq a cancelled query costs its connection, and a cancelled COMMIT can
// report success before a synchronous standby has the data.
type Work func(ctx context.Context, s *Session) error

// Read runs statements that each see the latest commits. It may run work
// again if the connection turns out to have been closed.
func (db *DB) Read(ctx context.Context, work Work) error { return db.read(ctx, db.ownReaders, work) }

// ReadForAll is Read for what answers many callers at once, and so must not wait
// behind a flood of reads that each answer one.
func (db *DB) ReadForAll(ctx context.Context, work Work) error { return db.read(ctx, db.readers, work) }

func (db *DB) read(ctx context.Context, p *pool, work Work) error {
	return p.use(ctx, func(ctx context.Context, conn *sql.Conn) (bool, error) {
		return true, work(ctx, db.session(conn, nil))
	})
}

// Snapshot runs statements that all see the database as it was at one moment.
func (db *DB) Snapshot(ctx context.Context, work Work) error {
	return db.transact(ctx, db.ownReaders, statement(db.engine.beginSnapshot), work)
}

// Write runs work in one ent transaction at READ COMMITTED, and returns nil
// only after a durable commit. After ErrUnavailable it may have committed.
func (db *DB) Write(ctx context.Context, work Work) error {
	return db.transact(ctx, db.writers, statement(db.engine.beginWrite), work)
}

func statement(text string) Work {
	return func(ctx context.Context, s *Session) error {
		_, err := s.conn.ExecContext(ctx, text)
		return err
	}
}

// transact may run begin again if the connection turns out to have been closed.
func (db *DB) transact(ctx context.Context, p *pool, begin, work Work) error {
	return p.use(ctx, func(ctx context.Context, conn *sql.Conn) (bool, error) {
		committed := false
		defer func() {
			if !committed {
				rollBack(ctx, conn)
			}
		}()
		s := db.session(conn, begin)
		tx, err := s.Tx(ctx)
		if err != nil {
			return true, err
		}
		s.Client = tx.Client()
		if err := work(ctx, s); err != nil {
			return false, err
		}
		if err := tx.Commit(); err != nil {
			return false, fmt.Errorf("commit: %w", err)
		}
		committed = true
		return false, nil
	})
}

func (db *DB) session(conn *sql.Conn, begin Work) *Session {
	s := &Session{conn: conn, postgres: db.isPostgres()}
	s.Client = newClient(conn, db.engine.dialect, func(ctx context.Context) error { return begin(ctx, s) })
	return s
}

func (db *DB) isPostgres() bool { return db.engine.dialect == dialect.Postgres }
