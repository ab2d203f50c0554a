package service

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The longest texts, in characters.
const (
	maxID          = 64
	maxReference   = 128
	maxUserID      = 255
	maxTitle       = 200
	maxReason      = 500
	maxDescription = 2000
)

// maxCount bounds stock, limits and seconds, well inside GraphQL's Int.
const maxCount = 1_000_000_000

// A validation cleans a call's input and gathers everything wrong with it.
// What passes is a value that both databases accept.
type validation struct{ problems []*Error }

func (v *validation) Error() string {
	messages := make([]string, len(v.problems))
	for i, problem := range v.problems {
		messages[i] = problem.Message
	}
	return strings.Join(messages, " ")
}

func (v *validation) err() error {
	if len(v.problems) == 0 {
		return nil
	}
	return &validation{v.problems}
}

func (v *validation) fail(field, format string, args ...any) {
	v.problems = append(v.problems, refuse(CodeInvalid, field, strings.TrimPrefix(field, "input.")+" "+format+".", args...))
}

// exact checks a value that is compared as it is.
func (v *validation) exact(field, value string, limit int) string {
	switch {
	case value == "":
		v.fail(field, "must not be empty")
	case len(value) > limit && utf8.RuneCountInString(value) > limit:
		v.fail(field, "must be at most %d characters long", limit)
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		v.fail(field, "must not contain control characters")
	}
	return value
}

// line checks one line of text and drops the space around it.
func (v *validation) line(field, value string, limit int) string {
	return v.exact(field, strings.TrimSpace(value), limit)
}

func (v *validation) optionalLine(field string, value *string, limit int) *string {
	if value == nil {
		return nil
	}
	return new(v.line(field, *value, limit))
}

var breaksToSpaces = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

// prose checks text that may have several lines. Blank text counts as none.
func (v *validation) prose(field string, value *string, limit int) *string {
	if value == nil || strings.TrimSpace(*value) == "" {
		return nil
	}
	text := strings.TrimSpace(*value)
	v.exact(field, breaksToSpaces.Replace(text), limit)
	return &text
}

func (v *validation) count(field string, value, least int) int {
	if value < least || value > maxCount {
		v.fail(field, "must be from %d to %d, not %d", least, maxCount, value)
	}
	return value
}

// instant keeps what both databases store of a time.
func (v *validation) instant(field string, value *time.Time) *time.Time {
	if value == nil {
		return nil
	}
	t := value.UTC().Truncate(time.Microsecond)
	// The last day is left out because in some zones it is already year 10000.
	if t.Year() < 1970 || t.AddDate(0, 0, 1).Year() > 9999 {
		v.fail(field, "must be from 1970-01-01 to 9999-12-30")
	}
	return &t
}

// oneOf reads an optional status.
func (v *validation) oneOf[T ~string](field string, value *T, known []T) *T {
	if value == nil || slices.Contains(known, *value) {
		return value
	}
	v.fail(field, "must be one of %v", known)
	return nil
}
