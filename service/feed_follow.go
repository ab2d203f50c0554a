package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/feedreader"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

const (
	// DeliveryTimeout bounds one delivery, well inside the reader's turn.
	DeliveryTimeout = 10 * time.Second
	// readerTurn is how long a reader's place is kept for a replica that has died.
	readerTurn = 20 * time.Second
	// turnToDeliver is how much of a turn must be left for a delivery to begin.
	turnToDeliver = DeliveryTimeout + 5*time.Second

	maxDelivery  = 1000
	feedInterval = 250 * time.Millisecond
	maxBackOff   = 15 * time.Second
)

// Deliver hands events to their receiver. An error has them offered again.
type Deliver func(ctx context.Context, events []*Event) error

// FollowFeed delivers every event, in order and at least once, until ctx ends.
// The position is stored under name, and replicas take turns so that one
// delivers at a time. No connection is held during a delivery, so a slow
// receiver cannot slow a sale.
func (s *Service) FollowFeed(ctx context.Context, name string, deliver Deliver) {
	r := &feedReader{Service: s, name: name, holder: rand.Text(), deliver: deliver}
	defer r.endTurn(context.WithoutCancel(ctx))
	size, backOff := maxDelivery, feedInterval
	for ctx.Err() == nil {
		offered, more, err := r.step(ctx, size)
		if err != nil && ctx.Err() == nil {
			s.log.WarnContext(ctx, "cannot deliver order events", "reader", name, "error", err)
			pause(ctx, backOff)
			backOff = min(backOff*2, maxBackOff)
			if offered > 0 { // the size may be the trouble: receivers limit bodies and time
				size = max(offered/2, 1)
			}
			continue
		}
		size, backOff = min(size+size/8+1, maxDelivery), feedInterval
		if !more {
			pause(ctx, feedInterval)
		}
	}
}

type feedReader struct {
	*Service
	name, holder string
	deliver      Deliver
}

// step delivers the next events if it is this replica's turn.
func (r *feedReader) step(ctx context.Context, size int) (offered int, more bool, err error) {
	cursor, now, mine, err := r.turn(ctx)
	if err != nil {
		return 0, false, err
	}
	var page Page[Event]
	if mine {
		from, ok := parseFeedCursor(cursor)
		if !ok {
			return 0, false, fmt.Errorf("the stored position %q is not a cursor", cursor)
		}
		if page, err = r.readFeed(ctx, access.Caller{}, from, size); err != nil {
			return 0, false, err
		}
	}
	if len(page.Nodes) == 0 {
		r.metrics.deliveryLag.Set(0)
		return 0, false, nil
	}
	r.metrics.deliveryLag.Set(max(0, now.Sub(page.Nodes[0].At).Seconds()))

	delivering, stop := context.WithTimeout(ctx, DeliveryTimeout)
	defer stop()
	if err := r.deliver(delivering, page.Nodes); err != nil {
		return len(page.Nodes), false, err
	}
	return len(page.Nodes), page.PageInfo.HasNextPage, r.db.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *database.Session) error {
		return tx.FeedReader.Update().Where(feedreader.ID(r.name), feedreader.Holder(r.holder)).SetPosition(*page.PageInfo.EndCursor).Exec(ctx)
	})
}

// turn finds whose turn it is. It writes only to start or extend this replica's,
// so that a quiet feed does not commit on every look.
func (r *feedReader) turn(ctx context.Context) (cursor string, now time.Time, mine bool, err error) {
	var row *ent.FeedReader
	err = r.db.Read(ctx, func(ctx context.Context, db *database.Session) error {
		if row, err = db.FeedReader.Get(ctx, r.name); err != nil {
			return ent.MaskNotFound(err)
		}
		now, err = db.Now(ctx)
		return err
	})
	switch {
	case err != nil:
		return "", now, false, err
	case row != nil && row.Holder != r.holder && row.HeldUntil.After(now):
		return "", now, false, nil
	case row != nil && row.Holder == r.holder && row.HeldUntil.Sub(now) >= turnToDeliver:
		return row.Position, now, true, nil
	}
	return r.takeTurn(ctx)
}

// takeTurn starts or extends this replica's turn, unless another's is running.
func (r *feedReader) takeTurn(ctx context.Context) (cursor string, now time.Time, mine bool, err error) {
	err = r.db.Write(ctx, func(ctx context.Context, tx *database.Session) error {
		if now, err = tx.Now(ctx); err != nil {
			return err
		}
		first := tx.FeedReader.Create().SetID(r.name).SetPosition("").SetHolder("").SetHeldUntil(now)
		if err := tx.FeedReader.CreateBulk(first).OnConflictColumns(feedreader.FieldID).DoNothing().Exec(ctx); err != nil {
			return err
		}
		taken, err := tx.FeedReader.Update().
			Where(feedreader.ID(r.name), feedreader.Or(feedreader.Holder(r.holder), feedreader.HeldUntilLTE(now))).
			SetHolder(r.holder).SetHeldUntil(now.Add(readerTurn)).Save(ctx)
		if mine = taken == 1; !mine {
			return err
		}
		cursor, err = tx.FeedReader.Query().Where(feedreader.ID(r.name)).Select(feedreader.FieldPosition).String(ctx)
		return err
	})
	return cursor, now, mine, err
}

// endTurn lets another replica carry on at once. If it fails, the turn runs out.
func (r *feedReader) endTurn(ctx context.Context) {
	_ = r.db.Write(ctx, func(ctx context.Context, tx *database.Session) error {
		return tx.FeedReader.Update().Where(feedreader.ID(r.name), feedreader.Holder(r.holder)).SetHeldUntil(time.Unix(0, 0)).Exec(ctx)
	})
}
