package graph

import (
	"strings"

	"github.com/voucherd/voucherd/internal/gqlhttp"
	"github.com/voucherd/voucherd/service"
)

// requestErrors are the refusals that are GraphQL errors even in a mutation.
var requestErrors = map[service.ErrorCode]gqlhttp.Code{
	service.CodeUnauthenticated: gqlhttp.Unauthenticated,
	service.CodeForbidden:       gqlhttp.Forbidden,
	service.CodeRateLimited:     gqlhttp.RateLimited,
	service.CodeUnavailable:     gqlhttp.Unavailable,
}

// present returns nil for an error that the caller must not see.
func present(err error) *gqlhttp.Error {
	refusals := service.Refusals(err)
	if len(refusals) == 0 {
		return nil
	}
	if code, ok := requestErrors[refusals[0].Code]; ok {
		return &gqlhttp.Error{Code: code, Message: refusals[0].Message, RetryAfter: refusals[0].RetryAfter}
	}
	messages := make([]string, len(refusals))
	for i, refusal := range refusals {
		messages[i] = refusal.Message
	}
	return &gqlhttp.Error{Code: gqlhttp.BadUserInput, Message: strings.Join(messages, " ")}
}

// userErrors sorts a mutation's error into its payload or into the GraphQL errors.
func userErrors(err error) ([]*service.Error, error) {
	refusals := service.Refusals(err)
	if len(refusals) == 0 || requestErrors[refusals[0].Code] != "" {
		return nil, err
	}
	return refusals, nil
}
