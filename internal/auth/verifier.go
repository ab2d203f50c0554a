// Package auth turns bearer tokens into callers, and signs tokens with a
// shared secret.
package auth

import (
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/voucherd/voucherd/service/access"
)

const (
	// leeway is how far the signer's clock may be from ours.
	leeway        = 30 * time.Second
	maxTokenBytes = 8 << 10
)

var (
	errMalformed = errors.New("token is not a JWT: expected three base64url parts joined by dots")
	errSignature = errors.New("token's signature does not match: it was altered or signed with another key")

	segments = base64.RawURLEncoding.Strict()
)

// Config names the keys that tokens may be signed with: a secret, an identity
// provider's, or both.
type Config struct {
	// Secret verifies HS256 tokens.
	Secret []byte
	// JWKSURL is where an identity provider publishes its keys. Its tokens
	// must name Issuer and Audience.
	JWKSURL, Issuer, Audience string
	// Transport fetches the provider's keys. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	// Logger hears of failures to refresh the provider's keys. Nil means slog.Default.
	Logger *slog.Logger
}

// A keySource checks signatures, and has its own rules for the claims it signs.
type keySource interface {
	checkSignature(h *header, signed string, signature []byte) error
	validator() *jwt.Validator
}

// A header is a token's first part, decoded.
type header struct {
	Algorithm string         `json:"alg"`
	KeyID     string         `json:"kid"`
	Critical  jsontext.Value `json:"crit"`

	encoded string
}

// A Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	// sources pins each algorithm to one kind of key, so that a public key can
	// never be used as an HMAC secret.
	sources  map[string]keySource
	accepted string
	// lastHeader saves decoding a header that a whole crowd's tokens share.
	lastHeader atomic.Pointer[header]
}

// NewVerifier returns a Verifier for the configured keys. It fetches a
// provider's keys before it returns, and keeps them fresh until ctx ends.
func NewVerifier(ctx context.Context, cfg Config) (*Verifier, error) {
	v := &Verifier{sources: map[string]keySource{}}
	var accepted []string
	if len(cfg.Secret) > 0 {
		secret, err := newSharedSecret(cfg.Secret)
		if err != nil {
			return nil, err
		}
		v.sources[secretAlgorithm.Alg()] = secret
		accepted = append(accepted, secretAlgorithm.Alg())
	}
	if cfg.JWKSURL != "" || cfg.Issuer != "" || cfg.Audience != "" {
		provider, err := newProvider(ctx, cfg)
		if err != nil {
			return nil, err
		}
		for _, algorithm := range providerAlgorithms {
			v.sources[algorithm] = provider
		}
		accepted = append(accepted, providerAlgorithms...)
	}
	if len(accepted) == 0 {
		return nil, errors.New("no key to verify tokens with: set a JWT secret or a JWKS URL")
	}
	v.accepted = strings.Join(accepted, ", ")
	return v, nil
}

// Verify returns the caller that a token names. An error says what is wrong
// without quoting the token, so it is safe to show and to log.
//
// It takes the steps of jwt.Parser itself, to check the signature before
// decoding any claim, and to decode with a JSON reader that refuses what
// encoding/json would repair: two different subjects must never become one user.
func (v *Verifier) Verify(token string) (access.Caller, error) {
	if len(token) > maxTokenBytes {
		return access.Caller{}, fmt.Errorf("token is longer than the limit of %d bytes", maxTokenBytes)
	}
	encodedHeader, rest, _ := strings.Cut(token, ".")
	payload, encodedSignature, found := strings.Cut(rest, ".")
	signature, err := segments.DecodeString(encodedSignature)
	if !found || err != nil {
		return access.Caller{}, errMalformed
	}
	h, err := v.decodeHeader(encodedHeader)
	if err != nil {
		return access.Caller{}, err
	}
	source, ok := v.sources[h.Algorithm]
	if !ok {
		return access.Caller{}, fmt.Errorf("token's algorithm is not accepted: sign it with %s", v.accepted)
	}
	if err := source.checkSignature(h, token[:len(encodedHeader)+1+len(payload)], signature); err != nil {
		return access.Caller{}, err
	}
	return readClaims(payload, source.validator())
}

func (v *Verifier) decodeHeader(encoded string) (*header, error) {
	if h := v.lastHeader.Load(); h != nil && h.encoded == encoded {
		return h, nil
	}
	h := &header{encoded: strings.Clone(encoded)}
	if text, err := segments.DecodeString(encoded); err != nil || json.Unmarshal(text, h) != nil {
		return nil, errMalformed
	}
	if h.Critical != nil {
		return nil, errors.New("token's header has a crit parameter, and no extension is supported")
	}
	v.lastHeader.Store(h)
	return h, nil
}
