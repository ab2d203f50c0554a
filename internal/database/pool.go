package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"time"
)

type pool struct {
	*sql.DB
	size int
	// turns, if set, limits how many of the connections this pool may lend.
	turns chan struct{}
}

func newPool(connector driver.Connector, size int) *pool {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxLifetime(10 * time.Minute) // so that a moved address is followed in the end
	return &pool{DB: db, size: size}
}

// share returns a pool that lends only some of p's connections.
func (p *pool) share(connections int) *pool {
	return &pool{DB: p.DB, size: p.size, turns: make(chan struct{}, connections)}
}

// A job uses one connection, and says whether it could safely be run again.
type job func(ctx context.Context, conn *sql.Conn) (repeatable bool, err error)

// use lends a connection to do. When one connection is dead or has turned out
// read-only, so have its idle fellows, as after a restart or a failover. Finding
// that out one at a time would fail a request for each, so they all go at once.
func (p *pool) use(ctx context.Context, do job) error {
	if p.turns != nil {
		select {
		case p.turns <- struct{}{}:
			defer func() { <-p.turns }()
		case <-time.After(Timeout / 2):
			return fmt.Errorf("%w: too many reads are waiting", ErrUnavailable)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	repeatable, err := p.lend(ctx, do)
	var network *net.OpError
	if errors.Is(err, driver.ErrBadConn) || errors.As(err, &network) || isReadOnly(err) {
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
