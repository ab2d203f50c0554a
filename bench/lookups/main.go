// Command lookups times every query, mutation and command with 10,000 and with
// 1,000,000 orders stored, through HTTP and the command line.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/voucherd/voucherd/bench/internal/rig"
	"github.com/voucherd/voucherd/internal/testenv"
)

func main() {
	rig.ServeIfChild(nil)
	sqlite := flag.Bool("sqlite", false, "measure SQLite, not PostgreSQL")
	large := flag.Int("orders", 1_000_000, "orders in the larger database")
	analyze := flag.Bool("analyze", true, "let PostgreSQL gather statistics first; without, they are those of empty tables")
	flag.Parse()
	if err := run(context.Background(), *sqlite, *analyze, []int{10_000, *large}); err != nil {
		fmt.Fprintln(os.Stderr, "lookups:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, sqlite, analyze bool, sizes []int) (err error) {
	folder, err := os.MkdirTemp("", "voucherd-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	newDatabase := func() (string, error) {
		return "sqlite:" + filepath.Join(folder, fmt.Sprint(time.Now().UnixNano())), nil
	}
	if !sqlite {
		postgres, err := testenv.StartPostgres("-c", "autovacuum=off") // it would run during one size and not the other
		if err != nil {
			return err
		}
		defer postgres.Stop()
		newDatabase = func() (string, error) { return testenv.CreateDatabase(postgres.URL) }
	}

	var subjects []*subject
	for _, size := range sizes {
		s := &subject{orders: size}
		if s.database, err = newDatabase(); err != nil {
			return err
		}
		if err := rig.Seed(ctx, s.database, size); err != nil {
			return err
		}
		if s.Server, err = rig.Start("", "--database="+s.database); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.Stop()) }()
		if err := s.prepare(); err != nil {
			return err
		}
		if analyze && !sqlite {
			if err := gatherStatistics(ctx, s.database); err != nil {
				return err
			}
		}
		subjects = append(subjects, s)
	}
	return compare(ctx, subjects[0], subjects[1])
}

func gatherStatistics(ctx context.Context, address string) error {
	db, err := sql.Open("postgres", address)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "VACUUM ANALYZE")
	return err
}

func compare(ctx context.Context, small, large *subject) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "median ms\t%d orders\t%d orders\tratio\n", small.orders, large.orders)
	row := func(name string, repeats int, measure func(s *subject, i int) error) error {
		times := map[*subject][]time.Duration{}
		for i := range repeats {
			for _, s := range []*subject{small, large} {
				start := time.Now()
				if err := measure(s, i); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				times[s] = append(times[s], time.Since(start))
			}
		}
		a, b := rig.Percentile(times[small], 0.5).Seconds(), rig.Percentile(times[large], 0.5).Seconds()
		_, err := fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.1f\n", name, a*1000, b*1000, b/a)
		return err
	}
	for _, op := range operations {
		if err := row(op.name, repeats, op.run); err != nil {
			return err
		}
	}
	for _, command := range []string{"audit", "export"} {
		if err := row("voucherd "+command, 1, func(s *subject, _ int) error { return s.command(ctx, command) }); err != nil {
			return err
		}
	}
	return table.Flush()
}
