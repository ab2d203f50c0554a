package service

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/voucherd/voucherd/ent"
)

// A shelf stands where the poller reads, so that rounds run on synctest's clock.
type shelf struct {
	*watches
	logged bytes.Buffer

	state   sync.Mutex
	stock   int
	reads   int
	failure error
}

func withShelf(t *testing.T, test func(*testing.T, *shelf)) {
	synctest.Test(t, func(t *testing.T) {
		s := &shelf{stock: 1000}
		s.watches = newWatches(s.readAll, slog.New(slog.NewTextHandler(&s.logged, nil)))
		// The bubble fails the test if the poller is still there after this.
		t.Cleanup(func() { time.Sleep(2 * watchInterval) })
		test(t, s)
	})
}

func (s *shelf) voucher(id string) *Voucher {
	return &Voucher{Voucher: &ent.Voucher{ID: id, Stock: s.stock}}
}

func (s *shelf) readAll(ids []string) (map[string]*Voucher, error) {
	s.state.Lock()
	defer s.state.Unlock()
	if s.reads++; s.failure != nil {
		return nil, s.failure
	}
	vouchers := map[string]*Voucher{}
	for _, id := range ids {
		vouchers[id] = s.voucher(id)
	}
	return vouchers, nil
}

// after makes a change and lets time pass.
func (s *shelf) after(d time.Duration, change func()) {
	s.state.Lock()
	change()
	s.state.Unlock()
	synctest.Sleep(d)
}

func TestWatchersShareOneReadPerRoundAndItStopsWithThem(t *testing.T) {
	withShelf(t, func(t *testing.T, s *shelf) {
		ctx, leave := context.WithCancel(t.Context())
		for i := range 1000 {
			s.add(ctx, s.voucher(strconv.Itoa(i%50)))
		}
		s.after(time.Second, func() {})
		leave()
		s.after(time.Minute, func() {})
		if s.reads != 4 || len(s.byID) != 0 {
			t.Errorf("%d reads, want 4; %d vouchers are still watched", s.reads, len(s.byID))
		}
		returning := s.add(t.Context(), s.voucher("0"))
		s.after(time.Second, func() { s.stock = 7 })
		if got := <-returning; got.Stock != 7 {
			t.Errorf("a later watcher has the stock %d, want 7", got.Stock)
		}
	})
}

func TestACrowdOfWatchersIsWokenAGroupAtATime(t *testing.T) {
	withShelf(t, func(t *testing.T, s *shelf) {
		var crowd []<-chan *Voucher
		for range 3 * watchGroup {
			crowd = append(crowd, s.add(t.Context(), s.voucher("tea")))
			<-crowd[len(crowd)-1]
		}
		for group, wait := range []time.Duration{watchInterval, watchGroupPause, watchGroupPause} {
			s.after(wait, func() { s.stock = 1 })
			woken := 0
			for _, changes := range crowd {
				woken += len(changes)
			}
			if want := (group + 1) * watchGroup; woken != want {
				t.Errorf("%d watchers have the change, want %d", woken, want)
			}
		}
	})
}

func TestSlowWatcherGetsOnlyTheLatestValueAndNoRepeats(t *testing.T) {
	withShelf(t, func(t *testing.T, s *shelf) {
		slow := s.add(t.Context(), s.voucher("tea"))
		for range 10 {
			s.after(time.Second, func() { s.stock-- })
		}
		if got := <-slow; got.Stock != 990 {
			t.Errorf("stock is %d, want 990", got.Stock)
		}
		if s.after(time.Minute, func() {}); len(slow) != 0 {
			t.Error("a value was sent though nothing changed")
		}
	})
}

func TestWatcherWhoJoinsBetweenRoundsGetsAtMostFourValuesASecond(t *testing.T) {
	withShelf(t, func(t *testing.T, s *shelf) {
		s.add(t.Context(), s.voucher("tea"))
		s.after(watchInterval-10*time.Millisecond, func() { s.stock-- })
		late := s.add(t.Context(), s.voucher("tea"))
		values, last := 0, time.Time{}
		for range 200 {
			if len(late) > 0 {
				<-late
				if gap := time.Since(last); gap < watchInterval {
					t.Errorf("values came %v apart", gap)
				}
				values, last = values+1, time.Now()
			}
			s.after(10*time.Millisecond, func() { s.stock-- })
		}
		if values < 7 {
			t.Errorf("%d values in two seconds of changes", values)
		}
	})
}

func TestWatchIsSilentDuringAnOutageAndLogsItOnce(t *testing.T) {
	withShelf(t, func(t *testing.T, s *shelf) {
		changes := s.add(t.Context(), s.voucher("tea"))
		<-changes
		if s.after(time.Minute, func() { s.stock, s.failure = 5, errors.New("down") }); len(changes) != 0 {
			t.Error("a value was sent during the outage")
		}
		s.after(time.Second, func() { s.failure = nil })
		if got := <-changes; got.Stock != 5 || strings.Count(s.logged.String(), "\n") != 2 {
			t.Errorf("stock is %d, want 5; the log is:\n%s", got.Stock, &s.logged)
		}
	})
}
