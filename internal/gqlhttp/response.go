package gqlhttp

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// A mediaType is a format of response, with the statuses that it gives to a
// well-formed request that cannot run.
type mediaType struct {
	contentType                   []string
	invalidStatus, notFoundStatus int
}

var (
	// Clients of plain JSON cannot tell this server's errors from a proxy's, so
	// they read the body only after a 200.
	plainJSON   = &mediaType{[]string{"application/json; charset=utf-8"}, http.StatusOK, http.StatusOK}
	graphQLJSON = &mediaType{[]string{"application/graphql-response+json; charset=utf-8"}, http.StatusBadRequest, http.StatusNotFound}
	eventStream = &mediaType{[]string{"text/event-stream; charset=utf-8"}, http.StatusOK, http.StatusOK}

	streamRanges = map[string]*mediaType{"text/event-stream": eventStream}
	mediaRanges  = map[string]*mediaType{
		"application/graphql-response+json": graphQLJSON,
		"application/json":                  plainJSON,
		"text/event-stream":                 eventStream,
		"application/*":                     plainJSON,
		"*/*":                               plainJSON,
		"":                                  plainJSON,
	}
)

// negotiate picks the client's most preferred type, and the first among
// equals. With an error, it returns the type to send that error in.
func negotiate(accept []string, ranges map[string]*mediaType) (*mediaType, error) {
	if len(accept) == 0 {
		return plainJSON, nil
	}
	var best *mediaType
	var bestQuality float64
	for entry := range strings.SplitSeq(strings.Join(accept, ","), ",") {
		name, parameters, _ := strings.Cut(entry, ";")
		offered := ranges[strings.ToLower(strings.TrimSpace(name))]
		if offered == nil {
			continue
		}
		if q := quality(parameters); q > bestQuality {
			best, bestQuality = offered, q
		}
	}
	if best == nil {
		return plainJSON, malformed(http.StatusNotAcceptable, "Accept must allow application/graphql-response+json or application/json")
	}
	return best, nil
}

func quality(parameters string) float64 {
	for parameter := range strings.SplitSeq(parameters, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(parameter), "="); strings.EqualFold(name, "q") {
			q, _ := strconv.ParseFloat(value, 64)
			return q
		}
	}
	return 1
}

type response struct {
	// status is zero for a request that was executed.
	status int
	// data is JSON as gqlgen wrote it, or nil for a refusal.
	data       []byte
	errors     gqlerror.List
	retryAfter time.Duration
	cacheable  bool
}

var (
	noStore      = []string{"no-store"}
	cacheBriefly = []string{"public, max-age=1"}
)

// write sends the response and returns its status. A failed write means that
// the client has gone, and there is nobody to tell.
//
//nolint:gosec // the body is JSON, and is never labelled as HTML
func (r *response) write(w http.ResponseWriter, format *mediaType) int {
	status := cmp.Or(r.status, http.StatusOK)
	if format == eventStream && status != http.StatusOK {
		format = plainJSON // clients look for events only after a 200
	}
	header := w.Header()
	header["Content-Type"] = format.contentType
	header["Cache-Control"] = noStore
	if r.cacheable {
		header["Cache-Control"] = cacheBriefly
		header.Add("Vary", "Accept, Authorization")
	}
	if r.retryAfter > 0 {
		header.Set("Retry-After", strconv.FormatInt(roundUp(r.retryAfter, time.Second), 10))
	}
	switch r.status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		header.Set("Allow", "GET, POST")
	case http.StatusRequestEntityTooLarge, http.StatusRequestTimeout:
		header.Set("Connection", "close") // or the server would wait for the rest of the body
	}
	w.WriteHeader(status)

	if format == eventStream {
		_, _ = io.WriteString(w, eventOpening+r.json()+eventClosing+eventComplete)
		return status
	}
	_, _ = io.WriteString(w, r.opening())
	_, _ = w.Write(r.data)
	_, _ = io.WriteString(w, "}\n")
	return status
}

// json returns the response on one line.
func (r *response) json() string { return r.opening() + string(r.data) + "}" }

// opening returns all that comes before the data.
func (r *response) opening() string {
	switch {
	case len(r.errors) == 0:
		return `{"data":`
	case r.data == nil:
		return `{"errors":` + r.errorsJSON()
	default:
		return `{"errors":` + r.errorsJSON() + `,"data":`
	}
}

func (r *response) errorsJSON() string {
	encoded, _ := json.Marshal(r.errors) // only strings and integers, which cannot fail
	return string(encoded)
}
