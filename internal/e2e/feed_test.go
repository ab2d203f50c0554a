package e2e

import (
	"sync/atomic"
	"testing"
)

// A follower reads the feed as the payment service should.
type follower struct {
	client
	cursor *string
	reads  int
	events []event
}

// catchUp reads to the end of the feed, and returns what was new.
func (f *follower) catchUp(pageSize int) (fresh []event) {
	f.w.Helper()
	for more := true; more; f.reads++ {
		p := ask[page[event]](f.via(f.reads), feedQuery, object{"first": pageSize, "after": f.cursor})
		if len(p.Nodes) == 0 {
			equal(f.w, "the cursor of an empty page", p.PageInfo.EndCursor, f.cursor)
		}
		fresh, f.cursor, more = append(fresh, p.Nodes...), p.PageInfo.EndCursor, p.PageInfo.HasNextPage
	}
	f.events = append(f.events, fresh...)
	return fresh
}

// timelines gives the ids of each order's events, as support sees them.
func (w *world) timelines() map[string][]string {
	w.Helper()
	timelines := map[string][]string{}
	const query = `query($after: String) { orders(first: 100, after: $after) { nodes { id events { id } }` + pageFields + `} }`
	for _, o := range list[history](w.support, query, nil) {
		timelines[o.ID] = eventIDs(o.Events)
	}
	return timelines
}

func byOrder(events []event) map[string][]string {
	timelines := map[string][]string{}
	for _, e := range events {
		timelines[e.Order.ID] = append(timelines[e.Order.ID], e.ID)
	}
	return timelines
}

// trade takes n orders of a few vouchers through five events each.
func (w *world) trade(n int) {
	w.Helper()
	vouchers := []string{w.newVoucher(n), w.newVoucher(n), w.newVoucher(n)}
	spread(w, n, 16, func(i int) payload {
		id, reference := w.newBuyer().via(i).buy(vouchers[i%3], "").Order.ID, w.name("payment")
		w.ok(w.payments.via(i+1).pay(id, reference, price))
		w.ok(w.support.via(i).cancel(id))
		return w.ok(w.payments.via(i + 1).refund(reference))
	})
}

func TestFollowersOfABusyFeedSeeEveryEventOnceAndInOrder(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		var over atomic.Bool
		defer over.Store(true)
		follow := func(pageSize int) func() []event {
			return background(w, func() []event {
				f := &follower{client: w.payments}
				eventually(w, "trade is over", func() bool {
					last := over.Load()
					f.catchUp(pageSize)
					return last
				})
				return f.events
			})
		}
		small, large := follow(7), follow(100)
		w.trade(24)
		over.Store(true)

		equal(w, "events", len(small()), 24*5)
		equal(w, "each order's events", byOrder(small()), w.timelines())
		equal(w, "the other follower's events", large(), small())
		equal(w, "a late follower's events", (&follower{client: w.payments}).catchUp(100), small())
	})
}

func TestFeedSkipsNoEventThatCommitsOutOfOrder(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		w.launch()
		slow, quick := w.newVoucher(5), w.newVoucher(5)
		f := &follower{client: w.payments}

		// The first entry takes its id and commits only after the second has been read.
		// It is a copy of a real one, since a replica gives up on so long a wait.
		first := w.newBuyer().win(slow)
		w.exec(`CREATE TABLE set_aside AS SELECT * FROM feed_entries; DELETE FROM feed_entries`)
		commit := w.hold(`INSERT INTO feed_entries (round, voucher_id, voucher_title, purchases, event_ids, at)
			SELECT round, voucher_id, voucher_title, purchases, event_ids, at FROM set_aside`)
		second := w.newBuyer().win(quick)

		equal(w, "events before the commit", eventIDs(f.catchUp(100)), []string{second.ID})
		commit()
		equal(w, "events after the commit", eventIDs(f.catchUp(100)), []string{first.ID})
		equal(w, "events after that", f.catchUp(100), nil)
	})
}

func TestFeedPagesCanEndInsideABatch(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		empty := ask[page[event]](w.payments, feedQuery, nil)
		equal(w, "an empty feed", empty, page[event]{})

		ids := w.sell(w.newVoucher(25), 25)
		none := ask[page[event]](w.payments, feedQuery, object{"first": 0})
		equal(w, "a page of none", []any{len(none.Nodes), none.PageInfo.HasNextPage}, []any{0, true})
		for _, size := range []int{1, 6, 25} {
			equal(w, "events", tally(eventIDs((&follower{client: w.payments}).catchUp(size))), tally(ids))
		}
	})
}

func TestCursorFromAfterTheBackupIsRefusedOnceRestored(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		w.sell(w.newVoucher(1), 1)
		f := &follower{client: w.payments}
		f.catchUp(100)
		w.exec(`DELETE FROM feed_entries`)
		contains(w, w.payments.send(feedQuery, object{"after": f.cursor}).body, "BAD_USER_INPUT", "Start again with no cursor")
	})
}
