package database

import (
	"context"
	"database/sql/driver"
	"errors"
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
	return probedConnector{connector}, nil
}

// A host that dies halfway through sending a statement is not idle in its
// transaction, so only TCP can free the row that it holds, by default in two hours.
const probeThisClient = `SET tcp_keepalives_idle = 3; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3`

type probedConnector struct{ *pq.Connector }

// Connect uses SET because PgBouncer refuses these as start-up parameters.
func (c probedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(context.WithoutCancel(ctx), probeThisClient, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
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
