package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"
)

// aloneTarget is the least share of the best rival's rate with one goroutine.
const aloneTarget = 0.9

// report prints the medians, and the first row's ratios to the others.
func report(out io.Writer, service string, rows []row, held holdingCost) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s\tpairs/s, 1 goroutine\tpairs/s, %d goroutines\thand-over\n", service, crowd)
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.2f ms\n", r.name, median(r.alone), median(r.crowded), median(r.handOver)/1000)
	}
	fmt.Fprintln(table)

	ours := rows[0]
	verdict := func(what string, ratio, target float64) {
		outcome := "met"
		if ratio < target {
			outcome = "MISSED"
		}
		fmt.Fprintf(table, "%s / %s\t%.2fx\ttarget %gx\t%s\n", ours.name, what, ratio, target, outcome)
	}
	againstBest := math.Inf(1)
	for _, rival := range rows[1:] {
		verdict(fmt.Sprintf("%s, %d goroutines", rival.name, crowd), medianRatio(ours.crowded, rival.crowded), rival.target)
		againstBest = min(againstBest, medianRatio(ours.alone, rival.alone))
	}
	verdict("best rival, 1 goroutine", againstBest, aloneTarget)

	fmt.Fprintf(table, "\n%s holding %d locks: %d bytes each, %d more goroutines, %v of CPU to renew them all\n\n",
		ours.name, heldLocks, held.bytesPerLock, held.goroutines, held.cpuPerRenewal.Round(100*time.Microsecond))
	return table.Flush()
}

// medianRatio compares round by round, since a machine's speed drifts between them.
func medianRatio(ours, theirs []float64) float64 {
	ratios := make([]float64, len(ours))
	for round := range ratios {
		ratios[round] = ours[round] / theirs[round]
	}
	return median(ratios)
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
