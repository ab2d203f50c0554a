// Package scalar reads and writes the schema's own scalars.
package scalar

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/voucherd/voucherd/service"
)

// MarshalTime writes a time in UTC.
func MarshalTime(t time.Time) graphql.Marshaler { return graphql.MarshalTime(t.UTC()) }

// UnmarshalTime refuses a time with no offset, which would start a sale hours
// from when its author meant.
func UnmarshalTime(value any) (time.Time, error) {
	text, _ := value.(string)
	// RFC 3339 allows small letters, and a space in place of the T.
	clean := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	t, err := time.Parse(time.RFC3339Nano, clean)
	if err == nil {
		return t, nil
	}
	if _, err := time.Parse(time.RFC3339Nano, clean+"Z"); err == nil {
		return t, fmt.Errorf("%.40q has no offset: add Z for UTC, or one such as +08:00", text)
	}
	return t, errors.New("must be an RFC 3339 time with an offset, such as 2030-01-31T10:00:00+08:00")
}

// MarshalAmount writes an amount as a JSON number.
func MarshalAmount(amount int64) graphql.Marshaler { return graphql.MarshalInt64(amount) }

// UnmarshalAmount reads a whole number. The service checks its range.
func UnmarshalAmount(value any) (int64, error) {
	switch number := value.(type) {
	case int64:
		return number, nil
	case json.Number:
		// 20.00 is refused with 19.99: its sender is thinking in major units.
		if amount, err := number.Int64(); err == nil {
			return amount, nil
		}
	}
	return 0, fmt.Errorf("must be a whole number of minor units, from 0 to %d: 19.99 USD is 1999", int64(service.MaxAmount))
}
