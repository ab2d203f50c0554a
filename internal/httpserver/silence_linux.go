package httpserver

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

const silenceTimeout = 30 * time.Second

// dropWhenSilent has the kernel close a connection whose peer acknowledges
// nothing for silenceTimeout. It would otherwise resend an event stream's
// heartbeat to a vanished phone for a quarter of an hour.
func dropWhenSilent(socket net.Conn) {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return
	}
	// A failure here means that the connection has already closed.
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silenceTimeout.Milliseconds()))
		})
	}
}
