// Command reference writes docs/cli.md from the commands and flags themselves.
package main

import (
	"bytes"
	_ "embed"
	"log"
	"os"
	"regexp"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"

	"github.com/voucherd/voucherd/internal/cli"
)

//go:generate go run .

//go:embed cli.md.tmpl
var layout string

func main() {
	page := template.Must(template.New("cli.md").Funcs(template.FuncMap{"usage": usage, "prose": prose}).Parse(layout))
	var text bytes.Buffer
	if err := page.Execute(&text, cli.NewParser().Model); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("../../../docs/cli.md", text.Bytes(), 0o644); err != nil { //nolint:gosec // a source file
		log.Fatal(err)
	}
}

// usage shows a flag as it is typed, in a table's cell.
func usage(flag *kong.Flag) string {
	return escapeBars(strings.TrimSpace("--" + flag.Name + " " + flag.PlaceHolder))
}

// typed matches flags and addresses, which Markdown would break up or turn into links.
var typed = regexp.MustCompile(`--[a-z][a-z=-]*|[a-z+]+://([^\s,]*[^\s,.])?`)

// prose shows a help text in a table's cell.
func prose(help string) string {
	return escapeBars(typed.ReplaceAllString(help, "`$0`"))
}

var escapeBars = strings.NewReplacer("|", `\|`).Replace
