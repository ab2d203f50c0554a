package gqlhttp

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// maxIDBytes is modest because every result repeats the id.
const maxIDBytes = 128

// Keeping all else on HTTP leaves one way to buy, with one set of limits and
// a load balancer that sees every request.
var errOnlySubscriptions = invalidDocument("a WebSocket carries only subscriptions: send queries and mutations with POST")

type activeSubscription struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// start answers a subscribe message.
func (s *socket) start(ctx context.Context, message socketMessage) *websocket.CloseError {
	s.mu.Lock()
	open, repeated := len(s.active), s.active[message.ID] != nil
	s.mu.Unlock()
	switch {
	case !s.initialised:
		return closing(closeNoInit, "send connection_init first")
	case message.ID == "" || len(message.ID) > maxIDBytes:
		return closing(closeBadMessage, fmt.Sprintf("subscribe needs an id of 1 to %d bytes", maxIDBytes))
	case repeated:
		return closing(closeRepeatedID, "a subscription with this id is already running")
	}
	quotedID, _ := jsontext.AppendQuote(nil, message.ID) // it was decoded from valid UTF-8
	prefix := `{"id":` + string(quotedID) + `,"type":`

	ctx, cancel := context.WithCancel(ctx)
	x := &exchange{Context: ctx, started: time.Now(), mediaType: plainJSON}
	refuse := func(refusal response) {
		s.finish(x, http.StatusOK, refusal.errors)
		_ = s.send(prefix + `"error","payload":` + refusal.errorsJSON() + "}")
	}
	variables, err := s.prepare(x, message.Payload, open)
	if err != nil {
		refuse(s.refuse(x, err))
		cancel()
		return nil
	}

	active := &activeSubscription{cancel: cancel, done: make(chan struct{})}
	s.mu.Lock()
	s.active[message.ID] = active
	s.mu.Unlock()
	s.running.Go(func() {
		defer close(active.done)
		defer cancel()
		refusal := s.subscribe(x, variables,
			func() { s.finish(x, http.StatusOK, nil) },
			func(result response) error { return s.send(prefix + `"next","payload":` + result.json() + "}") })
		// The id is free from the moment that the client hears of the end.
		s.mu.Lock()
		delete(s.active, message.ID)
		s.mu.Unlock()
		switch {
		case ctx.Err() != nil:
		case refusal != nil:
			refuse(*refusal)
		default:
			_ = s.send(prefix + `"complete"}`)
		}
	})
	return nil
}

// prepare takes the steps that a request over HTTP takes, on a socket with that many subscriptions open.
func (s *socket) prepare(x *exchange, payload []byte, open int) (variables map[string]any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = recovered(x, cause)
		}
	}()
	if open >= perSocketLimit.max {
		return nil, perSocketLimit.exceeded()
	}
	d := borrowDecoder()
	defer d.release()
	d.text.Write(payload)
	req, err := d.request()
	if err != nil {
		return nil, explainJSON("payload", err)
	}
	if err := s.identify(x, s.authorization, req); err != nil {
		return nil, err
	}
	if !x.operation.subscription {
		return nil, errOnlySubscriptions
	}
	return s.admit(x, req)
}

// stop waits for a subscription to end, so that the next message finds its id
// and its place free.
func (s *socket) stop(id string) {
	s.mu.Lock()
	active := s.active[id]
	s.mu.Unlock()
	if active != nil {
		active.cancel()
		<-active.done
	}
}
