package httpserver

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// The page loads GraphiQL 4 and React 18, the last that are published as single
// files, which an integrity hash can pin. Later ones need a bundler.
//
//go:embed graphiql.html
var graphiQLPage string

// graphiQLPolicy lets the page, which holds a token, talk to this server alone.
var graphiQLPolicy = "default-src 'none'; connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; " +
	"script-src https://cdn.jsdelivr.net 'sha256-" + inlineScriptHash(graphiQLPage) + "'; " +
	"style-src https://cdn.jsdelivr.net 'unsafe-inline'; font-src data:; img-src data:"

func inlineScriptHash(page string) string {
	_, script, _ := strings.Cut(page, "<script>")
	script, _, _ = strings.Cut(script, "</script>")
	// Browsers hash the script with Unix line ends, whatever the checkout has.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(script, "\r\n", "\n")))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// GraphiQLLink returns a link that opens GraphiQL signed in with the token and
// showing the query; either may be empty. Both travel in the fragment, which
// browsers send to no server.
func GraphiQLLink(baseURL, token, query string) string {
	fragment := url.Values{}
	if token != "" {
		fragment.Set("token", token)
	}
	if query != "" {
		fragment.Set("query", query)
	}
	return strings.TrimSuffix(strings.TrimRight(baseURL, "/")+"/#"+fragment.Encode(), "#")
}

func serveGraphiQL(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", graphiQLPolicy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, graphiQLPage)
}
