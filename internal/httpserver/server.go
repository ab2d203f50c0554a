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
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// DefaultMaxConnections is the cap on open connections unless Config sets one.
const DefaultMaxConnections = 10_000

const (
	drainTimeout = 20 * time.Second
	// acceptPause follows a failure to accept, such as having no file descriptor left.
	acceptPause = 100 * time.Millisecond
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
		return errors.Join(err, listener.Close())
	}
	bridge := newBridge(handler, ctx.Done(), cfg.Logger)

	var serving sync.WaitGroup
	unreachable := make(chan struct{})
	serving.Go(func() {
		defer close(unreachable)
		for {
			switch c, err := gate.accept(); {
			case err == nil:
				serving.Go(func() { bridge.serve(context.WithoutCancel(ctx), c) })
			case errors.Is(err, net.ErrClosed):
				return
			default:
				cfg.Logger.WarnContext(ctx, "cannot accept a connection", "error", err)
				time.Sleep(acceptPause)
			}
		}
	})
	select {
	case <-unreachable:
		err = fmt.Errorf("accept connections: %w", net.ErrClosed)
	case <-ctx.Done():
		time.Sleep(cfg.DrainDelay)
		err = listener.Close()
	}
	if cfg.EndStreams != nil {
		cfg.EndStreams()
	}
	return errors.Join(err, drain(gate, &serving))
}

// drain closes each connection once it has no request in flight.
func drain(gate *gate, serving *sync.WaitGroup) error {
	drained := make(chan struct{})
	go func() {
		serving.Wait()
		close(drained)
	}()
	for late := time.After(drainTimeout); ; {
		gate.closeIdle(0)
		select {
		case <-drained:
			return nil
		case <-time.After(evictEvery):
		case <-late:
			gate.closeAll()
			return fmt.Errorf("requests did not finish within %s of shutdown: %w", drainTimeout, context.DeadlineExceeded)
		}
	}
}

// ServeOps serves an operators' handler until ctx ends. It does not wait for
// requests, because a profile can run for minutes.
func ServeOps(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler:        handler,
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    requestTimeout,
		WriteTimeout:   responseTimeout,
		IdleTimeout:    idleTimeout,
		ErrorLog:       slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("accept connections: %w", err)
	}
	return nil
}
