package httpserver

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

const (
	livenessPath  = "/healthz"
	readinessPath = "/readyz"

	readinessTimeout = 2 * time.Second
	// readinessReuse keeps a public endpoint from becoming load on the database.
	readinessReuse = 250 * time.Millisecond
)

func serveLiveness(w http.ResponseWriter, _ *http.Request) {
	writeHealth(w, http.StatusOK, "ok")
}

type readiness struct {
	draining <-chan struct{}
	check    func(context.Context) error
	logger   *slog.Logger

	mu        sync.Mutex
	checkedAt time.Time
	failure   error
}

func (rd *readiness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case isClosed(rd.draining):
		writeHealth(w, http.StatusServiceUnavailable, "draining")
	case rd.check != nil && rd.recentCheck(r.Context()) != nil:
		writeHealth(w, http.StatusServiceUnavailable, "not ready")
	default:
		writeHealth(w, http.StatusOK, "ok")
	}
}

func (rd *readiness) recentCheck(ctx context.Context) error {
	rd.mu.Lock()
	defer rd.mu.Unlock()
	if time.Since(rd.checkedAt) < readinessReuse {
		return rd.failure
	}
	// The result is shared, so one caller's hanging up must not decide it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readinessTimeout)
	defer cancel()
	err := rd.check(ctx)
	switch {
	case err != nil && rd.failure == nil:
		rd.logger.Warn("not ready", "error", err)
	case err == nil && rd.failure != nil:
		rd.logger.Info("ready again")
	}
	rd.failure, rd.checkedAt = err, time.Now()
	return err
}

func writeHealth(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text+"\n")
}
