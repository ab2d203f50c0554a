// Package cli is the command line, with one file for each command.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/voucherd/voucherd/internal/app"
)

type commands struct {
	Demo    demoCommand    `cmd:"" help:"Start a throw-away server with a voucher on sale."`
	Serve   serveCommand   `cmd:"" default:"withargs" help:"Run the server. This is the default."`
	Migrate migrateCommand `cmd:"" help:"Apply pending migrations and exit."`
	Token   tokenCommand   `cmd:"" help:"Print a signed token."`
	Audit   auditCommand   `cmd:"" help:"Check that stock, limits, payments and events agree."`
	Export  exportCommand  `cmd:"" help:"Write the order events of a period as CSV."`
	Drill   drillCommand   `cmd:"" help:"Rehearse a drop against a running server, and check every answer."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// NewParser describes every command and flag, for Run and for the generated reference.
func NewParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append(options,
		kong.Name("voucherd"),
		kong.Description("Sells a limited stock of vouchers to a crowd, over GraphQL."),
		kong.DefaultEnvars("VOUCHERD"), app.WordFlags,
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)...)
}

// A terminal is where a command writes: results to out, and all else to err.
type terminal struct{ out, err io.Writer }

// Main runs the command that the process was given, and exits.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Run runs one command and returns its exit status: 1 if it failed, and 2 if
// the arguments made no sense.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	helped := false
	parser := NewParser(
		kong.Writers(stdout, stderr), kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(terminal{out: stdout, err: stderr}),
	)
	command, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		fmt.Fprintf(stderr, "voucherd: %s (see voucherd --help)\n", withoutSecrets(err.Error(), args))
		return 2
	}
	if err := command.Run(); err != nil {
		fmt.Fprintln(stderr, "voucherd:", err)
		return 1
	}
	return 0
}

// withoutSecrets shortens the arguments that the parser quotes. A stray one is
// often a key or an address whose flag was forgotten.
func withoutSecrets(message string, args []string) string {
	const longestName, shown = 20, 5
	for _, arg := range args {
		if name, value, isFlag := strings.Cut(arg, "="); isFlag && strings.HasPrefix(name, "-") {
			arg = value
		}
		if len(arg) > longestName {
			message = strings.ReplaceAll(message, arg, strings.ToValidUTF8(arg[:shown], "")+"…")
		}
	}
	return message
}

type versionCommand struct{}

func (versionCommand) Run(t terminal) error {
	_, err := fmt.Fprintln(t.out, "voucherd", app.Version())
	return err
}
