// Command printschema writes the API's schema to one file, with its extensions
// merged, for clients' code generators.
package main

import (
	"bytes"
	"log"
	"os"

	"github.com/vektah/gqlparser/v2/formatter"

	"github.com/voucherd/voucherd/graph/generated"
)

// The go command visits graph first, so the generated code is current by now.
//go:generate go run .

func main() {
	text := bytes.NewBufferString("# Generated from graph/schema by `make generate`. Do not edit.\n\n")
	schema := generated.NewExecutableSchema(generated.Config{}).Schema()
	formatter.NewFormatter(text, formatter.WithIndent("  ")).FormatSchema(schema)
	spaced := bytes.ReplaceAll(text.Bytes(), []byte("\n}\n\"\"\""), []byte("\n}\n\n\"\"\""))
	if err := os.WriteFile("../../schema.graphql", spaced, 0o644); err != nil { //nolint:gosec // a source file
		log.Fatal(err)
	}
}
