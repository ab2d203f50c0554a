// Command live measures a sale with and without a crowd of subscribers to its
// voucher, on local PostgreSQL and Redis with stock settings.
//
// The two take turns within each round. Figures are medians over the rounds.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"text/tabwriter"
	"time"

	"github.com/voucherd/voucherd/bench/internal/rig"
	"github.com/voucherd/voucherd/internal/testenv"
)

func main() {
	rig.ServeIfChild(nil)

	subscribers := flag.Int("subscribers", 5000, "WebSockets, each with one subscription")
	rounds := flag.Int("rounds", 3, "turns with and without them")
	duration := flag.Duration("duration", 2*time.Second, "length of one turn")
	flag.Parse()
	if err := run(*subscribers, *rounds, *duration); err != nil {
		fmt.Fprintln(os.Stderr, "live:", err)
		os.Exit(1)
	}
}

func run(subscribers, rounds int, duration time.Duration) (err error) {
	if subscribers < 1 || rounds < 1 || duration < time.Second {
		return errors.New("-subscribers and -rounds must be at least 1, and -duration at least 1s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	postgres, err := testenv.StartPostgres()
	if err != nil {
		return err
	}
	defer postgres.Stop()
	redis, err := testenv.StartRedis()
	if err != nil {
		return err
	}
	defer redis.Stop()
	database, err := testenv.CreateDatabase(postgres.URL)
	if err != nil {
		return err
	}
	server, err := rig.Start("", "--database="+database, "--lock="+redis.URL, fmt.Sprint("--max-connections=", max(10_000, 2*subscribers)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	buyers, err := rig.NewBuyers(int(50_000 * duration.Seconds()))
	if err != nil {
		return err
	}

	s := &sale{server: server, buyers: buyers}
	if _, err := s.measure(ctx, 0, duration/2); err != nil { // to warm up
		return err
	}
	turns := map[int][]turn{}
	for range rounds {
		for _, watching := range []int{0, subscribers} {
			t, err := s.measure(ctx, watching, duration)
			if err != nil {
				return err
			}
			turns[watching] = append(turns[watching], t)
		}
	}
	return report(turns, subscribers)
}

func report(turns map[int][]turn, subscribers int) error {
	median := func(watching int, figure func(turn) float64) float64 {
		var values []float64
		for _, t := range turns[watching] {
			values = append(values, figure(t))
		}
		return rig.Percentile(values, 0.5)
	}
	orders := func(t turn) float64 { return t.orders }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "subscribers\torders/s\tratio\tpurchase p99 ms\tupdates/s each\tdelay p50 ms\tdelay p99 ms")
	for _, n := range []int{0, subscribers} {
		fmt.Fprintf(table, "%d\t%.0f\t%.2f\t%.0f\t%.1f\t%.0f\t%.0f\n", n, median(n, orders), median(n, orders)/median(0, orders),
			median(n, func(t turn) float64 { return t.purchaseP99.Seconds() * 1000 }),
			median(n, func(t turn) float64 { return t.updates }),
			median(n, func(t turn) float64 { return t.delayP50.Seconds() * 1000 }),
			median(n, func(t turn) float64 { return t.delayP99.Seconds() * 1000 }))
	}
	fmt.Fprintf(table, "\nThe server's memory with subscribers: %.0f MB\n", median(subscribers, func(t turn) float64 { return t.memory / 1e6 }))
	return table.Flush()
}
