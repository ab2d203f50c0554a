package httpserver

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"

	"github.com/voucherd/voucherd/internal/gqlhttp"
)

const preflightCacheSeconds = 7200

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// ParseOrigins returns origins as browsers send them. Each is a scheme and a
// host such as https://shop.example.com, all subdomains as in
// https://*.example.com, or * for any site.
func ParseOrigins(origins []string) ([]string, error) {
	var parsed []string
	for _, origin := range origins {
		origin = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(origin)), "/")
		if origin == "" {
			continue
		}
		if origin != "*" {
			u, err := url.Parse(origin)
			if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host ||
				strings.Contains(strings.TrimPrefix(u.Host, "*."), "*") {
				return nil, fmt.Errorf("CORS origin %q must be a scheme and a host with no path, such as https://shop.example.com", origin)
			}
			origin = strings.TrimSuffix(origin, defaultPorts[u.Scheme])
		}
		parsed = append(parsed, origin)
	}
	return parsed, nil
}

// allowOrigins lets pages on this host and on the given origins use a handler.
// Browsers enforce that for requests, but leave WebSockets to the server.
func allowOrigins(origins []string, next http.Handler) http.Handler {
	listed := func(*http.Request) bool { return false }
	if len(origins) > 0 {
		// Cookies are never read, so no request header gives a page more power.
		policy := cors.New(cors.Options{
			AllowedOrigins: origins,
			AllowedMethods: []string{http.MethodGet, http.MethodPost},
			AllowedHeaders: []string{"*"},
			ExposedHeaders: []string{"Retry-After"},
			MaxAge:         preflightCacheSeconds,
		})
		listed, next = policy.OriginAllowed, policy.Handler(next)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gqlhttp.IsWebSocket(r) && crossOrigin(r) && !listed(r) {
			http.Error(w, "this origin may not open a WebSocket: list it in --cors-origin", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// crossOrigin ignores the scheme, since TLS ends at a load balancer.
func crossOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && !strings.EqualFold(host, r.Host)
}
