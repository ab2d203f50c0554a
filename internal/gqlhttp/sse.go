package gqlhttp

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

// The framing of graphql-sse, with one connection for each operation.
const (
	eventOpening  = "event: next\ndata: "
	eventClosing  = "\n\n"
	eventComplete = "event: complete\ndata:\n\n" // EventSource ignores an event with no data line
	eventPing     = ":\n\n"
)

var errNeedsStream = invalidDocument("a subscription needs a WebSocket, or the header Accept: text/event-stream")

// streamEvents answers a subscription with server-sent events, or returns its refusal.
//
// A stream that the server cuts has no complete event, so that clients reconnect.
func (h *handler) streamEvents(w http.ResponseWriter, r *http.Request, x *exchange, variables map[string]any) (refusal *response) {
	if err := h.streams.take(1); err != nil {
		return new(h.refuse(x, err))
	}
	defer h.streams.give(1)

	var beating sync.WaitGroup
	defer beating.Wait()
	ctx, cut := context.WithCancel(x.Context)
	defer cut()
	defer context.AfterFunc(h.Streaming, cut)()
	events := &eventWriter{w: w}

	open := false
	refusal = h.subscribe(&exchange{Context: ctx, caller: x.caller, mediaType: x.mediaType, operation: x.operation}, variables,
		func() {
			open = true
			w.Header()["Content-Type"] = eventStream.contentType
			w.Header()["Cache-Control"] = noStore
			w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
			h.finish(x, http.StatusOK, nil)
			beating.Go(func() {
				_ = h.keepAlive(ctx, r.Header["Authorization"], func() error { return events.write(eventPing) })
				cut()
				// This also hurries a write that is stuck.
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(closeTimeout))
			})
		},
		func(result response) error { return events.write(eventOpening + result.json() + eventClosing) })
	if !open {
		return refusal
	}
	if ctx.Err() == nil && refusal == nil {
		_ = events.write(eventComplete)
	}
	return nil
}

// An eventWriter lets results and pings share a response.
type eventWriter struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (e *eventWriter) write(event string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	control := http.NewResponseController(e.w)
	if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	if _, err := io.WriteString(e.w, event); err != nil {
		return err
	}
	return control.Flush()
}
