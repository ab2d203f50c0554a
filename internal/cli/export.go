package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/eventcsv"
	"github.com/voucherd/voucherd/service"
)

// settleTime is far longer than a transaction lasts, so a period that ended this
// long ago will get no more events.
const settleTime = time.Minute

type exportCommand struct {
	From     string `placeholder:"DAY|TIME" help:"First day, such as 2030-01-01, or first instant in RFC 3339. From the beginning if not set."`
	To       string `placeholder:"DAY|TIME" help:"Last day, included, or the first instant that is left out. Up to now if not set."`
	TimeZone string `default:"UTC" help:"Zone of plain days and of the times written: a name such as Asia/Shanghai, or an offset such as +08:00."`

	app.DatabaseFlag `embed:""`
}

func (c *exportCommand) Run(ctx context.Context, t terminal) error {
	zone, err := parseZone(c.TimeZone)
	if err != nil {
		return fmt.Errorf("--time-zone: %w", err)
	}
	period, err := c.period(zone)
	if err != nil {
		return err
	}
	db, _, err := c.OpenDatabase(ctx, database.Options{Patient: true})
	if err != nil {
		return err
	}
	defer db.Close()
	file, err := eventcsv.NewWriter(t.out, zone)
	if err != nil {
		return err
	}

	// Rows on the terminal are their own progress, and a bar would tear them.
	watcher := t
	if isTerminal(t.out) {
		watcher.err = nil
	}
	report, finish := watcher.progress("Exporting")
	count := 0
	err = service.New(service.Config{DB: db}).Export(ctx, period, report, func(events []*service.Event) error {
		count += len(events)
		return file.Write(events)
	})
	finish()
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	fmt.Fprintf(t.err, "Events exported: %d, from %s until %s.\n", count, describe(period.From, zone, "the beginning"), describe(period.To, zone, "now"))
	if period.To.IsZero() || time.Since(period.To) < settleTime {
		fmt.Fprintln(t.err, "The period is still open, so a later export of it may have more.")
	}
	return nil
}

func (c *exportCommand) period(zone *time.Location) (period service.Period, err error) {
	if period.From, err = parseBound(c.From, zone, 0); err != nil {
		return period, fmt.Errorf("--from: %w", err)
	}
	if period.To, err = parseBound(c.To, zone, 1); err != nil {
		return period, fmt.Errorf("--to: %w", err)
	}
	if !period.To.IsZero() && !period.To.After(period.From) {
		return period, errors.New("--to: must be after --from")
	}
	return period, nil
}

func describe(bound time.Time, zone *time.Location, open string) string {
	if bound.IsZero() {
		return open
	}
	return bound.In(zone).Format(time.RFC3339)
}
