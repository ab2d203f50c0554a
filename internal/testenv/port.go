package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// The range lies below the ports that Linux and macOS hand to outgoing
// connections, so a client cannot take the port of a server that is restarting.
const (
	firstPort = 15000
	lastPort  = 32000
)

const loopback = "127.0.0.1"

// port is a TCP port on the loopback address that no other test binary will
// choose until it is released. The claim is a UDP socket with the same number:
// it is visible to other processes, ends with this one, and leaves the TCP port
// free for a server to bind as often as it restarts.
type port struct {
	number int
	claim  net.PacketConn
}

func reservePort() (*port, error) {
	var err error
	for range 1000 {
		p := &port{number: firstPort + rand.IntN(lastPort-firstPort)}
		if err = p.reserve(); err == nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}

func (p *port) reserve() (err error) {
	var config net.ListenConfig
	if p.claim, err = config.ListenPacket(context.Background(), "udp", p.addr()); err != nil {
		return err
	}
	// Dialling, unlike a trial listener, cannot leave the port bound in a child
	// that another goroutine is forking at this moment.
	if accepts(context.Background(), p.addr()) == nil {
		p.release()
		return fmt.Errorf("%s is in use", p.addr())
	}
	return nil
}

func (p *port) release() { _ = p.claim.Close() }

func (p *port) String() string { return strconv.Itoa(p.number) }

func (p *port) addr() string { return net.JoinHostPort(loopback, p.String()) }

// accepts returns nil if something listens at addr.
func accepts(ctx context.Context, addr string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}
