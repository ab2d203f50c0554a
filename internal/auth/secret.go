package auth

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/voucherd/voucherd/service/access"
)

// MinSecretBytes is the length of the shortest secret that is accepted.
const MinSecretBytes = 32

var secretAlgorithm = jwt.SigningMethodHS256

// Sign returns an HS256 token for the caller that expires after ttl.
func Sign(secret []byte, caller access.Caller, ttl time.Duration) (string, error) {
	if err := checkSecret(secret); err != nil {
		return "", err
	}
	if ttl <= 0 {
		return "", fmt.Errorf("token's lifetime must be above zero, not %s", ttl)
	}
	c := claims{
		Subject:   caller.ID,
		ExpiresAt: new(float64(time.Now().Add(ttl).Unix())),
		Roles:     caller.Roles.Names(),
	}
	if caller.Shop != "" {
		c.Shop = &caller.Shop
	}
	if _, err := c.caller(); err != nil {
		return "", err
	}
	return jwt.NewWithClaims(secretAlgorithm, &c).SignedString(secret)
}

func checkSecret(secret []byte) error {
	if len(secret) < MinSecretBytes {
		return fmt.Errorf("JWT secret has %d bytes and needs at least %d: make one with `openssl rand -hex 32`",
			len(secret), MinSecretBytes)
	}
	return nil
}

// sharedSecret is the keySource for HS256.
type sharedSecret struct {
	// macs holds *keyedMAC. Keying an HMAC costs more than running it over a token.
	macs  sync.Pool
	rules *jwt.Validator
}

type keyedMAC struct {
	hash.Hash
	scratch []byte
}

func newSharedSecret(secret []byte) (*sharedSecret, error) {
	if err := checkSecret(secret); err != nil {
		return nil, err
	}
	secret = bytes.Clone(secret)
	return &sharedSecret{
		macs:  sync.Pool{New: func() any { return &keyedMAC{Hash: hmac.New(sha256.New, secret)} }},
		rules: jwt.NewValidator(jwt.WithExpirationRequired(), jwt.WithLeeway(leeway)),
	}, nil
}

func (s *sharedSecret) validator() *jwt.Validator { return s.rules }

func (s *sharedSecret) checkSignature(_ *header, signed string, signature []byte) error {
	mac := s.macs.Get().(*keyedMAC)
	defer s.macs.Put(mac)
	mac.Reset()
	mac.scratch = append(mac.scratch[:0], signed...)
	_, _ = mac.Write(mac.scratch) // a hash never fails
	if !hmac.Equal(mac.Sum(mac.scratch[:0]), signature) {
		return errSignature
	}
	return nil
}
