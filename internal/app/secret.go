package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/database"
)

// SecretFlag is shared by every command that signs or verifies tokens.
type SecretFlag struct {
	JWTSecret string `placeholder:"SECRET" help:"Key for HS256 tokens, at least 32 bytes. With SQLite, one is made beside the database if this is not set."`
}

// Secret returns the key that was given, or else the one beside a SQLite database.
func (f SecretFlag) Secret(db DatabaseFlag) ([]byte, error) {
	if f.JWTSecret != "" {
		if len(f.JWTSecret) < auth.MinSecretBytes {
			return nil, fmt.Errorf("--jwt-secret: must be at least %d bytes, not %d; `openssl rand -hex 32` makes one", auth.MinSecretBytes, len(f.JWTSecret))
		}
		return []byte(f.JWTSecret), nil
	}
	path, ok := database.SQLitePath(db.Database)
	if !ok {
		return nil, errors.New("no key for tokens: set --jwt-secret (VOUCHERD_JWT_SECRET) to 32 or more random bytes, or give the server --jwks-url, --jwt-issuer and --jwt-audience")
	}
	secret, err := auth.LoadOrCreateSecret(path + ".key")
	if err != nil {
		return nil, fmt.Errorf("--database: keep a key for tokens beside it: %w", err)
	}
	return secret, nil
}

func (c Config) newVerifier(ctx context.Context, log *slog.Logger) (*auth.Verifier, error) {
	config := auth.Config{JWKSURL: c.JWKSURL, Issuer: c.JWTIssuer, Audience: c.JWTAudience, Logger: log}
	var err error
	if c.JWTSecret != "" || c.JWKSURL == "" {
		if config.Secret, err = c.Secret(c.DatabaseFlag); err != nil {
			return nil, err
		}
	}
	verifier, err := auth.NewVerifier(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("--jwks-url: %w", err)
	}
	return verifier, nil
}
