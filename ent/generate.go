// Package ent is the database client, generated from the tables in ent/schema.
// The SQL that creates those tables is in ent/migrations.
package ent

//go:generate go tool ent generate --feature sql/lock,sql/upsert ./schema
