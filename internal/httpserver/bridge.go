package httpserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/voucherd/voucherd/internal/gqlhttp"
)

const (
	maxHeaderBytes  = 16 << 10
	maxHeaderFields = 200
	// requestTimeout covers the headers and the body.
	requestTimeout  = 10 * time.Second
	responseTimeout = 30 * time.Second
	// idleTimeout outlasts the minute that load balancers commonly keep a
	// connection, so that they never send on one that is being closed.
	idleTimeout = 75 * time.Second
	// lingerTime lets a client that is still sending read its refusal. Closing
	// on unread data would reset the connection, and the refusal could be lost.
	lingerTime = 500 * time.Millisecond
	// keptBytes bounds each kind of buffer that an idle connection keeps.
	keptBytes = 32 << 10
)

// A bridge runs a net/http handler on fasthttp, which reads and writes HTTP/1.1
// for a fraction of what net/http's server spends. fasthttp's own adaptor gives
// that back, with a goroutine for each request, and never notices a hang-up.
//
// A connection's requests share their context and memory. So a handler must not
// change a request, nor keep any of it but its strings, nor count on its context
// to end when the handler returns.
type bridge struct {
	server   fasthttp.Server
	handler  http.Handler
	draining <-chan struct{}
	log      *slog.Logger
}

func newBridge(handler http.Handler, draining <-chan struct{}, log *slog.Logger) *bridge {
	fasthttp.SetBodySizePoolLimit(keptBytes, keptBytes) // for the whole process
	b := &bridge{handler: handler, draining: draining, log: log}
	b.server = fasthttp.Server{
		Handler:      b.serveRequest,
		ErrorHandler: refuseUnreadable,
		// A connection counts as idle until a handler runs or it is asked for a
		// body. Otherwise one stray byte would keep it from making room at the cap.
		ConnState: func(c net.Conn, state fasthttp.ConnState) {
			if state == fasthttp.StateIdle {
				c.(*peer).setIdle(true)
			}
		},
		ExpectHandler: func(x *fasthttp.RequestCtx) int {
			x.Conn().(*peer).setIdle(false)
			return http.StatusContinue
		},
		Concurrency:    1<<31 - 1, // the gate has the cap
		ReadBufferSize: maxHeaderBytes,
		ReadTimeout:    requestTimeout,
		IdleTimeout:    idleTimeout,
		// Together these leave all but the first byte of a body to the handler and its limits.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		LazyRequestTime:              true,
	}
	return b
}

// serve answers a connection's requests until it closes.
func (b *bridge) serve(ctx context.Context, c *connection) {
	ctx, cancel := context.WithCancel(markOverflow(ctx, c))
	defer cancel()
	p := &peer{connection: c, blank: new(http.Request).WithContext(ctx), header: http.Header{}}
	p.watch.init(c, cancel)
	p.body.watch = &p.watch
	p.reply.peer, p.reply.header = p, http.Header{}
	_ = b.server.ServeConn(p) // an error is about this one client
	if p.upgrading {
		b.serveUpgrade(p)
	}
}

// serveUpgrade runs the handler for a WebSocket. It comes after fasthttp has let
// go of the connection, whose buffers would otherwise stay in use for hours.
func (b *bridge) serveUpgrade(p *peer) {
	defer p.connection.Close()
	var response fasthttp.Response
	response.Header.SetNoDefaultContentType(true)
	p.reply.begin(&response)
	if b.run(p) {
		response.SetConnectionClose()
		_ = p.SetWriteDeadline(time.Now().Add(responseTimeout))
		_, _ = response.WriteTo(p.connection) // if it fails, the client has gone
	}
}

func (b *bridge) serveRequest(x *fasthttp.RequestCtx) {
	p := x.Conn().(*peer)
	p.setIdle(false)
	if err := p.translate(&x.Request); err != nil {
		refuseUnreadable(x, err)
		return
	}
	if gqlhttp.IsWebSocket(&p.request) && p.request.ContentLength == 0 {
		p.upgrading, p.body.stream = true, nil
		x.SetConnectionClose()
		return
	}
	p.reply.begin(&x.Response)
	if !b.run(p) {
		_ = p.connection.Close() // so that fasthttp can add nothing
		x.SetConnectionClose()
		return
	}
	p.unread = p.body.left != 0
	if p.overflow || isClosed(b.draining) {
		x.SetConnectionClose()
	}
	// Unlike the server's own timeout, this also keeps fasthttp from holding
	// the response back while it serves a pipelined request.
	_ = x.SetWriteDeadline(time.Now().Add(responseTimeout))

	// fasthttp keeps a buffer for each position among the fields, as large as the
	// longest that was ever there. Trailers, which follow chunks, use them too.
	p.headerRoom -= len(x.Request.Header.RawHeaders())
	if p.headerRoom < 0 || p.request.ContentLength < 0 || p.header["Trailer"] != nil {
		x.Request.Header, p.headerRoom = fasthttp.RequestHeader{}, keptBytes
	}
}

// run calls the handler, and reports whether it has left a response to send.
func (b *bridge) run(p *peer) bool {
	defer func() {
		p.watch.stop()
		if cause := recover(); cause != nil {
			b.log.Error("a handler panicked", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	b.handler.ServeHTTP(&p.reply, &p.request)
	p.reply.WriteHeader(http.StatusOK)
	return !p.reply.direct
}

// refuseUnreadable answers what no handler can be given, and ends the connection.
func refuseUnreadable(x *fasthttp.RequestCtx, err error) {
	p := x.Conn().(*peer)
	if !p.spoke { // a proxy that connected early could take an answer for its next request's
		_ = p.connection.Close()
		return
	}
	status, problem := http.StatusBadRequest, `"request is not valid HTTP/1.1","extensions":{"code":"BAD_USER_INPUT"}`
	if _, large := errors.AsType[*fasthttp.ErrSmallBuffer](err); large || errors.Is(err, errTooManyFields) {
		status, problem = http.StatusRequestHeaderFieldsTooLarge,
			`"URL and headers are over the limit of 16 KiB or 200 fields","extensions":{"code":"BAD_USER_INPUT","limit":"headers"}`
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		status, problem = http.StatusRequestTimeout,
			`"request did not arrive in time","extensions":{"code":"BAD_USER_INPUT","limit":"read_timeout"}`
	}
	p.unread = true
	x.SetStatusCode(status)
	x.SetContentType("application/json; charset=utf-8")
	x.Response.Header.Set("Cache-Control", "no-store")
	x.SetBodyString(`{"errors":[{"message":` + problem + `}]}`)
	x.SetConnectionClose()
	_ = x.SetWriteDeadline(time.Now().Add(lingerTime))
}
