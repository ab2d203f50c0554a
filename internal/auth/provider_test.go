package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

type signingKey struct {
	id      string
	method  jwt.SigningMethod
	private crypto.Signer
}

var (
	rsaKey = signingKey{"rsa", jwt.SigningMethodRS256, must(rsa.GenerateKey(rand.Reader, 2048))}
	ecKey  = signingKey{"ec", jwt.SigningMethodES256, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	edKey  = signingKey{"ed", jwt.SigningMethodEdDSA, ed25519.NewKeyFromSeed(testSecret)}
)

func (k signingKey) token(changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ann", "iss": "id", "aud": "shop", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	token := jwt.NewWithClaims(k.method, claims)
	if k.id != "" {
		token.Header["kid"] = k.id
	}
	return must(token.SignedString(k.private))
}

func publishing(keys ...signingKey) http.HandlerFunc {
	set := jwkset.JWKSMarshal{Keys: []jwkset.JWKMarshal{{KTY: "of the future"}}}
	for _, key := range keys {
		metadata := jwkset.JWKMetadataOptions{KID: key.id, ALG: jwkset.ALG(key.method.Alg())}
		set.Keys = append(set.Keys, must(jwkset.NewJWKFromKey(key.private.Public(), jwkset.JWKOptions{Metadata: metadata})).Marshal())
	}
	return answering(http.StatusOK, string(must(json.Marshal(set))))
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// identityProvider answers fetches with no socket, so that tests can run on a fake clock.
type identityProvider struct {
	handler atomic.Value
	fetches atomic.Int32
}

func (p *identityProvider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.fetches.Add(1)
	recorder := httptest.NewRecorder()
	p.handler.Load().(http.HandlerFunc)(recorder, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func startProvider(tb testing.TB, keys ...signingKey) (*identityProvider, *Verifier) {
	p := &identityProvider{}
	p.handler.Store(publishing(keys...))
	return p, must(NewVerifier(tb.Context(), Config{
		JWKSURL: "https://id.example/keys", Issuer: "id", Audience: "shop", Transport: p, Logger: slog.New(slog.DiscardHandler),
	}))
}

func wantAccepted(t *testing.T, verifier *Verifier, token string) {
	t.Helper()
	if caller, err := verifier.Verify(token); err != nil || caller.ID != "ann" {
		t.Errorf("got %+v, %v", caller, err)
	}
}

func TestProviderAndSecretWorkSideBySide(t *testing.T) {
	server := httptest.NewServer(publishing(rsaKey, ecKey, edKey))
	defer server.Close()
	verifier := must(NewVerifier(t.Context(), Config{Secret: testSecret, JWKSURL: server.URL, Issuer: "id", Audience: "shop"}))
	for _, key := range []signingKey{rsaKey, ecKey, edKey, {"", ecKey.method, ecKey.private}} {
		wantAccepted(t, verifier, key.token(jwt.MapClaims{"aud": []string{"other", "shop"}}))
	}
	wantAccepted(t, verifier, withClaims(`"sub":"ann"`))
}

func TestCertificateDetailsDoNotSpoilAKey(t *testing.T) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, rsaKey.private.Public(), rsaKey.private))
	digest := sha256.Sum256(certificate)
	for name, details := range map[string]jwkset.JWKMarshal{
		"thumbprint of hex digits": {
			X5C:     []string{base64.StdEncoding.EncodeToString(certificate)},
			X5TS256: base64.RawURLEncoding.EncodeToString([]byte(hex.EncodeToString(digest[:]))),
		},
		"certificate that Go refuses": {X5C: []string{base64.StdEncoding.EncodeToString(certificate[1:])}},
	} {
		t.Run(name, func(t *testing.T) {
			key := must(jwkset.NewJWKFromKey(rsaKey.private.Public(), jwkset.JWKOptions{})).Marshal()
			key.KID, key.X5C, key.X5TS256 = rsaKey.id, details.X5C, details.X5TS256
			p, verifier := startProvider(t, ecKey)
			p.handler.Store(answering(http.StatusOK, string(must(json.Marshal(jwkset.JWKSMarshal{Keys: []jwkset.JWKMarshal{key}})))))
			wantAccepted(t, verifier, rsaKey.token(nil))
		})
	}
}

func TestProvidersTokenMustBeMeantForThisServer(t *testing.T) {
	_, verifier := startProvider(t, rsaKey)
	good := rsaKey.token(nil)
	wantAccepted(t, verifier, good)
	admin := rsaKey.token(jwt.MapClaims{"voucherd_roles": "admin"})
	publicKeyAsSecret := must(x509.MarshalPKIXPublicKey(rsaKey.private.Public()))
	for _, test := range []struct{ token, cause string }{
		{rsaKey.token(jwt.MapClaims{"iss": "other"}), "iss claim"},
		{rsaKey.token(jwt.MapClaims{"iss": nil}), "iss claim"},
		{rsaKey.token(jwt.MapClaims{"aud": "other"}), "aud claim"},
		{rsaKey.token(jwt.MapClaims{"aud": nil}), "aud claim"},
		{rsaKey.token(jwt.MapClaims{"exp": nil}), "no exp"},
		{signingKey{"rsa", jwt.SigningMethodPS256, rsaKey.private}.token(nil), "algorithm"},
		{must(jwt.New(secretAlgorithm).SignedString(publicKeyAsSecret)), "algorithm"},
		{admin[:strings.LastIndex(admin, ".")] + good[strings.LastIndex(good, "."):], "signature"},
		{good[:strings.LastIndex(good, ".")] + admin[strings.LastIndex(admin, "."):], "signature"},
	} {
		for range 2 { // the second try meets whatever the first left in the cache
			_, err := verifier.Verify(test.token)
			wantError(t, err, test.cause)
		}
	}
}

func TestCrowdWithANewKeySharesOneFetch(t *testing.T) {
	p, verifier := startProvider(t, rsaKey)
	p.handler.Store(publishing(rsaKey, edKey))
	var crowd sync.WaitGroup
	for range 50 {
		crowd.Go(func() { wantAccepted(t, verifier, edKey.token(nil)) })
	}
	crowd.Wait()
	if p.fetches.Load() != 2 {
		t.Errorf("%d fetches, want one at the start and one for the new key", p.fetches.Load())
	}
}

func TestUnknownKeyIDsCauseOneFetchPerInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, verifier := startProvider(t, rsaKey)
		for i := range 100 {
			_, err := verifier.Verify(signingKey{strconv.Itoa(i), edKey.method, edKey.private}.token(nil))
			wantError(t, err, "kid")
			time.Sleep(refetchAfter / 50)
		}
		if p.fetches.Load() != 3 {
			t.Errorf("%d fetches, want one at the start and one in each of two intervals", p.fetches.Load())
		}
	})
}

func TestRememberedTokenEndsWithItsKeyOrItsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, verifier := startProvider(t, rsaKey)
		brief, long := rsaKey.token(jwt.MapClaims{"exp": time.Now().Unix() + 1}), rsaKey.token(nil)
		wantAccepted(t, verifier, brief)
		wantAccepted(t, verifier, long)
		time.Sleep(time.Minute)
		_, err := verifier.Verify(brief)
		wantError(t, err, "expired")

		p.handler.Store(publishing(ecKey))
		time.Sleep(refreshEvery)
		_, err = verifier.Verify(long)
		wantError(t, err, "kid")
	})
}

func TestKnownKeysOutlastAnOutage(t *testing.T) {
	for name, outage := range map[string]http.HandlerFunc{
		"error":     answering(http.StatusBadGateway, ""),
		"web page":  answering(http.StatusOK, "<html>"),
		"empty set": answering(http.StatusOK, `{"keys":[]}`),
		"keys for no algorithm that is accepted": answering(http.StatusOK,
			`{"keys":[{"kty":"AKP","alg":"ML-DSA-44","pub":"`+base64.RawURLEncoding.EncodeToString(make([]byte, 1312))+`"}]}`),
		"silence": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"downgrade": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Scheme == "https" {
				http.Redirect(w, r, "http://id.example/keys", http.StatusFound)
				return
			}
			publishing(ecKey)(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, verifier := startProvider(t, rsaKey)
				p.handler.Store(outage)
				time.Sleep(3*refreshEvery + time.Minute)
				wantAccepted(t, verifier, rsaKey.token(nil))
				if _, err := verifier.Verify(ecKey.token(nil)); !errors.Is(err, ErrKeysUnavailable) {
					t.Errorf("a new key gave %v", err)
				}

				p.handler.Store(publishing(rsaKey, ecKey))
				time.Sleep(refetchAfter)
				wantAccepted(t, verifier, ecKey.token(nil))
			})
		})
	}
}

func TestUnreachableProviderIsNamedWithoutCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/keys?key=hunter2"
	_, err := NewVerifier(t.Context(), Config{JWKSURL: address, Issuer: "id", Audience: "shop"})
	wantError(t, err, "fetch keys from "+server.URL+"/keys")
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%v shows a credential", err)
	}
}

func BenchmarkRS256(b *testing.B) {
	_, verifier := startProvider(b, rsaKey)
	token := rsaKey.token(nil)
	b.Run("new", func(b *testing.B) {
		for b.Loop() {
			verifier.sources["RS256"].(*provider).keys.Load().verified.Purge()
			must(verifier.Verify(token))
		}
	})
	b.Run("repeated", func(b *testing.B) {
		for b.Loop() {
			must(verifier.Verify(token))
		}
	})
}
