package httpserver

import (
	"net/http"
	"testing"
)

func TestWebSocketIsOpenOnlyToThisHostAndListedOrigins(t *testing.T) {
	for name, listed := range map[string][]string{"none listed": nil, "some listed": {"https://*.example.com"}} {
		t.Run(name, func(t *testing.T) {
			withServer(t, Config{CORSOrigins: listed}, func(_ *testing.T, s *testServer) {
				for origin, allowed := range map[string]bool{
					"":                         true,
					"https://test":             true,
					"https://shop.example.com": listed != nil,
					"https://example.org":      false,
					"http://test:8080":         false,
					"null":                     false,
				} {
					for _, path := range []string{"/graphql", "/graphql/"} {
						c := s.connect().send("GET "+path, "Upgrade: WebSocket", "Origin: "+origin)
						if allowed {
							c.expect(http.StatusOK, "hi")
						} else {
							c.expect(http.StatusForbidden, "--cors-origin")
						}
					}
				}
			})
		})
	}
}
