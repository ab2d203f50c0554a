// Package app puts a server together from its settings.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.opentelemetry.io/otel/trace"

	"github.com/voucherd/voucherd/graph"
	"github.com/voucherd/voucherd/internal/console"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/gqlhttp"
	"github.com/voucherd/voucherd/internal/httpserver"
	"github.com/voucherd/voucherd/internal/ratelimit"
	"github.com/voucherd/voucherd/internal/telemetry"
	"github.com/voucherd/voucherd/internal/turnstile"
	"github.com/voucherd/voucherd/internal/webhook"
	"github.com/voucherd/voucherd/service"
)

// App is a server that is connected and listening, and is yet to be Run.
type App struct {
	// URL and OpsURL are where it listens. OpsURL is empty if that port is off.
	URL, OpsURL string
	Service     *service.Service

	config     Config
	log        *slog.Logger
	metrics    *prometheus.Registry
	tracer     trace.Tracer
	webhook    *webhook.Sender
	graphQL    http.Handler
	endStreams func()
	public     net.Listener
	ops        net.Listener
	cleanUps   []func() error
}

// Open checks the settings and connects. An error names the flag at fault.
func Open(ctx context.Context, config Config, logs io.Writer) (*App, error) {
	paceCollector()
	a := &App{config: config, metrics: telemetry.NewRegistry()}
	err := config.check()
	if err == nil {
		a.log, err = telemetry.NewLogger(logs, config.LogFormat, config.LogLevel)
	}
	for _, step := range []func(context.Context) error{a.readSettings, a.listen, a.startTracing, a.openService, a.openAPI} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		return nil, errors.Join(err, a.close())
	}
	return a, nil
}

// Run serves until ctx ends. Then it lets requests in flight finish, frees the
// locks and closes everything.
func (a *App) Run(ctx context.Context) error {
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { a.Service.ExpireOrders(background) })
	if a.webhook != nil {
		running.Go(func() { a.Service.FollowFeed(background, "webhook", a.webhook.Deliver) })
	}
	var opsErr error
	if a.ops != nil {
		running.Go(func() { opsErr = httpserver.ServeOps(background, a.ops, telemetry.OpsHandler(a.metrics), a.log) })
	}

	a.log.InfoContext(ctx, "serving", "url", a.URL, "ops", a.OpsURL, "version", Version())
	err := httpserver.Serve(ctx, a.public, httpserver.Config{
		GraphQL: a.graphQL, EndStreams: a.endStreams, Routes: console.Routes(),
		// Reads need no lock, so a lock outage leaves a replica ready.
		Ready: func(ctx context.Context) error {
			_, err := a.Service.Now(ctx)
			return err
		},
		CORSOrigins: a.config.CORSOrigin, MaxConnections: a.config.MaxConnections, DrainDelay: a.config.DrainDelay,
		Logger: a.log, Metrics: a.metrics,
	})
	stop()
	running.Wait()
	a.Service.Drain()
	if err := a.close(); err != nil {
		// Whatever was left open is freed by its lease or by the process ending.
		a.log.WarnContext(ctx, "not everything closed cleanly", "error", err)
	}
	a.log.InfoContext(ctx, "stopped")
	return errors.Join(err, opsErr)
}

func (a *App) close() (err error) {
	for _, cleanUp := range slices.Backward(a.cleanUps) {
		if failure := cleanUp(); !errors.Is(failure, net.ErrClosed) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (a *App) readSettings(context.Context) (err error) {
	if a.config.CORSOrigin, err = httpserver.ParseOrigins(a.config.CORSOrigin); err != nil {
		return fmt.Errorf("--cors-origin: %w", err)
	}
	if a.config.WebhookURL != "" {
		a.webhook, err = webhook.NewSender(a.config.WebhookURL, a.config.WebhookSecret)
	}
	return err
}

func (a *App) listen(ctx context.Context) (err error) {
	open := func(flag, address string) (net.Listener, string, error) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", flag, err)
		}
		a.cleanUps = append(a.cleanUps, listener.Close)
		return listener, "http://" + listener.Addr().String(), nil
	}
	a.public, a.URL, err = open("--listen", a.config.Listen)
	if err == nil && a.config.OpsListen != "" {
		a.ops, a.OpsURL, err = open("--ops-listen", a.config.OpsListen)
	}
	return err
}

func (a *App) startTracing(ctx context.Context) error {
	tracer, stop, err := telemetry.StartTracing(ctx, Version(), a.log)
	if err != nil {
		return err
	}
	a.tracer = tracer
	a.cleanUps = append(a.cleanUps, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		return stop(ctx)
	})
	return nil
}

func (a *App) openService(ctx context.Context) (err error) {
	c := a.config
	if c.Locks == nil {
		if c.Locks, err = a.openLocks(ctx); err != nil {
			return err
		}
	}
	a.cleanUps = append(a.cleanUps, c.Locks.Close)

	db, migrations, err := c.OpenDatabase(ctx, database.Options{Pool: c.DatabasePool, Create: c.Migrate})
	if err != nil {
		return err
	}
	a.cleanUps = append(a.cleanUps, db.Close)
	if migrations > 0 {
		a.log.InfoContext(ctx, "migrated the database", "migrations", migrations)
	}
	readers, writers := db.Pools()
	a.metrics.MustRegister(collectors.NewDBStatsCollector(readers, "readers"), collectors.NewDBStatsCollector(writers, "writers"))

	a.Service = service.New(service.Config{
		DB: db, Locks: c.Locks, LockWait: c.LockWait, SellWithoutLock: c.sellsWithoutLock(),
		Queue: c.Queue, Log: a.log, Metrics: a.metrics, Tracer: a.tracer,
	})
	return nil
}

func (a *App) openAPI(ctx context.Context) error {
	// The provider's keys must stay fresh while the server drains.
	keys, stop := context.WithCancel(context.WithoutCancel(ctx))
	a.cleanUps = append(a.cleanUps, func() error { stop(); return nil })
	verifier, err := a.config.newVerifier(keys, a.log)
	if err != nil {
		return err
	}
	line, err := turnstile.New(a.metrics)
	if err != nil {
		return err
	}
	a.cleanUps = append(a.cleanUps, line.Close)
	config := graph.Config{
		Service: a.Service, Purchase: a.config.Purchase,
		BuyerRate: ratelimit.Rate{PerSecond: a.config.UserRate, Burst: int(math.Ceil(5 * a.config.UserRate))},
		HTTP:      gqlhttp.Config{Verify: verifier.Verify, AwaitTurn: line.Pass, Logger: a.log, Metrics: a.metrics, Tracer: a.tracer},
	}
	config.HTTP.MaxSubscriptions = a.config.subscriptions()
	config.HTTP.Streaming, a.endStreams = context.WithCancel(keys) //nolint:gosec // it also ends with keys
	if config.Purchase == nil {
		config.Purchase = a.Service.Purchase
	}
	a.graphQL = graph.NewHandler(config)
	return nil
}
