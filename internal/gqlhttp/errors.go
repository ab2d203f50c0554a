package gqlhttp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// A Code tells a client what kind of error it has, as extensions.code.
type Code string

// The codes that resolvers may use.
const (
	Unauthenticated Code = "UNAUTHENTICATED"
	Forbidden       Code = "FORBIDDEN"
	BadUserInput    Code = "BAD_USER_INPUT"
	RateLimited     Code = "RATE_LIMITED"
	Unavailable     Code = "UNAVAILABLE"
	Internal        Code = "INTERNAL"
)

const (
	parseFailed       Code = errcode.ParseFailed
	validationFailed  Code = errcode.ValidationFailed
	persistedNotFound Code = "PERSISTED_QUERY_NOT_FOUND"
)

// maxMessageBytes keeps a message that quotes its input from echoing all of it.
const maxMessageBytes = 500

// An Error is safe to show to the client.
type Error struct {
	Code    Code
	Message string
	// RetryAfter, if set, is when the same request is worth repeating.
	RetryAfter time.Duration
	// Limit, if set, names the limit that was reached. It is a metric label,
	// so it must be a constant.
	Limit string

	// status overrides the HTTP status that Code implies for a refused request.
	status int
}

func (e *Error) Error() string { return e.Message }

// malformed refuses something that is not a GraphQL request at all.
func malformed(status int, format string, args ...any) *Error {
	return &Error{Code: BadUserInput, Message: fmt.Sprintf(format, args...), status: status}
}

var errMutationByGET = malformed(http.StatusMethodNotAllowed, "a mutation must be sent with POST")

// A documentError holds what the parser or the validator found wrong with a query.
type documentError struct {
	code Code
	list gqlerror.List
}

func (e *documentError) Error() string { return e.list.Error() }

func invalidDocument(format string, args ...any) error {
	return &documentError{validationFailed, gqlerror.List{gqlerror.Errorf(format, args...)}}
}

// A panicError keeps the stack for the log.
type panicError struct {
	cause string
	stack []byte
}

func (e *panicError) Error() string { return "panic: " + e.cause }

func recovered(_ context.Context, cause any) error {
	return &panicError{fmt.Sprint(cause), debug.Stack()}
}

// refuse answers a request that will not be executed.
func (h *handler) refuse(x *exchange, err error) response {
	if found, ok := errors.AsType[*documentError](err); ok {
		refusal := response{status: x.mediaType.invalidStatus}
		for _, problem := range found.list {
			shown := (&Error{Code: found.code, Message: problem.Message}).toGraphQL()
			shown.Locations = problem.Locations
			refusal.errors = append(refusal.errors, shown)
		}
		return refusal
	}
	shown := h.present(x, err)
	return response{
		status:     shown.httpStatus(x.mediaType),
		errors:     gqlerror.List{shown.toGraphQL()},
		retryAfter: shown.RetryAfter,
	}
}

// presentFieldError decides what the client sees of an error during execution.
func (h *handler) presentFieldError(ctx context.Context, err error) *gqlerror.Error {
	located := graphql.DefaultErrorPresenter(ctx, err)
	path := located.Path
	var shown *Error
	// Only gqlgen's reading of an argument reports a path that goes on past the field.
	if field := graphql.GetFieldContext(ctx); field != nil && len(path) > len(field.Path()) {
		argument := path[len(field.Path()):]
		shown = &Error{Code: BadUserInput, Message: argument.String() + ": " + located.Message}
		path = field.Path()
	} else {
		shown = h.present(ctx, err)
	}
	presented := shown.toGraphQL()
	presented.Path, presented.Locations = path, located.Locations
	return presented
}

// present returns the part of err that is safe to show, and logs an error that has none.
func (h *handler) present(ctx context.Context, err error) *Error {
	if shown, ok := errors.AsType[*Error](err); ok {
		return shown
	}
	if h.Present != nil {
		if shown := h.Present(err); shown != nil {
			return shown
		}
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return &Error{Code: Unavailable, Message: "the request was cancelled"}
	}
	h.logInternal(ctx, err)
	return &Error{Code: Internal, Message: "internal error"}
}

func (h *handler) logInternal(ctx context.Context, err error) {
	// gqlgen's wrapper would put the client's aliases in the log.
	if wrapper, ok := errors.AsType[*gqlerror.Error](err); ok && wrapper.Err != nil {
		err = wrapper.Err
	}
	attrs := []slog.Attr{slog.String("error", err.Error())}
	if field := graphql.GetFieldContext(ctx); field != nil && field.Field.Field != nil {
		attrs = append(attrs, slog.String("field", field.Object+"."+field.Field.Name))
	}
	message := "request failed"
	if panicked, ok := errors.AsType[*panicError](err); ok {
		message = "request panicked"
		attrs = append(attrs, slog.String("stack", string(panicked.stack)))
	}
	h.Logger.LogAttrs(ctx, slog.LevelError, message, attrs...)
}

func (e *Error) toGraphQL() *gqlerror.Error {
	extensions := map[string]any{"code": e.Code}
	if e.Limit != "" {
		extensions["limit"] = e.Limit
	}
	if e.RetryAfter > 0 {
		extensions["retryAfterMs"] = roundUp(e.RetryAfter, time.Millisecond)
	}
	message := e.Message
	if len(message) > maxMessageBytes {
		// The cause may stand before or after the quoted input.
		message = strings.ToValidUTF8(message[:maxMessageBytes/2]+"…"+message[len(message)-maxMessageBytes/2:], "")
	}
	return &gqlerror.Error{Message: message, Extensions: extensions}
}

func (e *Error) httpStatus(accepted *mediaType) int {
	if e.status != 0 {
		return e.status
	}
	switch e.Code {
	case Unauthenticated:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case RateLimited:
		return http.StatusTooManyRequests
	case Unavailable:
		return http.StatusServiceUnavailable
	case Internal:
		return http.StatusInternalServerError
	case persistedNotFound:
		return accepted.notFoundStatus
	default:
		return accepted.invalidStatus
	}
}

func roundUp(d, unit time.Duration) int64 { return int64((d + unit - 1) / unit) }
