package cli

import (
	"github.com/alecthomas/kong"

	"github.com/voucherd/voucherd/internal/app"
)

// Model describes every command and flag, for the generated reference.
func Model() *kong.Application {
	return kong.Must(&commands{}, kong.Name("voucherd"), kong.DefaultEnvars("VOUCHERD"), app.WordFlags).Model
}
