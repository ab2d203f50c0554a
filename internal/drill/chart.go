package drill

import (
	"fmt"
	"math"
	"strings"
)

// The plot's edges within the SVG's viewBox, which report.html repeats.
const plotLeft, plotRight, plotTop, plotBottom = 64.0, 900.0, 12.0, 200.0

// A chart has time across and a quantity up.
type chart struct {
	Title, Caption string
	Across, Up     axis
	Series         []series
}

// A series is drawn from SVG path data: a line, an area or both.
type series struct{ Name, Class, Line, Area string }

// An axis maps values from 0 to top onto the pixels from one edge to another.
type axis struct {
	top, from, to float64
	Ticks         []tick
}

type tick struct {
	At    float64
	Label string
}

func newChart(title, caption string, until Millis, highest float64, label func(float64) string) chart {
	step := roundUp(highest / 5)
	return chart{
		Title: title, Caption: caption,
		Across: newAxis(max(1, float64(until)), roundUp(float64(until)/10), plotLeft, plotRight, timeLabel),
		Up:     newAxis(max(1, math.Ceil(highest/step))*step, step, plotBottom, plotTop, label),
	}
}

func timeLabel(ms float64) string { return Millis(ms).String() }

func newAxis(top, step, from, to float64, label func(float64) string) axis {
	a := axis{top: top, from: from, to: to}
	a.Ticks = []tick{{from, "0"}}
	for value := step; value <= top; value += step {
		a.Ticks = append(a.Ticks, tick{a.pixel(value), label(value)})
	}
	return a
}

func (a axis) pixel(value float64) float64 {
	return math.Round(10*(a.from+(a.to-a.from)*max(0, value)/a.top)) / 10
}

// A pen writes SVG path data in a chart's units.
type pen struct {
	chart *chart
	strings.Builder
	down bool
}

func (p *pen) to(at Millis, value float64) {
	command := "M"
	if p.down {
		command = "L"
	}
	p.down = true
	fmt.Fprintf(p, "%s%g %g", command, p.chart.Across.pixel(float64(at)), p.chart.Up.pixel(value))
}

func (p *pen) lift() { p.down = false }
