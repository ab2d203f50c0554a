package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
)

type pool struct {
	*sql.DB
	size int
}

func newPool(connector driver.Connector, size int) *pool {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{DB: db, size: size}
}

// A job uses one connection, and says whether it could safely be run again.
type job func(ctx context.Context, conn *sql.Conn) (repeatable bool, err error)

// use lends a connection to do. When one connection is dead, its idle fellows
// are too, as after a restart or a failover, and finding that out one at a time
// would fail a request for each. So they all go at once.
func (p *pool) use(ctx context.Context, do job) error {
	repeatable, err := p.lend(ctx, do)
	var network *net.OpError
	if errors.Is(err, driver.ErrBadConn) || errors.As(err, &network) {
		p.SetMaxIdleConns(0)
		p.SetMaxIdleConns(p.size)
		if timedOut := network != nil && network.Timeout(); repeatable && !timedOut {
			_, err = p.lend(ctx, do)
		}
	}
	return classify(err)
}

func (p *pool) lend(ctx context.Context, do job) (bool, error) {
	waiting, stop := context.WithTimeout(ctx, Timeout)
	conn, err := p.Conn(waiting)
	stop()
	if err != nil {
		return false, fmt.Errorf("%w: get a connection: %w", ErrUnavailable, err)
	}
	defer conn.Close()
	return do(context.WithoutCancel(ctx), conn)
}
