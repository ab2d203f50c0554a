// Command sale measures purchaseVoucher beside three other designs, each behind
// the same HTTP server, token check and gqlgen, on local servers with stock
// settings and so with fsync on.
//
// The setups take turns within each round. Figures are medians over the rounds.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/voucherd/voucherd/bench/internal/rig"
)

type settings struct {
	rounds   int
	duration time.Duration
	only     string
	profile  string
	chart    string
}

func main() {
	rig.ServeIfChild(map[string]rig.Design{"ceiling": ceiling, "textbook": textbook, "stream": stream})

	var s settings
	flag.IntVar(&s.rounds, "rounds", 7, "turns for each setup")
	flag.DurationVar(&s.duration, "duration", 2*time.Second, "length of one turn")
	flag.StringVar(&s.only, "only", "", "measure only the setups whose names match this regular expression")
	flag.StringVar(&s.profile, "cpuprofile", "", "write the server's CPU profile for the last turn to this file")
	flag.StringVar(&s.chart, "chart", "", "write a chart of the main results to this SVG file")
	flag.Parse()
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "sale:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	only, err := regexp.Compile(s.only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	chosen := slices.DeleteFunc(slices.Clone(setups), func(s setup) bool { return !only.MatchString(s.name) })
	if len(chosen) == 0 || s.rounds < 1 || s.duration < time.Second {
		return errors.New("-only must match a setup, -rounds must be at least 1, and -duration at least 1s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b, err := newBench(ctx, s, chosen)
	defer b.close()
	if err != nil {
		return err
	}

	// The load generator is to take as little of the machine as it can.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	turns := map[string][]turn{}
	for round := range s.rounds {
		for _, setup := range chosen {
			t, err := b.measure(ctx, setup.withDefaults())
			if err != nil {
				return fmt.Errorf("%s: %w", setup.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d of %d: %s: %.0f a second\n", round+1, s.rounds, setup.name, t.rate)
			turns[setup.name] = append(turns[setup.name], t)
		}
	}
	if err := report(os.Stdout, chosen, turns); err != nil || s.chart == "" {
		return err
	}
	return writeChart(s.chart, turns)
}
