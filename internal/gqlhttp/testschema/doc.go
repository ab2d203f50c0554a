// Package testschema is a small generated schema on which gqlhttp is tested,
// with fields that misbehave on request.
package testschema

//go:generate go tool gqlgen generate
