package drill

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/voucherd/voucherd/service"
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s (voucher %s)\n\n", r.setting(), r.VoucherID)
	for _, v := range r.Verdicts {
		fmt.Fprintf(out, "%s\t%s\t%s\n", strings.ToUpper(string(v.Result)), v.Promise, v.Evidence)
	}
	for _, v := range r.Verdicts {
		if v.Result == Fail {
			fmt.Fprintf(out, "\n%s (violations: %s)\n  %s\n", v.Promise, count(v.Violations), strings.Join(v.Examples, "\n  "))
		}
	}

	fmt.Fprintln(out)
	for _, f := range r.figures() {
		fmt.Fprintf(out, "%s\t%s\n", f.Name, f.Value)
	}
	fmt.Fprintln(out, "\n\tp50\tp90\tp99\tmax")
	for _, l := range r.latencies() {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", l.Name, l.P50, l.P90, l.P99, l.Max)
	}
	fmt.Fprintln(out)
	for _, f := range r.outcomeCounts() {
		fmt.Fprintf(out, "%s\t%s\n", f.Name, f.Value)
	}
	fmt.Fprintln(out)
	for _, v := range r.Verdicts {
		if v.Unseen != "" {
			fmt.Fprintln(out, v.Unseen)
		}
	}
	return out.Flush()
}

func (r *Report) setting() string {
	return fmt.Sprintf("%s buyers arrived within %s for %s units, over %s connections",
		count(r.Buyers), r.Ramp, count(r.Units), count(r.Connections))
}

type figure struct{ Name, Value string }

func (r *Report) figures() []figure {
	soldOut := "never"
	if r.SoldOutAfter != nil {
		soldOut = r.SoldOutAfter.String()
	}
	return []figure{
		{"Sold out after", soldOut},
		{"Orders a second", rounded(r.OrdersPerSecond)},
		{"Refusals a second", rounded(r.RefusalsPerSecond)},
		{"Rush over after", r.Duration.String()},
	}
}

type latency struct {
	Name string
	Percentiles
}

func (r *Report) latencies() []latency {
	return []latency{{"A buyer's wait, with queueing", r.BuyerWait}, {"One call", r.CallTime}}
}

// outcomeCounts puts the commonest first.
func (r *Report) outcomeCounts() (counts []figure) {
	for _, outcome := range slices.SortedFunc(maps.Keys(r.Outcomes), func(a, b service.Outcome) int {
		return cmp.Or(r.Outcomes[b]-r.Outcomes[a], cmp.Compare(a, b))
	}) {
		counts = append(counts, figure{string(outcome), count(r.Outcomes[outcome])})
	}
	return counts
}

func count(n int) string { return humanize.Comma(int64(n)) }

func rounded(x float64) string { return count(int(math.Round(x))) }

// String gives about three digits, with a unit.
func (m Millis) String() string {
	switch {
	case m < 10:
		return fmt.Sprintf("%.2g ms", float64(m))
	case m < 999.5:
		return fmt.Sprintf("%.0f ms", float64(m))
	case m < 100_000:
		return fmt.Sprintf("%.3g s", float64(m)/1000)
	}
	return fmt.Sprintf("%.0f s", float64(m)/1000)
}
