package httpserver

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAdmittedConnectionsHaveTheKernelsLimitOnSilence(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	admitted, err := newGate(listener, 1, nil).accept()
	if err != nil {
		t.Fatal(err)
	}
	defer admitted.Close()
	file, err := admitted.Conn.(*net.TCPConn).File()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	got, err := unix.GetsockoptInt(int(file.Fd()), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)
	if int64(got) != silenceTimeout.Milliseconds() {
		t.Errorf("TCP_USER_TIMEOUT is %d ms (%v), want %v", got, err, silenceTimeout)
	}
}
