package drill

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
)

//go:embed report.html
var reportHTML string

// WriteHTML writes the report as one page that loads nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{"count": count}).Parse(reportHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Report
		Setting         string
		Figures, Counts []figure
		Latencies       []latency
		Charts          []chart
	}{r, r.setting(), r.figures(), r.outcomeCounts(), r.latencies(), []chart{r.stockChart(), r.outcomeChart(), r.waitChart()}})
}

func (r *Report) end() Millis {
	if len(r.Timeline) == 0 {
		return 0
	}
	return r.Timeline[len(r.Timeline)-1].To
}

// stockChart leaves out most of the time after a sell-out, which can dwarf the sale.
func (r *Report) stockChart() chart {
	last := r.Stock[len(r.Stock)-1]
	until := r.end()
	if r.SoldOutAfter != nil {
		until = min(until, last.At*1.2)
	}
	c := newChart("Stock", "Units left, as buyers heard of their wins, up to the last sale.", until, float64(r.Units), rounded)
	line, left := pen{chart: &c}, r.Units
	for _, level := range append(slices.Clip(r.Stock), StockLevel{until, last.Left}) {
		line.to(level.At, float64(left))
		left = level.Left
		line.to(level.At, float64(left))
	}
	outline := line.String()
	line.to(until, 0)
	line.to(0, 0)
	c.Series = []series{{Name: "Units left", Class: "stock", Line: outline, Area: line.String()}}
	return c
}

// outcomeBands are stacked from the bottom. A call is in the first that fits.
var outcomeBands = []struct {
	name, class string
	fits        func(Call) bool
}{
	{"Won", "won", Call.Won},
	{"Refused", "refused", Call.refused},
	{"Told to retry", "deferred", Call.deferred},
	{"Buyer hung up", "left", func(c Call) bool { return c.Outcome == HungUp }},
	{"No answer", "failed", func(Call) bool { return true }},
}

func (r *Report) outcomeChart() chart {
	rates := make([][]float64, len(r.Timeline))
	highest := 0.0
	for i, interval := range r.Timeline {
		rates[i] = make([]float64, len(outcomeBands))
		total := 0.0
		for outcome, n := range interval.Outcomes {
			band := 0
			for !outcomeBands[band].fits(Call{Outcome: outcome}) {
				band++
			}
			rate := perSecond(n, interval.To-interval.From)
			rates[i][band] += rate
			total += rate
		}
		highest = max(highest, total)
	}

	c := newChart("Outcomes", "Calls ended per second.", r.end(), highest, rounded)
	floors := make([]float64, len(r.Timeline))
	for band, kind := range outcomeBands {
		bars := pen{chart: &c}
		for i, interval := range r.Timeline {
			if rates[i][band] == 0 {
				continue
			}
			right, top := interval.To-(interval.To-interval.From)/8, floors[i]+rates[i][band]
			bars.to(interval.From, floors[i])
			bars.to(interval.From, top)
			bars.to(right, top)
			bars.to(right, floors[i])
			bars.lift()
			floors[i] = top
		}
		if bars.Len() > 0 {
			c.Series = append(c.Series, series{Name: kind.name, Class: kind.class, Area: bars.String()})
		}
	}
	return c
}

func (r *Report) waitChart() chart {
	c := newChart("Latency", "From a buyer's arrival to the final answer, by when that came. It includes queueing and retries.",
		r.end(), float64(r.BuyerWait.Max), timeLabel)
	median, tail := pen{chart: &c}, pen{chart: &c}
	for _, interval := range r.Timeline {
		if wait := interval.BuyerWait; wait.Max > 0 {
			middle := (interval.From + interval.To) / 2
			median.to(middle, float64(wait.P50))
			tail.to(middle, float64(wait.P99))
		}
	}
	c.Series = []series{{Name: "99th percentile", Class: "tail", Line: tail.String()}, {Name: "Median", Class: "median", Line: median.String()}}
	return c
}
