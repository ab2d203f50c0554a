package database

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var (
	// ErrUnavailable marks an outage, a full disk or a wait that ran out:
	// nothing is wrong with the request, and it is worth repeating.
	ErrUnavailable = errors.New("database unavailable")
	// ErrRejected marks a value that the database refused. Nothing was committed.
	ErrRejected = errors.New("database refused a value")
)

func classify(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	if kind := kindOf(err); kind != nil {
		return fmt.Errorf("%w: %w", kind, err)
	}
	return err
}

func isReadOnly(err error) bool {
	pg, ok := errors.AsType[*pq.Error](err)
	return ok && pg.Code == "25006"
}

func kindOf(err error) error {
	if pg, ok := errors.AsType[*pq.Error](err); ok {
		switch pg.Code.Class() {
		case "22", "23", "54": // data, constraint, size
			return ErrRejected
		case "08", "25", "40", "53", "55", "57", "58": // connection, standby, rollback, resources, lock, shutdown, I/O
			return ErrUnavailable
		}
		return nil
	}
	if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		switch lite.Code() & 0xff { // the rest is the extended code
		case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG:
			return ErrRejected
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN:
			return ErrUnavailable
		}
		return nil
	}
	_, network := errors.AsType[*net.OpError](err)
	if network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrUnavailable
	}
	return nil
}
