package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// ErrorCode says why a call was refused.
type ErrorCode string

// Refusals of what was asked.
const (
	CodeInvalid         ErrorCode = "INVALID"
	CodeNotFound        ErrorCode = "NOT_FOUND"
	CodeConflict        ErrorCode = "CONFLICT"
	CodeWrongStatus     ErrorCode = "WRONG_STATUS"
	CodeAlreadyRedeemed ErrorCode = "ALREADY_REDEEMED"
	CodePastValidity    ErrorCode = "PAST_VALIDITY"
)

// Refusals of the caller, or of the moment.
const (
	CodeUnauthenticated ErrorCode = "UNAUTHENTICATED"
	CodeForbidden       ErrorCode = "FORBIDDEN"
	CodeRateLimited     ErrorCode = "RATE_LIMITED"
	CodeUnavailable     ErrorCode = "UNAVAILABLE"
)

// Error is a refusal whose message is safe to show to the caller.
type Error struct {
	Code    ErrorCode
	Message string
	// Field is the path to the input at fault, if one is.
	Field []string
	// RetryAfter is set when the same call is worth repeating.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

func refuse(code ErrorCode, field, format string, args ...any) *Error {
	err := &Error{Code: code, Message: fmt.Sprintf(format, args...)}
	if field != "" {
		err.Field = strings.Split(field, ".")
	}
	return err
}

// Refusals returns what the caller may be told of err, which is nothing if err
// is a fault of the server's own.
func Refusals(err error) []*Error {
	if invalid, ok := errors.AsType[*validation](err); ok {
		return invalid.problems
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return []*Error{refusal}
	}
	var message string
	switch {
	case errors.Is(err, batch.ErrFull):
		message = "The server's queue is full. Try again."
	case errors.Is(err, database.ErrUnavailable), errors.Is(err, batch.ErrTimeout), errors.Is(err, context.Canceled):
		message = "The database did not answer in time. Try again."
	default:
		return nil
	}
	return []*Error{{Code: CodeUnavailable, Message: message, RetryAfter: soon()}}
}

// soon is jittered so that those turned away together do not return together.
func soon() time.Duration { return 500*time.Millisecond + rand.N(1500*time.Millisecond) }

func requireUser(caller access.Caller) error {
	if !caller.SignedIn() {
		return refuse(CodeUnauthenticated, "", "Sign in first: send a token in the header Authorization: Bearer TOKEN.")
	}
	return nil
}

func requireRole(caller access.Caller, roles access.Roles) error {
	if err := requireUser(caller); err != nil {
		return err
	}
	if !caller.Has(roles) {
		return refuse(CodeForbidden, "", "This needs the role %s.", strings.Join((roles|access.Admin).Names(), " or "))
	}
	return nil
}
