package main

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/voucherd/voucherd/bench/internal/rig"
)

// A provider is an identity provider's key set and tokens that it has issued.
type provider struct {
	keys   string
	buyers rig.Buyers
}

// identityProvider gives the sale RS256 tokens, each seen for the first time.
func identityProvider(b *bench, _ store, load *rig.Load) (_ show, err error) {
	if b.provider == nil {
		if b.provider, err = newProvider(15_000); err != nil {
			return show{}, err
		}
	}
	load.Buyers = b.provider.buyers
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, b.provider.keys) }))
	return show{flags: []string{"--jwks-url=" + server.URL, "--jwt-issuer=bench", "--jwt-audience=bench"}, close: server.Close}, nil
}

func newProvider(buyers int) (*provider, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	p := &provider{
		keys:   fmt.Sprintf(`{"keys":[{"kty":"RSA","kid":"k","alg":"RS256","e":"AQAB","n":%q}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes())),
		buyers: make(rig.Buyers, buyers),
	}
	for i := 0; i < buyers && err == nil; i++ {
		token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
			Subject: rig.BuyerID(warmUpBuyers + i), Issuer: "bench", Audience: []string{"bench"},
			ExpiresAt: jwt.NewNumericDate(time.Now().Add(24 * time.Hour)),
		})
		token.Header["kid"] = "k"
		p.buyers[i], err = token.SignedString(key)
	}
	return p, err
}
