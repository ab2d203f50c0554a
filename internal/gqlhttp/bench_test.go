package gqlhttp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	gqlgen "github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/golang-jwt/jwt/v5"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/voucherd/voucherd/internal/gqlhttp/testschema"
	"github.com/voucherd/voucherd/service/access"
)

// BenchmarkPurchase times a cached mutation with variables and a new user's
// token, beside the usual way to assemble gqlgen and golang-jwt.
func BenchmarkPurchase(b *testing.B) {
	b.Run("gqlhttp", func(b *testing.B) { benchmarkPurchase(b, newAPI(b, Config{})) })
	b.Run("usual", func(b *testing.B) {
		server := gqlgen.New(testschema.NewExecutableSchema(testschema.Config{Resolvers: &resolvers{}}))
		server.AddTransport(transport.POST{})
		server.SetQueryCache(lru.New[*ast.QueryDocument](100))
		parser := jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())
		benchmarkPurchase(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var claims jwt.RegisteredClaims
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			must(parser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return secret, nil }))
			ctx := context.WithValue(r.Context(), exchangeKey{}, &exchange{caller: access.Caller{ID: claims.Subject}})
			server.ServeHTTP(w, r.WithContext(ctx))
		}))
	})
}

func benchmarkPurchase(b *testing.B, handler http.Handler) {
	tokens := make([][]string, 1000)
	for i := range tokens {
		tokens[i] = []string{strings.TrimPrefix(bearer(fmt.Sprint("user-", i)), "Authorization: ")}
	}
	text := fmt.Sprintf(`{"query":%s,"variables":{"id":"demo","request":"0198c0de-7b1f-7c3a"}}`, must(json.Marshal(purchase)))
	body := strings.NewReader(text)
	r := httptest.NewRequest(http.MethodPost, "/graphql", io.NopCloser(body))
	r.Header.Set("Content-Type", "application/json")
	w := httptest.NewRecorder()
	w.WriteHeader(http.StatusOK)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		body.Reset(text)
		w.Body.Reset()
		clear(w.Header())
		r.Header["Authorization"] = tokens[i%len(tokens)]
		handler.ServeHTTP(w, r)
	}
	if !strings.Contains(w.Body.String(), `"userId":"user-`) {
		b.Fatalf("got %s", w.Body)
	}
}

// BenchmarkCostliestQueries times queries that are built to be slow to check.
func BenchmarkCostliestQueries(b *testing.B) {
	queries := maps.Clone(bombs)
	subtree := "voucher(id: 1) {" + nested(13, "parent {id ", "title", "}") + "} "
	queries["overlapping subtrees"] = "{... {... {" + times(30, subtree) + "}}}"
	queries["overlapping values"] = "{" + times(30, "echo(price: {amount: ["+times(90, "1 ")+"]}) ") + "}"
	queries["overlapping ofType"] = `{__type(name: "x") {` + times(30, nested(50, "ofType {", "name", "}")) + "}}"
	queries["deep ofType"] = `{__type(name: "x") {` + times(2, nested(800, "ofType {", "name", "}")) + "}}"
	queries["many spreads"] = "{" + times(30, "...F# ") + "} " + times(30, "fragment F# on Query {"+subtree+"} ")
	queries["many variables"] = "query(" + times(500, "$v#: Amount ") + ") {echo(price: {amount: [" + times(500, "$v# ") + "]})}"
	queries["long misspelling"] = `{voucher(id: 1) {` + times(100, "x#"+strings.Repeat("x", 120)+" ") + `}}`
	for name, query := range queries {
		b.Run(name, func(b *testing.B) {
			api := newAPI(b, Config{})
			for b.Loop() {
				api.documents = newCache[*document](documentCacheBytes)
				api.post(query, "")
			}
		})
	}
}
