// Package console serves the staff's web pages. They are a plain client of the
// GraphQL API, with no rules of their own and no build step.
package console

import (
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bojanz/currency"
)

//go:embed web
var files embed.FS

// The pages hold a staff token, so they run only their own scripts, talk only
// to this server, and cannot turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// The system's table of types is not used, because Windows often has .js wrong.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Routes returns the console's handlers by http.ServeMux pattern.
func Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /console":               serve("index.html"),
		"GET /console/{$}":           http.RedirectHandler("/console", http.StatusFound),
		"GET /console/currencies.js": text("currencies.js", currenciesModule()),
		"GET /console/{file...}": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serve(r.PathValue("file")).ServeHTTP(w, r)
		}),
	}
}

// Link returns a link that opens the console signed in, at a page such as
// "/sales/lunch". The token travels in the fragment, which browsers send to no server.
func Link(baseURL, token, page string) string {
	return strings.TrimRight(baseURL, "/") + "/console#" + page + "?token=" + url.QueryEscape(token)
}

func serve(name string) http.Handler {
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		return http.NotFoundHandler()
	}
	return text(name, content)
}

func text(name string, content []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		_, _ = w.Write(content) //nolint:gosec // a request only chooses among embedded files
	})
}

// currenciesModule gives the pages the server's own minor units. A browser's
// differ for some currencies: it would price 1 IQD a thousand times too low.
func currenciesModule() []byte {
	module := []byte("export const minorDigits = {")
	for _, code := range slices.Sorted(slices.Values(currency.GetCurrencyCodes())) {
		digits, _ := currency.GetDigits(code)
		module = fmt.Appendf(module, "%s:%d,", code, digits)
	}
	return append(module, "};\n"...)
}
