package main

import (
	"fmt"
	"os"
	"strings"
)

var charted = []struct{ setup, label string }{
	{"redis", "voucherd, PostgreSQL and Redis"},
	{"redis/stream", "Stream design"},
	{"redis/textbook", "Textbook design"},
	{"etcd", "voucherd, PostgreSQL and etcd"},
	{"etcd/textbook", "Textbook design"},
	{"sqlite", "voucherd, SQLite"},
	{"sqlite/textbook", "Textbook design"},
}

// writeChart draws, for one hot voucher, what each design committed inside what it answered.
func writeChart(path string, turns map[string][]turn) error {
	const left, width = 230, 360
	rates := func(setup string) (answers, committed float64) {
		return median(turns[setup], func(t turn) float64 { return t.answers }), median(turns[setup], func(t turn) float64 { return t.committed })
	}
	most := 1.0
	for _, bar := range charted {
		answers, _ := rates(bar.setup)
		most = max(most, answers)
	}

	var bars strings.Builder
	y := 36
	for _, bar := range charted {
		answers, committed := rates(bar.setup)
		colour, figure := "#6b7280", fmt.Sprintf("%.0f", committed)
		if !strings.Contains(bar.setup, "/") {
			colour, y = "#4f46e5", y+14
		}
		if answers > 1.1*committed {
			figure += fmt.Sprintf(" of %.0f answered", answers)
		}
		fmt.Fprintf(&bars, `<g transform="translate(%d %d)"><text x="-10" y="15" text-anchor="end">%s</text>`+
			`<rect width="%.1f" height="20" fill="#e5e7eb"/><rect width="%.1f" height="20" fill="%s"/><text x="%.1f" y="15">%s</text></g>`+"\n",
			left, y, bar.label, answers/most*width, committed/most*width, colour, answers/most*width+8, figure)
		y += 26
	}
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 %d" font-family="sans-serif" font-size="13" fill="#111827">
<rect width="100%%" height="100%%" fill="white"/>
<text x="16" y="28" font-size="15" font-weight="bold">Orders committed each second: one voucher, 256 connections</text>
%s</svg>
`, y+12, bars.String()), 0o644)
}
