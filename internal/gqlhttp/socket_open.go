package gqlhttp

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"
)

const (
	socketProtocol = "graphql-transport-ws"
	// initTimeout is the time that a new socket has to send connection_init.
	initTimeout = 5 * time.Second
	// A socket's messages cost less to send than requests do, so they have a rate of their own.
	messagesPerSecond, messageBurst = 20, 100
)

// IsWebSocket reports whether a request asks to open a WebSocket.
func IsWebSocket(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// serveSocket upgrades a request, and returns when the socket has closed.
func (h *handler) serveSocket(w http.ResponseWriter, r *http.Request) {
	if err := h.streams.take(1); err != nil {
		x := &exchange{Context: r.Context(), started: time.Now(), mediaType: plainJSON}
		refusal := h.refuse(x, err)
		h.finish(x, refusal.write(w, x.mediaType), refusal.errors)
		return
	}
	defer h.streams.give(1)

	upgrade := &hijacker{ResponseWriter: w}
	conn, err := websocket.Accept(upgrade, r, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(int64(bodyLimit.max))
	s := &socket{
		handler: h, conn: conn, wire: upgrade.conn, authorization: r.Header["Authorization"],
		messages: rate.NewLimiter(messagesPerSecond, messageBurst), active: map[string]*activeSubscription{},
	}
	if conn.Subprotocol() != socketProtocol {
		s.close(closeBadProtocol, "use the subprotocol "+socketProtocol)
		return
	}
	defer context.AfterFunc(h.Streaming, func() { s.close(websocket.StatusGoingAway, "the server is shutting down") })()
	s.serve(r.Context())
}

// A hijacker keeps the connection that it hands over, so that a close need not
// wait as long for the peer as the WebSocket library would.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	h.conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffers, err
}
