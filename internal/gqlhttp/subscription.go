package gqlhttp

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

const (
	// heartbeatInterval is well inside the minute after which proxies drop a quiet connection.
	heartbeatInterval = 15 * time.Second
	// writeTimeout bounds each message to a subscriber, and the wait for a pong.
	writeTimeout = 10 * time.Second
	// closeTimeout is how long a subscriber gets to take its leave.
	closeTimeout = time.Second
	// bytesPerPlace is how much parsed query one place under the cap may keep in
	// memory. The longest queries keep thirty times that.
	bytesPerPlace = 64 << 10
)

var errOneStream = invalidDocument("a subscription must select exactly one field")

// A quota counts things that are open, up to a limit.
type quota struct {
	max  int64
	used atomic.Int64
}

func (q *quota) take(places int64) error {
	if q.used.Add(places) > q.max {
		q.give(places)
		return &Error{
			Code: Unavailable, Limit: "subscriptions", RetryAfter: 5*time.Second + rand.N(10*time.Second),
			Message: fmt.Sprintf("the server is at its limit of %d subscriptions: poll the query instead", q.max),
		}
	}
	return nil
}

func (q *quota) give(places int64) { q.used.Add(-places) }

// subscribe runs a subscription through gqlgen and sends each result, until the
// exchange's context ends, the source ends or send fails. It calls started when
// the first result is ready. If there is to be none, it returns the refusal.
func (h *handler) subscribe(x *exchange, variables map[string]any, started func(), send func(response) error) (refusal *response) {
	defer func() {
		if cause := recover(); cause != nil {
			refusal = new(h.refuse(x, recovered(x, cause)))
		}
	}()
	state := x.operation.borrowState()
	state.Variables = variables
	// Validation cannot see what @skip leaves, and gqlgen would take it for its own fault.
	if fields := graphql.CollectFields(state, state.Operation.SelectionSet, []string{h.schema.Subscription.Name}); len(fields) != 1 {
		return new(h.refuse(x, errOneStream))
	}
	places := max(1, min(1+int64(x.operation.documentBytes/bytesPerPlace), h.subscriptions.max))
	if err := h.subscriptions.take(places); err != nil {
		return new(h.refuse(x, err))
	}
	defer h.subscriptions.give(places)

	next, ctx := h.executor.DispatchOperation(x, state)
	result := next(ctx)
	if result != nil && result.Data == nil {
		return &response{errors: result.Errors}
	}
	started()
	for result != nil && send(response{data: result.Data, errors: result.Errors}) == nil {
		result = next(ctx)
	}
	return nil
}

// keepAlive pings a subscriber until ctx ends or a ping fails. It checks the
// token each time, and returns the refusal once that has expired or lost its key.
func (h *handler) keepAlive(ctx context.Context, authorization []string, ping func() error) *Error {
	beat := time.NewTicker(heartbeatInterval)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-beat.C:
		}
		_, err := h.authenticate(authorization)
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == Unauthenticated {
			return refusal
		}
		if ping() != nil {
			return nil // the subscriber has gone, and there is nobody to tell
		}
	}
}
