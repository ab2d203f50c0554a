package cli

import (
	"testing"
	"time"
)

func TestZoneIsReadAsPeopleWriteIt(t *testing.T) {
	winter := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for want, texts := range map[string][]string{
		"+00:00": {"UTC", "utc", "Z", "GMT", ""},
		"+08:00": {"Asia/Shanghai", " asia/shanghai ", "+08:00", "+0800", "+8", "UTC+8", "gmt+8", "GMT +08:00"},
		"+05:30": {"+5:30", "+0530", "+530"},
		"-03:30": {"-03:30", "UTC-3:30"},
		"-05:00": {"america/new york", "AMERICA/NEW_YORK"},
		"+01:00": {"cet"},
		"":       {"CST", "8", "+25", "+08:60", "Mars/Olympus"},
	} {
		for _, text := range texts {
			got := ""
			if zone, err := parseZone(text); err == nil {
				got = winter.In(zone).Format("-07:00")
			}
			if got != want {
				t.Errorf("%q has the offset %q, want %q", text, got, want)
			}
		}
	}
}

func TestDayStartsAtItsFirstInstantWhereClocksChangeAtMidnight(t *testing.T) {
	for _, name := range []string{"America/Havana", "America/Santiago", "Asia/Amman", "Asia/Beirut", "Europe/London"} {
		zone, err := parseZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2022; day = day.AddDate(0, 0, 1) {
			start, err := parseBound(day.Format(time.DateOnly), zone, 0)
			if err != nil || start.Day() != day.Day() || start.Add(-time.Nanosecond).Day() == day.Day() {
				t.Errorf("in %s, %s starts at %s: %v", name, day.Format(time.DateOnly), start, err)
			}
		}
	}
}
