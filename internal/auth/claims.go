package auth

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/voucherd/voucherd/service/access"
)

const (
	maxIDBytes = 255
	// lastSecond ends the year 9999. A later time is in milliseconds by mistake,
	// and would make a token that never expires.
	lastSecond = 253402300799
)

// claims is the part of a token's payload that matters here.
type claims struct {
	Subject   string     `json:"sub"`
	ExpiresAt *float64   `json:"exp"`
	NotBefore *float64   `json:"nbf,omitempty"`
	Issuer    string     `json:"iss,omitempty"`
	Audience  stringList `json:"aud,omitempty"`
	Roles     stringList `json:"voucherd_roles,omitempty"`
	Shop      *string    `json:"voucherd_shop,omitempty"`
}

var claimTypes = map[string]string{
	"sub":            "a string",
	"exp":            "a number of seconds since 1970",
	"nbf":            "a number of seconds since 1970",
	"iss":            "a string",
	"aud":            "a string or a list of strings",
	"voucherd_roles": "a string or a list of strings",
	"voucherd_shop":  "a string",
}

// readClaims decodes and validates a payload whose signature has been checked.
func readClaims(payload string, validator *jwt.Validator) (access.Caller, error) {
	text, err := segments.DecodeString(payload)
	if err != nil {
		return access.Caller{}, errMalformed
	}
	var c claims
	if err := json.Unmarshal(text, &c); err != nil {
		return access.Caller{}, explainDecoding(err)
	}
	if err := validator.Validate(&c); err != nil {
		return access.Caller{}, c.explain(err)
	}
	return c.caller()
}

func explainDecoding(err error) error {
	if wrongType, ok := errors.AsType[*json.SemanticError](err); ok {
		for name := range wrongType.JSONPointer.Tokens() {
			if want, ok := claimTypes[name]; ok {
				return fmt.Errorf("token's %s claim must be %s", name, want)
			}
		}
	}
	return errors.New("token's claims must be a JSON object in valid UTF-8, with no name repeated")
}

// explain words a validator's refusal for the developer who will read it.
func (c *claims) explain(err error) error {
	switch {
	case c.ExpiresAt == nil:
		return errors.New("token has no exp claim, and must expire")
	case errors.Is(err, errNotSeconds):
		return errNotSeconds
	case errors.Is(err, jwt.ErrTokenExpired):
		return fmt.Errorf("token expired at %s", time.Unix(int64(*c.ExpiresAt), 0).UTC().Format(time.RFC3339))
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return fmt.Errorf("token is not valid until %s", time.Unix(int64(*c.NotBefore), 0).UTC().Format(time.RFC3339))
	case errors.Is(err, jwt.ErrTokenInvalidIssuer), c.Issuer == "":
		return errors.New("token's iss claim does not name the issuer that this server trusts")
	default:
		return errors.New("token's aud claim does not name this server's audience")
	}
}

func (c *claims) caller() (access.Caller, error) {
	caller := access.Caller{ID: c.Subject}
	if err := checkID(c.Subject); err != nil {
		return access.Caller{}, fmt.Errorf("token's sub claim (the user) %w", err)
	}
	if c.Shop != nil {
		if err := checkID(*c.Shop); err != nil {
			return access.Caller{}, fmt.Errorf("token's voucherd_shop claim (the shop) %w", err)
		}
		caller.Shop = *c.Shop
	}
	for _, name := range c.Roles {
		// An unknown role grants nothing. It may belong to a newer release.
		if role, err := access.ParseRole(name); err == nil {
			caller.Roles |= role
		}
	}
	return caller, nil
}

// checkID admits only text that every database stores unchanged, because one
// refused value would fail a whole batch of purchases.
func checkID(id string) error {
	switch {
	case id == "":
		return errors.New("is missing or empty")
	case len(id) > maxIDBytes:
		return fmt.Errorf("is longer than %d bytes", maxIDBytes)
	case !utf8.ValidString(id):
		return errors.New("is not valid UTF-8")
	case strings.ContainsFunc(id, unicode.IsControl):
		return errors.New("contains a control character")
	}
	return nil
}

var errNotSeconds = errors.New("token's exp and nbf claims must be in seconds since 1970, not milliseconds")

func numericDate(seconds *float64) (*jwt.NumericDate, error) {
	switch {
	case seconds == nil:
		return nil, nil
	case *seconds < 0 || *seconds > lastSecond:
		return nil, errNotSeconds
	}
	return &jwt.NumericDate{Time: time.Unix(int64(*seconds), 0)}, nil
}

func (c *claims) GetExpirationTime() (*jwt.NumericDate, error) { return numericDate(c.ExpiresAt) }
func (c *claims) GetNotBefore() (*jwt.NumericDate, error)      { return numericDate(c.NotBefore) }
func (c *claims) GetIssuedAt() (*jwt.NumericDate, error)       { return numericDate(nil) }
func (c *claims) GetIssuer() (string, error)                   { return c.Issuer, nil }
func (c *claims) GetSubject() (string, error)                  { return c.Subject, nil }
func (c *claims) GetAudience() (jwt.ClaimStrings, error)       { return jwt.ClaimStrings(c.Audience), nil }

// A stringList also reads a lone string, which is how many providers write a
// list of one.
type stringList []string

func (l *stringList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		*l = make(stringList, 1)
		return json.UnmarshalDecode(dec, &(*l)[0])
	}
	return json.UnmarshalDecode(dec, (*[]string)(l))
}
