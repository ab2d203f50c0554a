package database

import (
	"encoding/base64"
	"strings"
)

// encoded is an SQL expression for text. A statement that shares BEGIN's round
// trip can have no parameters, and in base64 nothing that a user sent can be SQL.
func encoded(text string) string {
	return "convert_from(decode('" + base64.StdEncoding.EncodeToString([]byte(text)) + "', 'base64'), 'UTF8')"
}

var escapeElement = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// textArray writes texts as PostgreSQL reads an array. pq.StringArray would
// grow its buffer by stages, and make a tenth of a purchase's garbage.
func textArray(texts []string) string {
	size := len("{}")
	for _, text := range texts {
		size += len(text) + len(`"",`)
	}
	var array strings.Builder
	array.Grow(size)
	array.WriteByte('{')
	for i, text := range texts {
		if i > 0 {
			array.WriteByte(',')
		}
		array.WriteByte('"')
		array.WriteString(escapeElement.Replace(text))
		array.WriteByte('"')
	}
	array.WriteByte('}')
	return array.String()
}
