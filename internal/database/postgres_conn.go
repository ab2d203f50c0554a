package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/lib/pq"
)

// postgresConnector makes connections on which neither end waits for ever.
func postgresConnector(config pq.Config, patient bool) (driver.Connector, error) {
	connector, err := pq.NewConnectorConfig(config)
	if err != nil || patient {
		return connector, err
	}
	connector.Dialer(deadlineDialer{})
	return preparedConnector{connector, askForProbes}, nil
}

// A preparedConnector does something with each connection before it is used.
type preparedConnector struct {
	driver.Connector
	prepare func(context.Context, driver.ExecerContext) error
}

func (c preparedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.prepare(context.WithoutCancel(ctx), conn.(driver.ExecerContext)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// askForProbes is for a host that dies halfway through sending a statement. It
// is not idle in its transaction, so only TCP can free the row that it holds, by
// default in two hours. PgBouncer would refuse these as start-up parameters.
func askForProbes(ctx context.Context, conn driver.ExecerContext) error {
	_, err := conn.ExecContext(ctx, "SET tcp_keepalives_idle = 3; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3", nil)
	return err
}

// refuseWhileCommitsHang is for a missing synchronous standby. A COMMIT that has
// timed out here goes on waiting there, so replacing each such connection would
// soon use up all that the server allows.
func refuseWhileCommitsHang(ctx context.Context, conn driver.ExecerContext) error {
	result, err := conn.ExecContext(ctx, `SELECT FROM pg_stat_activity
		WHERE wait_event = 'SyncRep' AND state_change < clock_timestamp() - interval '2 seconds'`, nil)
	if err != nil {
		return err
	}
	hanging, err := result.RowsAffected()
	if hanging == 0 {
		return err
	}
	time.Sleep(Timeout / 10) // or the retries would become a storm of connections
	return fmt.Errorf("%d commits are waiting for a synchronous standby", hanging)
}

// deadlineDialer bounds each read and write. lib/pq sets no deadline, so on a
// silent connection a query would outlive even its context.
type deadlineDialer struct{}

func (d deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, Timeout)
}

func (deadlineDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).Dial(network, address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn}, nil
}

type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(Timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(Timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
