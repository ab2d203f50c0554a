package httpserver

import (
	"net"
	"net/http"
	"time"
)

// A peer is one connection as fasthttp sees it, with the memory that its requests use in turn.
type peer struct {
	*connection
	watch hangUpWatch
	// spoke tells that the client has sent anything, and unread that it may still be sending.
	spoke, unread bool
	// upgrading hides the socket from fasthttp's last write and close.
	upgrading bool
	// headerRoom is how many more bytes of headers may pass through fasthttp's
	// buffers. It starts at none, since those come from earlier connections.
	headerRoom int

	blank   *http.Request
	request http.Request
	header  http.Header
	fields  []field
	body    body
	reply   reply
}

func (p *peer) Read(buffer []byte) (int, error) {
	n, err := p.watch.read(buffer)
	p.spoke = p.spoke || n > 0
	return n, err
}

func (p *peer) Write(data []byte) (int, error) {
	if p.upgrading {
		return len(data), nil
	}
	return p.connection.Write(data)
}

func (p *peer) Close() error {
	if p.upgrading {
		return nil
	}
	if tcp, ok := p.Conn.(*net.TCPConn); ok && p.unread && tcp.CloseWrite() == nil {
		time.Sleep(lingerTime)
	}
	return p.connection.Close()
}
