package database

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/voucherd/voucherd/ent"
)

// newClient returns an ent client on one connection, whose transactions start
// with begin. database/sql can send only a bare BEGIN, and all else that a
// transaction does first would cost it another round trip.
func newClient(conn *sql.Conn, dialectName string, begin func(context.Context) error) *ent.Client {
	return ent.NewClient(ent.Driver(&connDriver{
		ExecQuerier: conn, dialect: dialectName, begin: begin,
	}))
}

type connDriver struct {
	entsql.Conn
	dialect string
	begin   func(context.Context) error
}

func (d *connDriver) Dialect() string { return d.dialect }

// Close leaves the connection to the pool that lent it.
func (d *connDriver) Close() error { return nil }

func (d *connDriver) Tx(ctx context.Context) (dialect.Tx, error) { return d, d.begin(ctx) }

func (d *connDriver) Commit() error { return d.Exec(context.Background(), "COMMIT", []any{}, nil) }

func (d *connDriver) Rollback() error { return d.Exec(context.Background(), "ROLLBACK", []any{}, nil) }

// rollBack ends whatever transaction conn may be in. If that fails the
// connection is discarded, so that it cannot return to the pool inside one.
func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
