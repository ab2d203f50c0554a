// Package migrations holds the SQL that builds the tables, in goose's format,
// with one folder for each dialect. A released file is never edited.
package migrations

import "embed"

// Files has the folders "postgres" and "sqlite".
//
//go:embed postgres/*.sql sqlite/*.sql
var Files embed.FS
