// Package gqlhttp serves a gqlgen schema by the GraphQL over HTTP
// specification. It authenticates the caller, holds each request to the limits
// and decides which errors a client may see.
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
	// Admit is called before a valid request runs, and refuses it by returning an error.
	Admit func(ctx context.Context, caller access.Caller, op Operation) error
	// Present says what to tell the client about an error from a resolver or
	// from Admit that is not an *Error. Nil logs it and shows INTERNAL.
	Present func(error) *Error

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
}

// New returns a handler for queries and mutations.
func New(schema graphql.ExecutableSchema, cfg Config) http.Handler {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	h := &handler{
		Config:    cfg,
		schema:    schema.Schema(),
		executor:  executor.New(schema),
		listSizes: introspectionListSizes(schema.Schema()),
		documents: newCache[*document](documentCacheBytes),
		persisted: newCache[string](persistedCacheBytes),
		metrics:   newMetrics(cfg.Metrics),
	}
	h.executor.SetErrorPresenter(h.presentFieldError)
	h.executor.SetRecoverFunc(recovered)
	return h
}

// An exchange is one request on its way to an answer. It is also the context
// that resolvers get, which saves a layer of context per request.
type exchange struct {
	context.Context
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
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x.caller
	}
	return access.Caller{}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	x := &exchange{Context: r.Context(), mediaType: plainJSON}
	if h.Tracer != nil {
		x.Context = startSpan(h.Tracer, r)
	}

	result := h.answer(x, r)
	status := result.write(w, x.mediaType)

	h.metrics.observe(x.operation, result.errors, time.Since(started))
	if h.Tracer != nil {
		endSpan(x, status, result.errors)
	}
}

func (h *handler) answer(x *exchange, r *http.Request) (result response) {
	defer func() {
		if cause := recover(); cause != nil {
			result = h.refuse(x, recovered(x, cause))
		}
	}()
	variables, err := h.prepare(x, r)
	if err != nil {
		return h.refuse(x, err)
	}
	executed := h.execute(x, variables)
	if executed == nil {
		return h.refuse(x, x.Err())
	}
	return response{
		data:      executed.Data,
		errors:    executed.Errors,
		cacheable: r.Method == http.MethodGet && x.operation.public && !x.caller.SignedIn() && len(executed.Errors) == 0,
	}
}

// prepare takes every step before execution, cheapest first. It fills in the
// exchange and returns the operation's variables.
func (h *handler) prepare(x *exchange, r *http.Request) (variables map[string]any, err error) {
	if x.mediaType, err = negotiate(r.Header["Accept"]); err != nil {
		return nil, err
	}
	req, err := readRequest(r)
	if err != nil {
		return nil, err
	}
	if x.caller, err = h.authenticate(r.Header["Authorization"]); err != nil {
		return nil, err
	}
	doc, err := h.document(req)
	if err != nil {
		return nil, err
	}
	if x.operation, err = doc.pick(req.operationName); err != nil {
		return nil, err
	}
	op := x.operation
	if op.Mutation && r.Method != http.MethodPost {
		return nil, errMutationByGET
	}
	if variables, err = coerceVariables(h.schema, op, req.variables); err != nil {
		return nil, err
	}
	if err := h.checkComplexity(op, variables); err != nil {
		return nil, err
	}
	if h.Admit != nil {
		err = h.Admit(x, x.caller, op.Operation)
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
