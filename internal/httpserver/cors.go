package httpserver

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"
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

func allowOrigins(origins []string, next http.Handler) http.Handler {
	if len(origins) == 0 {
		return next
	}
	// Cookies are never read, so no request header gives a page more power.
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Retry-After"},
		MaxAge:         preflightCacheSeconds,
	}).Handler(next)
}
