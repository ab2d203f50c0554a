package auth

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/service/access"
)

var testSecret = []byte("0123456789abcdef0123456789abcdef")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func secretVerifier(tb testing.TB) *Verifier {
	return must(NewVerifier(tb.Context(), Config{Secret: testSecret}))
}

// rawToken signs any text, including some that a JSON encoder would refuse to write.
func rawToken(header, payload string) string {
	signed := segments.EncodeToString([]byte(header)) + "." + segments.EncodeToString([]byte(payload))
	return signed + "." + segments.EncodeToString(must(secretAlgorithm.Sign(signed, testSecret)))
}

// withClaims returns a token that expires in 2100 and has the given JSON members.
func withClaims(members string) string {
	return rawToken(`{"alg":"HS256"}`, `{"exp":4102444800,`+members+`}`)
}

func wantError(t *testing.T, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("error is %v, want one that mentions %q", err, fragment)
	}
}

func TestSignedCallerComesBackExactly(t *testing.T) {
	verifier := secretVerifier(t)
	ids := rapid.StringMatching(`[^\p{Cc}\p{Cs}]{1,60}`)
	rapid.Check(t, func(t *rapid.T) {
		want := access.Caller{
			ID:    ids.Draw(t, "user"),
			Roles: access.Roles(rapid.IntRange(0, 15).Draw(t, "roles")),
			Shop:  rapid.OneOf(rapid.Just(""), ids).Draw(t, "shop"),
		}
		if got, err := verifier.Verify(must(Sign(testSecret, want, time.Hour))); got != want || err != nil {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestAgreesWithJWTParserOnAlteredTokens(t *testing.T) {
	verifier := secretVerifier(t)
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
	token := must(Sign(testSecret, access.Caller{ID: "ann", Roles: access.Cashier}, time.Hour))
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(token)).Draw(t, "from")
		to := min(from+rapid.IntRange(0, 2).Draw(t, "cut"), len(token))
		altered := token[:from] + rapid.StringMatching(`[A-Za-z0-9._=-]{0,2}`).Draw(t, "insert") + token[to:]
		_, ours := verifier.Verify(altered)
		_, theirs := parser.Parse(altered, func(*jwt.Token) (any, error) { return testSecret, nil })
		if (ours == nil) != (theirs == nil) {
			t.Fatalf("Verify says %v, jwt.Parser says %v", ours, theirs)
		}
	})
}

func TestBadTokenIsRefusedWithItsCause(t *testing.T) {
	const hs256 = `{"alg":"HS256"}`
	good := withClaims(`"sub":"ann"`)
	tests := map[string]struct{ token, cause string }{
		"not a token":       {"hello", "not a JWT"},
		"in quotes":         {`"` + good + `"`, "not a JWT"},
		"four parts":        {good + ".AAAA", "not a JWT"},
		"oversized":         {strings.Repeat("a", maxTokenBytes+1), "limit of 8192 bytes"},
		"another key":       {must(Sign([]byte(strings.Repeat("k", 32)), access.Caller{ID: "ann"}, time.Hour)), "signature"},
		"no signature":      {good[:strings.LastIndex(good, ".")+1], "signature"},
		"alg none":          {rawToken(`{"alg":"none"}`, `{}`), "sign it with HS256"},
		"alg of a provider": {rawToken(`{"alg":"RS256"}`, `{}`), "sign it with HS256"},
		"crit":              {rawToken(`{"alg":"HS256","crit":["b64"]}`, `{}`), "crit"},
		"no exp":            {rawToken(hs256, `{"sub":"ann"}`), "no exp"},
		"expired":           {rawToken(hs256, `{"sub":"ann","exp":86400}`), "expired at 1970-01-02T00:00:00Z"},
		"exp in ms":         {rawToken(hs256, `{"sub":"ann","exp":1700000000000}`), "not milliseconds"},
		"exp as text":       {rawToken(hs256, `{"sub":"ann","exp":"soon"}`), "exp claim must be a number"},
		"early":             {withClaims(`"sub":"ann","nbf":4102444000`), "not valid until 2099"},
		"no sub":            {withClaims(`"SUB":"ann"`), "sub claim (the user) is missing"},
		"numeric sub":       {withClaims(`"sub":42`), "sub claim must be a string"},
		"long sub":          {withClaims(`"sub":"` + strings.Repeat("é", 128) + `"`), "longer than 255 bytes"},
		"NUL in sub":        {withClaims(`"sub":"a\u0000"`), "control character"},
		"invalid UTF-8":     {withClaims("\"sub\":\"a\xff\""), "valid UTF-8"},
		"lone surrogate":    {withClaims(`"sub":"a\ud800"`), "valid UTF-8"},
		"two subs":          {withClaims(`"sub":"ann","sub":"bo"`), "no name repeated"},
		"empty shop":        {withClaims(`"sub":"ann","voucherd_shop":""`), "voucherd_shop claim (the shop) is missing or empty"},
		"newline in shop":   {withClaims(`"sub":"ann","voucherd_shop":"a\n"`), "control character"},
		"numeric role":      {withClaims(`"sub":"ann","voucherd_roles":[1]`), "voucherd_roles claim must be"},
	}
	verifier := secretVerifier(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			caller, err := verifier.Verify(test.token)
			wantError(t, err, test.cause)
			if caller != (access.Caller{}) {
				t.Errorf("caller is %+v", caller)
			}
		})
	}
}

func TestRolesAreReadAsProvidersWriteThem(t *testing.T) {
	verifier := secretVerifier(t)
	for roles, want := range map[string]access.Roles{
		`"cashier"`:                       access.Cashier,
		`["Support","editor","payments"]`: access.Support | access.Payments,
		`null`:                            0,
	} {
		if got, err := verifier.Verify(withClaims(`"sub":"ann","voucherd_roles":` + roles)); err != nil || got.Roles != want {
			t.Errorf("%s gave %v, %v", roles, got.Roles.Names(), err)
		}
	}
}

func TestTokenOutlivesItsExpiryByTheLeewayOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		verifier := secretVerifier(t)
		token := must(Sign(testSecret, access.Caller{ID: "ann"}, time.Minute))
		time.Sleep(time.Minute + leeway - time.Second)
		if _, err := verifier.Verify(token); err != nil {
			t.Errorf("within the leeway: %v", err)
		}
		time.Sleep(time.Second)
		_, err := verifier.Verify(token)
		wantError(t, err, "expired")
	})
}

func TestSignRefusesWhatVerifyWould(t *testing.T) {
	_, err := Sign(testSecret[1:], access.Caller{ID: "ann"}, time.Hour)
	wantError(t, err, "at least 32")
	_, err = Sign(testSecret, access.Caller{ID: "a\xff"}, time.Hour)
	wantError(t, err, "UTF-8")
	_, err = Sign(testSecret, access.Caller{ID: "ann"}, 0)
	wantError(t, err, "lifetime")
}

func TestUnsafeConfigurationIsRefused(t *testing.T) {
	for cause, cfg := range map[string]Config{
		"no key":        {},
		"at least 32":   {Secret: testSecret[1:]},
		"set all three": {JWKSURL: "https://id.example/keys", Issuer: "id"},
		"go together":   {Secret: testSecret, Audience: "shop"},
		"https://":      {JWKSURL: "http://id.example/keys", Issuer: "id", Audience: "shop"},
	} {
		_, err := NewVerifier(t.Context(), cfg)
		wantError(t, err, cause)
	}
}

func TestRacersGetOneOwnerOnlySecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	secrets := make([][]byte, 16)
	var racers sync.WaitGroup
	for i := range secrets {
		racers.Go(func() { secrets[i] = must(LoadOrCreateSecret(path)) })
	}
	racers.Wait()
	kept := string(must(LoadOrCreateSecret(path)))
	for _, secret := range secrets {
		if string(secret) != kept {
			t.Fatal("a racer got a secret other than the one on disk")
		}
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode is %v", mode)
	}
	if files := must(os.ReadDir(filepath.Dir(path))); len(files) != 1 {
		t.Errorf("left %v", files)
	}
}

func TestShortSecretFileIsReportedAndKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte("short\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		_, err := LoadOrCreateSecret(path)
		wantError(t, err, path+": JWT secret has 5 bytes")
	}
}

func BenchmarkHS256(b *testing.B) {
	token := must(Sign(testSecret, access.Caller{ID: "user-123456"}, time.Hour))
	b.Run("Verify", func(b *testing.B) {
		verifier := secretVerifier(b)
		for b.Loop() {
			must(verifier.Verify(token))
		}
	})
	b.Run("jwt.Parser", func(b *testing.B) {
		parser := jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())
		for b.Loop() {
			must(parser.ParseWithClaims(token, &jwt.RegisteredClaims{}, func(*jwt.Token) (any, error) { return testSecret, nil }))
		}
	})
}
