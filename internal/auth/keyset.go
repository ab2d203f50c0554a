package auth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"
)

// rememberedSignatures take about 10 MB.
const rememberedSignatures = 1 << 16

// signingKeyTypes are the kinds of public key that can check a token here.
var signingKeyTypes = []jwkset.KTY{jwkset.KtyRSA, jwkset.KtyEC, jwkset.KtyOKP}

var errUnknownKey = errors.New("token's key (kid) is not one that the identity provider publishes")

// A keySet is one edition of a provider's keys.
type keySet struct {
	document []byte
	keys     keyfunc.Keyfunc
	// verified holds digests of tokens with good signatures, since a phone that
	// polls and retries would otherwise cost a public-key operation each time.
	// It goes with the edition, so a withdrawn key's tokens stop at once.
	verified *lru.Cache[[sha256.Size]byte, struct{}]
}

func parseKeySet(ctx context.Context, document []byte) (*keySet, error) {
	var published jwkset.JWKSMarshal
	if err := json.Unmarshal(document, &published); err != nil {
		return nil, errors.New("the answer is not a JWK Set")
	}
	var usable []jwkset.JWK
	for _, entry := range published.Keys {
		// Only the key is used. jwkset would drop it over a thumbprint in hex, as
		// some providers write them, or a certificate that crypto/x509 refuses.
		entry.X5C, entry.X5U = nil, ""
		// Keys for other purposes, or of kinds unknown here, do not spoil the rest.
		key, err := jwkset.NewJWKFromMarshal(entry, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
		if err == nil && entry.USE != jwkset.UseEnc && slices.Contains(signingKeyTypes, entry.KTY) {
			usable = append(usable, key)
		}
	}
	if len(usable) == 0 {
		return nil, errors.New("the answer has no public signing key: the URL must be the provider's jwks_uri")
	}
	storage := jwkset.NewMemoryStorage()
	if err := storage.KeyReplaceAll(ctx, usable); err != nil {
		return nil, err
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: storage})
	if err != nil {
		return nil, err
	}
	verified, err := lru.New[[sha256.Size]byte, struct{}](rememberedSignatures)
	return &keySet{document: document, keys: keys, verified: verified}, err
}

func (s *keySet) checkSignature(h *header, signed string, signature []byte) error {
	// The signed part has exactly one dot, so a second keeps the two parts apart.
	digest := sha256.Sum256(slices.Concat([]byte(signed), []byte("."), signature))
	if _, ok := s.verified.Get(digest); ok {
		return nil
	}
	candidates, err := s.candidates(h)
	if err != nil {
		return err
	}
	method := jwt.GetSigningMethod(h.Algorithm)
	for _, key := range candidates {
		if method.Verify(signed, signature, key) == nil {
			s.verified.Add(digest, struct{}{})
			return nil
		}
	}
	if h.KeyID == "" {
		return errUnknownKey // with no id to go by, it may be a key published since
	}
	return errSignature
}

// candidates returns the key that a header names, or all keys if it names none.
func (s *keySet) candidates(h *header) ([]jwt.VerificationKey, error) {
	token := &jwt.Token{Header: map[string]any{"alg": h.Algorithm}}
	if h.KeyID != "" {
		token.Header[jwkset.HeaderKID] = h.KeyID
	}
	key, err := s.keys.Keyfunc(token)
	switch {
	case errors.Is(err, jwkset.ErrKeyNotFound):
		return nil, errUnknownKey
	case err != nil:
		return nil, errors.New("token's algorithm is not the one that its key is published for")
	}
	if all, ok := key.(jwt.VerificationKeySet); ok {
		return all.Keys, nil
	}
	return []jwt.VerificationKey{key}, nil
}
