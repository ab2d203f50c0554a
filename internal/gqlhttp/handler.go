// Package gqlhttp serves a gqlgen schema by the GraphQL over HTTP
// specification. It authenticates the caller, holds each request to the limits
// and decides which errors a client may see. Subscriptions take the same steps,
// and are answered over a WebSocket or with server-sent events.
//
// All that can be known from a query's text is worked out once and cached, so
// a repeated query costs only its token, its variables and gqlgen's execution.
package gqlhttp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"go.opentelemetry.io/otel/trace"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service/access"
)

// Config adapts the handler to a schema. Only Verify is required.
type Config struct {
	// Verify checks a bearer token. Its error is shown to the client.
	Verify func(token string) (access.Caller, error)
	// Solo lists mutation fields that must be the only mutation in their request.
	Solo []string
	// Public lists query fields whose answers to anonymous GET requests a CDN
	// may keep for a second.
	Public []string
	// AwaitTurn is called before any work on a request or a WebSocket message.
	AwaitTurn func()
	// Admit is called before a valid request runs, and refuses it by returning an error.
	Admit func(ctx context.Context, caller access.Caller, op Operation) error
	// Present says what to tell the client about an error from a resolver or
	// from Admit that is not an *Error. Nil logs it and shows INTERNAL.
	Present func(error) *Error
	// MaxSubscriptions caps open subscriptions, and likewise the connections
	// that are held open for them. Zero refuses all.
	MaxSubscriptions int
	// Streaming ends every subscription when it ends, telling clients to reconnect.
	Streaming context.Context

	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// Tracer gets a span per request. Nil turns tracing off.
	Tracer trace.Tracer
}

// An Operation is what a request asks for.
type Operation struct {
	Mutation bool
	// Fields names the root fields other than __typename, once per alias, and
	// whether or not a directive skips them. It is shared: do not change it.
	Fields []string
}

type handler struct {
	Config
	schema    *ast.Schema
	executor  *executor.Executor
	listSizes listSizes
	documents *cache[*document]
	persisted *cache[string]
	metrics   *metrics

	subscriptions, streams quota
}

// New returns the schema's handler. It accepts a WebSocket from any origin, so
// the server in front of it must check that.
func New(schema graphql.ExecutableSchema, cfg Config) http.Handler {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.Streaming = cmp.Or(cfg.Streaming, context.Background())
	if cfg.AwaitTurn == nil {
		cfg.AwaitTurn = func() {}
	}
	h := &handler{
		Config:    cfg,
		schema:    schema.Schema(),
		executor:  executor.New(schema),
		listSizes: introspectionListSizes(schema.Schema()),
		documents: newCache[*document](documentCacheBytes),
		persisted: newCache[string](persistedCacheBytes),
	}
	h.subscriptions.max, h.streams.max = int64(cfg.MaxSubscriptions), int64(cfg.MaxSubscriptions)
	h.metrics = newMetrics(cfg.Metrics, &h.subscriptions)
	h.executor.SetErrorPresenter(h.presentFieldError)
	h.executor.SetRecoverFunc(recovered)
	return h
}

// An exchange is one request on its way to an answer. It is also the context
// that resolvers get, which saves a layer of context per request.
type exchange struct {
	context.Context
	started   time.Time
	caller    access.Caller
	mediaType *mediaType
	operation *operation
}

type exchangeKey struct{}

func (x *exchange) Value(key any) any {
	if _, ok := key.(exchangeKey); ok {
		return x
	}
	return x.Context.Value(key)
}

// Caller returns the sender of the request that ctx belongs to, who is
// anonymous if it had no token.
func Caller(ctx context.Context) access.Caller {
	_, caller := Unwrap(ctx)
	return caller
}

// Unwrap is Caller, and also returns ctx without gqlgen's layers, which make it
// slow to ask whether it has ended.
func Unwrap(ctx context.Context) (context.Context, access.Caller) {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x.Context, x.caller
	}
	return ctx, access.Caller{}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.AwaitTurn()
	if IsWebSocket(r) {
		h.serveSocket(w, r)
		return
	}
	x := &exchange{Context: r.Context(), started: time.Now(), mediaType: plainJSON}
	if h.Tracer != nil {
		x.Context = startSpan(h.Tracer, r)
	}
	if result, streamed := h.answer(w, r, x); !streamed {
		h.finish(x, result.write(w, x.mediaType), result.errors)
	}
}

// finish records an exchange that has had its answer, or the start of its stream.
func (h *handler) finish(x *exchange, status int, sent gqlerror.List) {
	h.metrics.observe(x.operation, sent, time.Since(x.started))
	if h.Tracer != nil {
		endSpan(x, status, sent)
	}
}

// answer returns the response, unless it has been streamed.
func (h *handler) answer(w http.ResponseWriter, r *http.Request, x *exchange) (result response, streamed bool) {
	defer func() {
		if cause := recover(); cause != nil {
			result = h.refuse(x, recovered(x, cause))
		}
	}()
	variables, err := h.prepareHTTP(x, r)
	if err != nil {
		return h.refuse(x, err), false
	}
	if x.operation.subscription {
		if refusal := h.streamEvents(w, r, x, variables); refusal != nil {
			return *refusal, false
		}
		return response{}, true
	}
	executed := h.execute(x, variables)
	if executed == nil {
		return h.refuse(x, x.Err()), false
	}
	return response{
		data:      executed.Data,
		errors:    executed.Errors,
		cacheable: r.Method == http.MethodGet && x.operation.public && !x.caller.SignedIn() && len(executed.Errors) == 0,
	}, false
}

// prepareHTTP takes every step before execution, cheapest first. It fills in
// the exchange and returns the operation's variables.
func (h *handler) prepareHTTP(x *exchange, r *http.Request) (variables map[string]any, err error) {
	if x.mediaType, err = negotiate(r.Header["Accept"], mediaRanges); err != nil {
		return nil, err
	}
	req, err := readRequest(r)
	if err != nil {
		return nil, err
	}
	if err := h.identify(x, r.Header["Authorization"], req); err != nil {
		return nil, err
	}
	if x.operation.Mutation && r.Method != http.MethodPost {
		return nil, errMutationByGET
	}
	if x.operation.subscription {
		if format, _ := negotiate(r.Header["Accept"], streamRanges); format != eventStream {
			return nil, errNeedsStream
		}
		x.mediaType = eventStream
	}
	return h.admit(x, req)
}

// identify fills in who is asking, and for what.
func (h *handler) identify(x *exchange, authorization []string, req request) (err error) {
	if x.caller, err = h.authenticate(authorization); err != nil {
		return err
	}
	doc, err := h.document(req)
	if err != nil {
		return err
	}
	x.operation, err = doc.pick(req.operationName)
	return err
}

// admit applies the limits that depend on variables and on the caller, and returns the variables.
func (h *handler) admit(x *exchange, req request) (map[string]any, error) {
	variables, err := coerceVariables(h.schema, x.operation, req.variables)
	if err != nil {
		return nil, err
	}
	if err := h.checkComplexity(x.operation, variables); err != nil {
		return nil, err
	}
	if h.Admit != nil {
		err = h.Admit(x, x.caller, x.operation.Operation)
	}
	return variables, err
}

func (h *handler) authenticate(authorization []string) (access.Caller, error) {
	if len(authorization) == 0 {
		return access.Caller{}, nil
	}
	scheme, token, _ := strings.Cut(authorization[0], " ")
	token = strings.TrimSpace(token)
	if len(authorization) > 1 || !strings.EqualFold(scheme, "Bearer") || token == "" {
		return access.Caller{}, &Error{Code: Unauthenticated, Message: `send one Authorization header, of the form "Bearer <token>"`}
	}
	caller, err := h.Verify(token)
	switch {
	case errors.Is(err, auth.ErrKeysUnavailable):
		// UNAUTHENTICATED would have apps sign out users whose tokens are good.
		return access.Caller{}, &Error{Code: Unavailable, Message: err.Error(), RetryAfter: 2 * time.Second}
	case err != nil:
		return access.Caller{}, &Error{Code: Unauthenticated, Message: err.Error()}
	}
	return caller, nil
}

// execute runs the operation through gqlgen. It returns nil if the client has already gone.
func (h *handler) execute(x *exchange, variables map[string]any) *graphql.Response {
	state := x.operation.borrowState()
	state.Variables = variables
	respond, ctx := h.executor.DispatchOperation(x, state)
	executed := respond(ctx)
	x.operation.returnState(state)
	return executed
}
