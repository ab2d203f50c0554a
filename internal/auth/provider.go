package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// refreshEvery bounds how long a key works after the provider withdraws it.
	refreshEvery = 5 * time.Minute
	// refetchAfter is the least time between fetches, whatever key ids tokens name.
	refetchAfter   = 10 * time.Second
	fetchTimeout   = 3 * time.Second
	maxKeySetBytes = 1 << 20
	maxRedirects   = 5
)

var providerAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// ErrKeysUnavailable means that a token may be good, but its key is new to this
// server and the identity provider cannot be reached.
var ErrKeysUnavailable = errors.New("token's key is not known yet, and the identity provider cannot be reached")

// provider is the keySource for an identity provider's JWK Set.
//
// It does its own fetching because keyfunc's client refuses tokens of a new key
// while the fetch for that key is under way, and forgets every key when a
// failing provider answers with an empty set.
type provider struct {
	url    *url.URL
	client *http.Client
	rules  *jwt.Validator
	keys   atomic.Pointer[keySet]
	// refresh fetches the keys unless that was tried lately, and reports how
	// the latest fetch went. Callers wait for a fetch that is under way.
	refresh func() error
}

func newProvider(ctx context.Context, cfg Config) (*provider, error) {
	if cfg.JWKSURL == "" || cfg.Issuer == "" || cfg.Audience == "" {
		return nil, errors.New("a JWKS URL, an issuer and an audience go together: set all three")
	}
	address, err := url.Parse(cfg.JWKSURL)
	if err != nil || !isTamperProof(address) {
		return nil, errors.New("JWKS URL must start with https:// (or http:// on loopback)")
	}
	p := &provider{
		url:    address,
		client: &http.Client{Transport: cfg.Transport, Timeout: fetchTimeout, CheckRedirect: checkRedirect},
		rules: jwt.NewValidator(jwt.WithExpirationRequired(), jwt.WithLeeway(leeway),
			jwt.WithIssuer(cfg.Issuer), jwt.WithAudience(cfg.Audience)),
	}
	if err := p.fetch(ctx); err != nil {
		return nil, err
	}
	logger := cmp.Or(cfg.Logger, slog.Default())
	p.refresh = throttle(refetchAfter, func() error {
		err := p.fetch(ctx)
		if err != nil && ctx.Err() == nil {
			logger.Warn("cannot refresh the identity provider's keys; known keys still work", "error", err)
		}
		return err
	})
	go p.keepFresh(ctx)
	return p, nil
}

// isTamperProof reports whether nobody on the network can swap the keys at u,
// which would let them sign in as an admin.
func isTamperProof(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

// throttle returns a function that runs f, or repeats its result if it
// finished within the gap.
func throttle(gap time.Duration, f func() error) func() error {
	var (
		mu       sync.Mutex
		finished time.Time
		result   error
	)
	return func() error {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(finished) >= gap {
			result = f()
			finished = time.Now()
		}
		return result
	}
}

func (p *provider) keepFresh(ctx context.Context) {
	ticks := time.Tick(refreshEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = p.refresh() // logs its own failure
		}
	}
}

func (p *provider) validator() *jwt.Validator { return p.rules }

func (p *provider) checkSignature(h *header, signed string, signature []byte) error {
	err := p.keys.Load().checkSignature(h, signed, signature)
	if !errors.Is(err, errUnknownKey) {
		return err
	}
	if p.refresh() != nil {
		return ErrKeysUnavailable
	}
	return p.keys.Load().checkSignature(h, signed, signature)
}

// fetch replaces the keys, or leaves them as they are and says why.
func (p *provider) fetch(ctx context.Context) error {
	document, err := p.download(ctx)
	if err == nil {
		err = p.adopt(ctx, document)
	}
	if err != nil {
		// The user part and the query of the URL may hold credentials.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return fmt.Errorf("fetch keys from %s://%s%s: %w", p.url.Scheme, p.url.Host, p.url.Path, err)
	}
	return nil
}

func (p *provider) adopt(ctx context.Context, document []byte) error {
	if current := p.keys.Load(); current != nil && bytes.Equal(current.document, document) {
		return nil
	}
	keys, err := parseKeySet(ctx, document)
	if err == nil {
		p.keys.Store(keys)
	}
	return err
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || !isTamperProof(next.URL) {
		return errors.New("redirected too often, or away from https")
	}
	return nil
}

func (p *provider) download(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // the next fetch is minutes away
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("answered %s", response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxKeySetBytes))
}
