package service

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/voucherd/voucherd/service/access"
)

const (
	// watchInterval is the least time between two values for one watcher.
	watchInterval = 250 * time.Millisecond
	// Watchers are woken a group at a time. Thousands at once would all stand
	// ahead of the purchases in the scheduler's queue.
	watchGroup      = 100
	watchGroupPause = 3 * time.Millisecond
)

// WatchVoucher sends the voucher now and after each change, until ctx ends. The
// channel holds only the latest value and is never closed. It is silent while
// the database is down.
func (s *Service) WatchVoucher(ctx context.Context, caller access.Caller, id string) (<-chan *Voucher, error) {
	current, err := s.Voucher(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	if current == nil {
		return nil, refuse(CodeNotFound, "id", "There is no voucher with the id %q.", id)
	}
	return s.watches.add(ctx, current), nil
}

// readWatched reads vouchers afresh, and leaves out none that exists.
func (s *Service) readWatched(ids []string) (map[string]*Voucher, error) {
	ctx := context.Background()
	vouchers := make(map[string]*Voucher, len(ids))
	for some := range slices.Chunk(ids, batchSize) {
		rows, err := s.catalogue.readVouchers(ctx, some)
		if err != nil {
			return nil, err
		}
		now, err := s.Now(ctx)
		if err != nil {
			return nil, err
		}
		for id, row := range rows {
			vouchers[id] = voucherAt(row, now)
		}
	}
	return vouchers, nil
}

// watches polls all watched vouchers together, for as long as there are any.
// Polling sees every replica's changes and the clock's, adds nothing to a
// purchase's transaction, and unlike LISTEN works through PgBouncer and on SQLite.
type watches struct {
	read func(ids []string) (map[string]*Voucher, error)
	log  *slog.Logger

	mu      sync.Mutex
	polling bool
	byID    map[string]*watch
}

// A watch is one voucher and those who are watching it.
type watch struct {
	latest   *Voucher
	watchers map[*watcher]struct{}
}

type watcher struct {
	mailbox chan *Voucher
	sent    *Voucher
	joined  time.Time
}

func newWatches(read func(ids []string) (map[string]*Voucher, error), log *slog.Logger) *watches {
	return &watches{read: read, log: log, byID: map[string]*watch{}}
}

// add starts from the value that others were last sent, if there is one, since
// a poll in flight may be older than current and time must not run backwards.
func (ws *watches) add(ctx context.Context, current *Voucher) <-chan *Voucher {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byID[current.ID]
	if w == nil {
		w = &watch{latest: current, watchers: map[*watcher]struct{}{}}
		ws.byID[current.ID] = w
	}
	newcomer := &watcher{mailbox: make(chan *Voucher, 1), sent: w.latest, joined: time.Now()}
	newcomer.mailbox <- w.latest
	w.watchers[newcomer] = struct{}{}
	context.AfterFunc(ctx, func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if delete(w.watchers, newcomer); len(w.watchers) == 0 {
			delete(ws.byID, current.ID)
		}
	})
	if !ws.polling {
		ws.polling = true
		go ws.poll()
	}
	return newcomer.mailbox
}

func (ws *watches) poll() {
	failing := false
	for {
		time.Sleep(watchInterval)
		watched := ws.nextRound()
		if len(watched) == 0 {
			return
		}
		vouchers, err := ws.read(slices.Collect(maps.Keys(watched)))
		switch {
		case err != nil && !failing:
			ws.log.Warn("live stock has stopped", "error", err)
		case err == nil && failing:
			ws.log.Info("live stock has resumed")
		}
		failing = err != nil
		for i, d := range ws.update(watched, vouchers) {
			if i > 0 && i%watchGroup == 0 {
				time.Sleep(watchGroupPause)
			}
			d.deliver()
		}
	}
}

// nextRound returns what to read. If that is nothing, the poller must stop.
func (ws *watches) nextRound() map[string]*watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.polling = len(ws.byID) > 0
	return maps.Clone(ws.byID)
}

// update notes what was read, and returns what watchers are due.
func (ws *watches) update(watched map[string]*watch, vouchers map[string]*Voucher) (due []delivery) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	now := time.Now()
	for id, v := range vouchers {
		w := watched[id]
		if differs(w.latest, v) {
			w.latest = v
		}
		for watcher := range w.watchers {
			if watcher.sent != w.latest && now.Sub(watcher.joined) >= watchInterval {
				watcher.sent = w.latest
				due = append(due, delivery{watcher.mailbox, w.latest})
			}
		}
	}
	return due
}

// differs relies on every other field changing only with the version.
func differs(a, b *Voucher) bool {
	return a.Version != b.Version || a.Stock != b.Stock || a.HeldStock != b.HeldStock || a.Status != b.Status
}

type delivery struct {
	mailbox chan *Voucher
	value   *Voucher
}

// deliver never blocks: it takes back a value that has not been collected.
func (d delivery) deliver() {
	select {
	case <-d.mailbox:
	default:
	}
	d.mailbox <- d.value
}
