// Package httpserver owns the sockets: routes, limits on connections and on
// slow clients, health endpoints, CORS, GraphiQL and graceful shutdown.
package httpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// DefaultMaxConnections is the cap on open connections unless Config sets one.
const DefaultMaxConnections = 10_000

const (
	maxHeaderBytes = 16 << 10
	headerTimeout  = 5 * time.Second
	// requestTimeout covers the headers and the body.
	requestTimeout = 10 * time.Second
	// responseTimeout runs from the end of the headers.
	responseTimeout = 30 * time.Second
	// idleTimeout outlasts the minute that load balancers commonly keep a
	// connection, so that they never send on one that is being closed.
	idleTimeout  = 75 * time.Second
	drainTimeout = 20 * time.Second
)

// Config says what to serve. Only GraphQL is required.
type Config struct {
	// GraphQL is served at /graphql.
	GraphQL http.Handler
	// Routes are further handlers, by http.ServeMux pattern.
	Routes map[string]http.Handler
	// Ready says why this replica should get no traffic, or nil. The reason is
	// logged and never shown.
	Ready func(context.Context) error
	// CORSOrigins may call /graphql from a browser. See ParseOrigins.
	CORSOrigins []string
	// MaxConnections defaults to DefaultMaxConnections.
	MaxConnections int
	// DrainDelay is how long to go on serving after readiness starts to fail,
	// for load balancers to notice.
	DrainDelay time.Duration
	// EndStreams is called after DrainDelay, to end responses and WebSockets
	// that would otherwise never finish.
	EndStreams func()
	Logger     *slog.Logger
	Metrics    prometheus.Registerer
}

// Serve answers requests on the listener until ctx ends, then lets those in
// flight finish. It closes the listener, and returns nil after a clean drain.
func Serve(ctx context.Context, listener net.Listener, cfg Config) error {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	gate := newGate(listener, cmp.Or(cfg.MaxConnections, DefaultMaxConnections), cfg.Metrics)
	handler, err := newRouter(ctx.Done(), cfg)
	if err != nil {
		return errors.Join(err, gate.Close())
	}
	server := newServer(handler, cfg.Logger)
	server.ConnContext = markOverflow
	server.ConnState = trackIdleness
	// Shutdown alone would wait for connections that have never sent a request.
	server.RegisterOnShutdown(func() { gate.closeIdle(0) })
	if cfg.EndStreams != nil {
		server.RegisterOnShutdown(cfg.EndStreams)
	}

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(gate) }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("accept connections: %w", err), server.Close())
	case <-ctx.Done():
	}

	time.Sleep(cfg.DrainDelay)
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return errors.Join(fmt.Errorf("requests did not finish within %s of shutdown: %w", drainTimeout, err), server.Close())
	}
	// Shutdown does not close a listener that Serve has yet to take up.
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("accept connections: %w", err)
	}
	// Nor does it wait for WebSockets.
	if err := gate.awaitEmpty(drain); err != nil {
		return fmt.Errorf("WebSockets did not close within %s of shutdown: %w", drainTimeout, err)
	}
	return nil
}

// ServeOps serves an operators' handler until ctx ends. It does not wait for
// requests, because a profile can run for minutes.
func ServeOps(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := newServer(handler, logger)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("accept connections: %w", err)
	}
	return nil
}

func newServer(handler http.Handler, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      responseTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
}
