// Package telemetry sets up what operators see: logs, traces, and the
// endpoints for metrics and profiles.
package telemetry

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"
)

const (
	foldWindow = 30 * time.Second
	// linesPerWindow is how often a message is written before it is only counted.
	linesPerWindow = 3
	// maxRuns bounds memory when messages vary. Further ones share a single run.
	maxRuns = 100
)

// NewLogger returns a logger that writes "text" or "json" lines to w and
// folds repeated warnings and errors, so that an outage logs a few lines and
// not one per request. Repeats are told by their message: keep what varies in
// attributes.
func NewLogger(w io.Writer, format string, level slog.Leveler) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler
	switch strings.ToLower(strings.TrimSpace(format)) {
	case "text":
		handler = slog.NewTextHandler(w, options)
	case "json":
		handler = slog.NewJSONHandler(w, options)
	default:
		return nil, fmt.Errorf("unknown log format %q: use text or json", format)
	}
	return slog.New(foldingHandler{handler, &runs{open: map[string]*run{}}}), nil
}

type foldingHandler struct {
	slog.Handler
	runs *runs
}

func (h foldingHandler) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn && h.runs.absorb(h.Handler, record) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h foldingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return foldingHandler{h.Handler.WithAttrs(attrs), h.runs}
}

func (h foldingHandler) WithGroup(name string) slog.Handler {
	return foldingHandler{h.Handler.WithGroup(name), h.runs}
}

// runs tracks the messages that were logged lately.
type runs struct {
	mu   sync.Mutex
	open map[string]*run
}

// A run is a message that keeps coming. It ends with a window that folded nothing.
type run struct {
	written, folded int
	latest          slog.Record
	handler         slog.Handler
}

// absorb reports whether the record was counted in place of being written.
func (rs *runs) absorb(handler slog.Handler, record slog.Record) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	key := record.Message
	if rs.open[key] == nil && len(rs.open) >= maxRuns {
		key = ""
	}
	r := rs.open[key]
	if r == nil {
		r = &run{}
		rs.open[key] = r
		time.AfterFunc(foldWindow, func() { rs.endWindow(key) })
	}
	if r.written < linesPerWindow {
		r.written++
		return false
	}
	r.folded++
	r.latest, r.handler = record.Clone(), handler
	return true
}

// endWindow writes the latest folded record with the number that it stands for.
func (rs *runs) endWindow(key string) {
	rs.mu.Lock()
	ended := *rs.open[key]
	if ended.folded == 0 {
		delete(rs.open, key)
		rs.mu.Unlock()
		return
	}
	rs.open[key].folded = 0
	time.AfterFunc(foldWindow, func() { rs.endWindow(key) })
	rs.mu.Unlock()

	ended.latest.AddAttrs(slog.Int("repeats", ended.folded))
	_ = ended.handler.Handle(context.Background(), ended.latest) // there is nowhere else to report it
}
