package httpserver

import (
	"fmt"
	"math/rand/v2"
	"net/http"
)

const graphQLPath = "/graphql"

type router struct {
	graphQL http.Handler
	refusal http.Handler
	others  *http.ServeMux
}

func newRouter(draining <-chan struct{}, cfg Config) (*router, error) {
	origins, err := ParseOrigins(cfg.CORSOrigins)
	if err != nil {
		return nil, err
	}
	graphQL := allowOrigins(origins, cfg.GraphQL)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", serveGraphiQL)
	mux.HandleFunc("GET "+livenessPath, serveLiveness)
	mux.Handle("GET "+readinessPath, &readiness{draining: draining, check: cfg.Ready, logger: cfg.Logger})
	mux.Handle(graphQLPath+"/{$}", graphQL)
	for pattern, handler := range cfg.Routes {
		mux.Handle(pattern, handler)
	}
	return &router{
		graphQL: graphQL,
		refusal: allowOrigins(origins, http.HandlerFunc(refuseConnection)),
		others:  mux,
	}, nil
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	// Probes pass the cap: a full replica must not be restarted or taken out of service.
	case isOverflow(r) && path != livenessPath && path != readinessPath:
		rt.refusal.ServeHTTP(w, r)
	case path == graphQLPath:
		rt.graphQL.ServeHTTP(w, r)
	default:
		rt.others.ServeHTTP(w, r)
	}
}

// refuseConnection answers in the shape of every other refusal, with jitter so
// that a crowd does not come back as one.
func refuseConnection(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = fmt.Fprintf(w, `{"errors":[{"message":"the server is at its limit of open connections",`+
		`"extensions":{"code":"UNAVAILABLE","limit":"connections","retryAfterMs":%d}}]}`,
		500+rand.IntN(1000))
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
