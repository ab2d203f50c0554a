package service

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/feedentry"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// The feed cannot follow the entries' ids, because transactions commit out of
// order and a reader would pass one that is still to come. So a sequencer, one
// at a time, gives the committed entries a round, and the feed is sorted by
// round and id. An order's events stay in order: the voucher's lock makes each
// entry commit before the next is inserted.

const (
	roundPending   = 0
	roundRehearsal = -1
	// roundSize is the most entries in a round. It is above any page's size.
	roundSize = 2000
)

func newFeedEntry(v *ent.Voucher, purchases bool, ids []byte, at time.Time) *ent.FeedEntry {
	entry := &ent.FeedEntry{Round: roundPending, VoucherID: v.ID, VoucherTitle: v.Title, Purchases: purchases, EventIds: ids, At: at}
	if v.Rehearsal {
		entry.Round = roundRehearsal
	}
	return entry
}

// A feedPosition is just past some of an entry's events.
type feedPosition struct {
	round, entry int64
	read         int
}

var feedStart = feedPosition{round: 1}

const feedCursorFormat = "feed %d %d %d"

func (p feedPosition) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, feedCursorFormat, p.round, p.entry, p.read))
}

func parseFeedCursor(cursor string) (p feedPosition, ok bool) {
	if cursor = strings.TrimSpace(cursor); cursor == "" {
		return feedStart, true
	}
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	_, err := fmt.Sscanf(string(text), feedCursorFormat, &p.round, &p.entry, &p.read)
	return p, err == nil && p.round >= feedStart.round && p.read >= 0 && p.cursor() == cursor
}

// OrderEvents reads the feed. A reader who keeps the last EndCursor misses no
// event, and sees each order's in order.
func (s *Service) OrderEvents(ctx context.Context, caller access.Caller, request PageRequest) (Page[Event], error) {
	if err := requireRole(caller, access.Payments); err != nil {
		return Page[Event]{}, err
	}
	var v validation
	v.pageSize(request.First)
	from := feedStart
	if request.After != nil {
		var ok bool
		if from, ok = parseFeedCursor(*request.After); !ok {
			v.fail("after", "must be the endCursor of an earlier page of this list")
		}
	}
	if err := v.err(); err != nil {
		return Page[Event]{}, err
	}
	page, err := s.readFeed(ctx, caller, from, request.First)
	if len(page.Nodes) == 0 {
		page.PageInfo.EndCursor = request.After
	}
	return page, err
}

// readFeed runs the sequencer when it reaches the end of what has been
// numbered, so a feed that nobody reads costs nothing.
func (s *Service) readFeed(ctx context.Context, viewer access.Caller, from feedPosition, first int) (page Page[Event], err error) {
	var pending bool
	read := func(ctx context.Context, db *database.Session) error {
		// This comes first, or an entry that another reader numbered between the
		// two queries would be in neither, and the page would end too soon.
		waiting, err := pendingEntries(ctx, db, 1)
		if err != nil {
			return err
		}
		refs, err := feedAfter(ctx, db, from, first+1)
		if err != nil {
			return err
		}
		page.PageInfo.HasNextPage = len(refs) > first
		if pending = !pending && len(waiting) > 0 && !page.PageInfo.HasNextPage; pending {
			return nil
		}
		if refs = refs[:min(first, len(refs))]; len(refs) > 0 {
			page.PageInfo.EndCursor = new(refs[len(refs)-1].position().cursor())
		}
		page.Nodes, err = s.loadEvents(ctx, db, viewer, refs)
		return err
	}
	if err := s.db.Read(ctx, read); err != nil || !pending {
		return page, err
	}
	if err := s.db.Write(ctx, sequence); err != nil {
		return page, err
	}
	err = s.db.Read(ctx, read)
	return page, err
}

// feedAfter names the numbered events that follow a position: at least want of
// them, if there are that many.
func feedAfter(ctx context.Context, db *database.Session, from feedPosition, want int) ([]eventRef, error) {
	var refs []eventRef
	// An entry may hold one event or hundreds, so the reads start small.
	for limit := 4; len(refs) < want; limit = min(limit*8, want) {
		entries, err := db.FeedEntry.Query().Where(func(s *sql.Selector) {
			s.Where(sql.CompositeGT([]string{feedentry.FieldRound, feedentry.FieldID}, from.round, from.entry-1))
		}).Order(feedentry.ByRound(), feedentry.ByID()).Limit(limit + 1).All(ctx)
		if err != nil {
			return nil, err
		}
		// Reading on from a place that is not here would skip whatever comes to precede it.
		if from != feedStart && (len(entries) == 0 || entries[0].ID != from.entry || entries[0].Round != from.round) {
			return nil, refuse(CodeInvalid, "after", "after is not a place in this database's feed, as happens after a restore. Start again with no cursor.")
		}
		for _, entry := range entries {
			all := refsOf(entry)
			if entry.ID == from.entry {
				all = all[min(from.read, len(all)):]
			}
			refs = append(refs, all...)
		}
		if len(entries) <= limit {
			break
		}
		from = refs[len(refs)-1].position()
	}
	return refs, nil
}

// pendingEntries states a range, not an equality, to hold the planner to the
// index on round. In id order it would walk every entry that has been numbered.
func pendingEntries(ctx context.Context, db *database.Session, limit int) ([]int64, error) {
	return db.FeedEntry.Query().Where(feedentry.RoundGTE(roundPending), feedentry.RoundLTE(roundPending)).
		Order(feedentry.ByRound(), feedentry.ByID()).Limit(limit).IDs(ctx)
}

func sequence(ctx context.Context, tx *database.Session) error {
	if err := tx.LockSequencer(ctx); err != nil {
		return err
	}
	ids, err := pendingEntries(ctx, tx, roundSize)
	if len(ids) == 0 {
		return err
	}
	last, err := tx.FeedEntry.Query().Order(feedentry.ByRound(sql.OrderDesc())).Limit(1).Select(feedentry.FieldRound).Int(ctx)
	if err != nil {
		return err
	}
	return tx.FeedEntry.Update().Where(feedentry.IDIn(ids...)).SetRound(int64(last) + 1).Exec(ctx)
}
