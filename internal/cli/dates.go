package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // zone names must work where the system has no list of them

	"github.com/voucherd/voucherd/graph/scalar"
)

// parseBound reads an instant, or a day. A day gives the instant at which the
// day daysLater begins. No text gives the zero time.
func parseBound(text string, zone *time.Location, daysLater int) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	// The year comes first in each, since 01/02/2030 is two different days.
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102"} {
		if day, err := time.Parse(layout, text); err == nil {
			return startOfDay(day.AddDate(0, 0, daysLater), zone), nil
		}
	}
	if strings.Contains(text, ":") {
		return scalar.UnmarshalTime(text)
	}
	return time.Time{}, fmt.Errorf("%q is not a day written year first, such as 2030-01-31", text)
}

func startOfDay(day time.Time, zone *time.Location) time.Time {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if start.Day() != day.Day() { // clocks went forward at midnight, so the day starts with the new offset
		_, start = start.ZoneBounds()
	}
	if before := start.Add(-time.Second); before.Day() == day.Day() { // they went back, and this is the second midnight
		return before.Add(-time.Duration(before.Hour()*3600+before.Minute()*60+before.Second()) * time.Second)
	}
	return start
}

// utcOffset matches Z, UTC, +8, GMT+8, +0530 and UTC-03:30.
var utcOffset = regexp.MustCompile(`^(?i:Z|(?:UTC|GMT)? ?(?:([-+])(0?\d|1[0-4])(?::?([0-5]\d))?)?)$`)

func parseZone(text string) (*time.Location, error) {
	text = strings.TrimSpace(text)
	if parts := utcOffset.FindStringSubmatch(text); parts != nil {
		offset, err := time.ParseDuration(parts[1] + "0" + parts[2] + "h0" + parts[3] + "m")
		return time.FixedZone(text, int(offset.Seconds())), err
	}
	for _, name := range []string{text, capitalize(text), strings.ToUpper(text)} {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%q is neither a zone's name, such as Asia/Shanghai, nor an offset, such as +08:00", text)
}

// capitalize turns "america/new york" into "America/New_York".
func capitalize(name string) string {
	letters := []byte(strings.ReplaceAll(strings.ToLower(name), " ", "_"))
	for i, letter := range letters {
		if (i == 0 || strings.IndexByte("/_-", letters[i-1]) >= 0) && letter >= 'a' && letter <= 'z' {
			letters[i] -= 'a' - 'A'
		}
	}
	return string(letters)
}
