package gqlhttp

import (
	"fmt"
	"net/http"
)

// A limit bounds one measure of a request.
type limit struct {
	// name is extensions.limit and the metric label.
	name string
	max  int
	// format words the refusal around max.
	format string
}

var (
	bodyLimit       = limit{"body", 64 << 10, "request body is larger than the limit of %d bytes"}
	nestingLimit    = limit{"nesting", 32, "JSON or a value in the query is nested deeper than the limit of %d levels"}
	tokenLimit      = limit{"tokens", 5000, "query is longer than the limit of %d tokens"}
	nameLimit       = limit{"name", 128, "query has a name longer than the limit of %d characters"}
	depthLimit      = limit{"depth", 15, "query is deeper than the limit of %d levels"}
	repeatLimit     = limit{"repeats", 30, "query selects one field of an object more than the limit of %d times, counting aliases and fragments"}
	spreadLimit     = limit{"spreads", 100, "query spreads more than the limit of %d fragments on one object"}
	expansionLimit  = limit{"expansion", 3000, "query has more than the limit of %d fields and values once its fragments are written out"}
	complexityLimit = limit{"complexity", 20_000, "query's complexity is above the limit of %d: select fewer fields, or a smaller first"}
	perSocketLimit  = limit{"socket_subscriptions", 20, "this WebSocket is at its limit of %d subscriptions"}
)

const (
	documentCacheBytes  = 16 << 20
	persistedCacheBytes = 4 << 20
)

func (l limit) message() string { return fmt.Sprintf(l.format, l.max) }

func (l limit) exceeded() *Error {
	return &Error{Code: BadUserInput, Limit: l.name, Message: l.message(), status: http.StatusBadRequest}
}
