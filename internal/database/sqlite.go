package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"entgo.io/ent/dialect"
	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

const writeAheadLog = "journal_mode(WAL)"

// A batch touches index pages all over the file. With room for them in memory
// and in the log, each is read once and copied back once for many batches.
const (
	writerCache     = "cache_size(-65536)"        // KiB
	rareCheckpoints = "wal_autocheckpoint(16384)" // pages
)

// A statement saves each page that it changes, in case it must be undone alone.
// Those copies play no part in recovery, and by default go to a temporary file.
const undoInMemory = "temp_store(MEMORY)"

// SQLitePath returns the file that a "sqlite:PATH" address names.
func SQLitePath(address string) (string, bool) {
	scheme, path, found := strings.Cut(strings.TrimSpace(address), ":")
	return strings.TrimPrefix(path, "//"), found && strings.EqualFold(scheme, "sqlite")
}

func openSQLite(ctx context.Context, path string, options Options) (*DB, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("sqlite: needs the path of a file, as in sqlite:voucherd.db")
	}
	if strings.Contains(path, "?") {
		return nil, errors.New("sqlite: takes a path and no options, so it cannot have a ?")
	}
	flags := os.O_RDONLY
	if options.Create {
		flags |= os.O_CREATE
	}
	// SQLite would let every user read a new file, and it holds the codes.
	if _, err := os.Stat(path); err != nil {
		file, err := os.OpenFile(filepath.Clean(path), flags, 0o600)
		if err != nil {
			return nil, err
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
	db := newDB(
		engine{
			dialect:       dialect.SQLite,
			place:         "SQLite file " + path,
			beginWrite:    "BEGIN IMMEDIATE",
			beginSnapshot: "BEGIN",
			openAlone: func(ctx context.Context) (*sql.DB, func(), error) {
				return openSQLiteAlone(ctx, path)
			},
		},
		newPool(newSQLiteConnector(path, "query_only(1)"), options.readers()),
		newPool(newSQLiteConnector(path, writeAheadLog, writerCache, rareCheckpoints, undoInMemory), 1),
	)
	if _, err := db.readers.ExecContext(ctx, "PRAGMA schema_version"); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", db.engine.place, err), db.Close())
	}
	return db, nil
}

func openSQLiteAlone(ctx context.Context, path string) (*sql.DB, func(), error) {
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, migrationRetry); err != nil {
		return nil, nil, err
	}
	// The file remembers its journal mode, and changing it tolerates no rival.
	db := sql.OpenDB(newSQLiteConnector(path, writeAheadLog))
	return db, func() {
		_ = db.Close()
		_ = lock.Unlock()
	}, nil
}

// sqliteConnector is a data source name.
type sqliteConnector string

func newSQLiteConnector(path string, pragmas ...string) sqliteConnector {
	settings := url.Values{
		"_pragma": append(pragmas,
			fmt.Sprintf("busy_timeout(%d)", Timeout.Milliseconds()),
			"synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)"),
		"_time_integer_format": {"unix_micro"},
		"_inttotime":           {"1"},
		"_txlock":              {"immediate"},
	}
	file := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	return sqliteConnector("file:" + file.EscapedPath() + "?" + settings.Encode())
}

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	return c.Driver().Open(string(c))
}

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }
