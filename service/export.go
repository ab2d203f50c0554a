package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/voucherd/voucherd/ent/feedentry"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// scanSize is how many rows a walk through a whole table holds at once.
const scanSize = 1000

// Progress is told how much of a long job is done, in units of its own.
type Progress func(done, total int)

// Period runs from From, inclusive, to To, exclusive. A zero time is no bound.
type Period struct{ From, To time.Time }

// Export passes the period's events to write, by time, from one snapshot and
// in constant memory. Of their orders and payments, only the fields that never
// change are the same from one export to the next.
func (s *Service) Export(ctx context.Context, period Period, progress Progress, write func([]*Event) error) error {
	return s.db.Snapshot(ctx, func(running context.Context, db *database.Session) error {
		query := db.FeedEntry.Query()
		if !period.From.IsZero() {
			query.Where(feedentry.AtGTE(period.From))
		}
		if !period.To.IsZero() {
			query.Where(feedentry.AtLT(period.To))
		}
		total, err := query.Clone().Count(running)
		if err != nil {
			return err
		}
		for done, at := 0, (place{}); done < total; {
			entries, err := query.Clone().Where(at.oldestFirst(feedentry.FieldAt)).Limit(scanSize / 10).All(running)
			if err != nil {
				return err
			}
			var refs []eventRef
			for _, entry := range entries {
				if entry.Round != roundRehearsal {
					refs = append(refs, refsOf(entry)...)
				}
				at = place{entry.At, strconv.FormatInt(entry.ID, 10)}
			}
			for chunk := range slices.Chunk(refs, scanSize) {
				events, err := s.loadEvents(running, db, access.Caller{}, chunk)
				if err != nil {
					return err
				}
				if err := cmp.Or(ctx.Err(), write(events)); err != nil {
					return err
				}
			}
			done += len(entries)
			progress(done, total)
		}
		return nil
	})
}
