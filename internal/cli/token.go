package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

type tokenCommand struct {
	User string        `required:"" placeholder:"ID" help:"The user's id."`
	Role []string      `placeholder:"ROLE" help:"admin, support, cashier or payments. Repeat for more. A buyer needs none."`
	Shop string        `placeholder:"ID" help:"A cashier's shop."`
	TTL  time.Duration `default:"24h" help:"How long the token lasts."`

	app.SecretFlag   `embed:""`
	app.DatabaseFlag `embed:""`
}

func (c *tokenCommand) Run(t terminal) error {
	if c.TTL <= 0 {
		return errors.New("--ttl: must be more than 0")
	}
	caller := access.Caller{ID: c.User, Shop: strings.TrimSpace(c.Shop)}
	for _, name := range c.Role {
		role, err := access.ParseRole(name)
		if err != nil {
			return fmt.Errorf("--role: %w", err)
		}
		caller.Roles |= role
	}
	if path, ok := database.SQLitePath(c.Database); ok && c.JWTSecret == "" {
		if _, err := os.Stat(path); err != nil {
			fmt.Fprintf(t.err, "voucherd: there is no database at %s yet; the token is only for a server that will use that path\n", path)
		}
	}
	secret, err := c.Secret(c.DatabaseFlag)
	if err != nil {
		return err
	}
	token, err := auth.Sign(secret, caller, c.TTL)
	if err != nil {
		return fmt.Errorf("--user or --shop: %w", err)
	}
	_, err = fmt.Fprintln(t.out, token)
	return err
}
