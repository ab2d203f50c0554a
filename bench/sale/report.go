package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/voucherd/voucherd/bench/internal/rig"
)

func median[T ~int64 | ~float64](turns []turn, figure func(turn) T) T {
	values := make([]T, len(turns))
	for i, t := range turns {
		values[i] = figure(t)
	}
	return rig.Percentile(values, 0.5)
}

func report(out io.Writer, chosen []setup, turns map[string][]turn) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "setup\tanswers/s\tcommitted/s\tp50 ms\tp99 ms\tUNAVAILABLE p99 ms\tserver µs/answer\tserver MB\tidle %\trows read/answer\tlag ms")
	for _, s := range chosen {
		all := turns[s.name]
		milliseconds := func(figure func(turn) time.Duration) float64 { return median(all, figure).Seconds() * 1000 }
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.2f\t%.2f\t%.0f\t%.0f\t%.0f\t%.0f\t%.1f\t%.0f\n", s.name,
			median(all, func(t turn) float64 { return t.answers }),
			median(all, func(t turn) float64 { return t.committed }),
			milliseconds(func(t turn) time.Duration { return t.median }),
			milliseconds(func(t turn) time.Duration { return t.p99 }),
			milliseconds(func(t turn) time.Duration { return t.refusalP99 }),
			milliseconds(func(t turn) time.Duration { return t.serverCPU })*1000,
			median(all, func(t turn) float64 { return t.memory })/1e6,
			median(all, func(t turn) float64 { return t.idle })*100,
			median(all, func(t turn) float64 { return t.rowsRead }),
			milliseconds(func(t turn) time.Duration { return t.lag }))
	}

	fmt.Fprintln(table, "\ncomparison\tratio\trange\tmust reach\tgoal\t")
	for _, c := range comparisons {
		if turns[c.of] == nil || turns[c.to] == nil {
			continue
		}
		// The two turns of a round are close in time, so their ratio is steadier than either rate.
		ratios := make([]float64, len(turns[c.of]))
		for round := range ratios {
			ratios[round] = turns[c.of][round].rate / turns[c.to][round].rate
		}
		ratio, verdict := rig.Percentile(ratios, 0.5), "MISSED"
		if ratio >= c.goal {
			verdict = "goal met"
		} else if ratio >= c.must {
			verdict = "met"
		}
		fmt.Fprintf(table, "%s\t%.2f\t%.2f-%.2f\t%g\t%g\t%s\n", c.label, ratio, slices.Min(ratios), slices.Max(ratios), c.must, c.goal, verdict)
	}
	return table.Flush()
}
