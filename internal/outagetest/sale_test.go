package outagetest

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/voucherd/voucherd/internal/cli"
	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/service"
)

// Half of the units are several times what all the connections can have in flight.
const (
	units       = 160
	buyers      = 240
	connections = 24
)

// A sale is a drill that runs while the test causes trouble.
type sale struct {
	*deployment

	mu    sync.Mutex
	calls []drill.Call

	over   chan struct{}
	report *drill.Report // set with err once over is closed
	err    error
}

func (d *deployment) crowd() drill.Crowd {
	crowd := drill.Crowd{
		Secret: []byte(secret), Buyers: buyers, Connections: connections,
		DoubleTaps: 20, LostReplies: 10, Patience: patience, TimeLimit: 2 * patience,
	}
	for _, r := range d.replicas {
		crowd.URLs = append(crowd.URLs, r.url)
	}
	return crowd
}

// sell starts a sale. The crowd stands still while watch, if not nil, looks at a call.
func (d *deployment) sell(watch func(drill.Call)) *sale {
	s := &sale{deployment: d, over: make(chan struct{})}
	crowd := d.crowd()
	crowd.Watch = func(call drill.Call) {
		if watch != nil {
			watch(call)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls, call)
	}
	go func() {
		defer close(s.over)
		s.report, s.err = drill.Run(d.t.Context(), crowd, units)
	}()
	return s
}

// await fails at once if the sale ends first.
func (s *sale) await(what string, happened func() bool) {
	s.t.Helper()
	await(s.t, what, func() bool {
		select {
		case <-s.over:
			if !happened() {
				s.t.Fatalf("the sale was over before %s (error: %v)", what, s.err)
			}
			return true
		default:
			return happened()
		}
	})
}

// told returns the calls that were sent after a moment and have had the outcome.
func (s *sale) told(outcome service.Outcome, since time.Time) (found []drill.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.calls {
		if call.Outcome == outcome && call.Sent.After(since) {
			found = append(found, call)
		}
	}
	return found
}

// awaitRefusals lets an outage that has just begun last until every connection
// has had a new call answered with UNAVAILABLE. So no caller, new or already
// waiting, depends on its end for an answer. No new call may buy meanwhile.
func (s *sale) awaitRefusals(began time.Time) {
	s.t.Helper()
	s.await("UNAVAILABLE on every connection", func() bool {
		answered := map[int]bool{}
		for _, call := range s.told(service.Unavailable, began) {
			answered[call.Connection] = true
		}
		return len(answered) == connections
	})
	if bought := s.told(service.Purchased, began); len(bought) > 0 {
		s.t.Errorf("%d calls were told PURCHASED during the outage", len(bought))
	}
}

// outcomes returns all that a user was told during the rush of a finished sale.
func (s *sale) outcomes(user string) (told []service.Outcome) {
	for _, call := range s.report.History.Calls {
		if s.report.History.UserID(call.Buyer) == user {
			told = append(told, call.Outcome)
		}
	}
	return told
}

// verify waits for the end of the sale and makes the checks that every sale must pass.
func (s *sale) verify() {
	t := s.t
	t.Helper()
	<-s.over
	must(t, s.err)
	var text strings.Builder
	must(t, s.report.WriteText(&text))
	if slices.ContainsFunc(s.report.Verdicts, func(v drill.Verdict) bool { return v.Result != drill.Pass }) || s.report.Orders != units {
		t.Errorf("want five passes and %d orders:\n%s", units, &text)
	}
	t.Log(s.report.Duration, s.report.Outcomes)

	// The drill had the orders from a replica, so look for ourselves.
	var served []string
	for _, o := range s.report.Books.Orders {
		served = append(served, o.ID+" "+o.UserID)
	}
	slices.Sort(served)
	if stored := s.column("SELECT id || ' ' || user_id FROM orders ORDER BY id"); !slices.Equal(stored, served) {
		t.Errorf("the database has the orders\n%v\nand the replicas list\n%v", stored, served)
	}
	var audit strings.Builder
	if status := cli.Run(t.Context(), []string{"audit", "--database=" + s.database}, &audit, &audit); status != 0 {
		t.Errorf("the audit failed:\n%s", &audit)
	}
}

// finish verifies the sale. Then each replica that is left must be able to sell
// by itself, and must stop cleanly.
func (s *sale) finish() {
	s.t.Helper()
	s.verify()
	for _, r := range s.replicas {
		if !r.gone {
			s.sellOne(r)
			r.signal(syscall.SIGTERM)
			r.awaitCleanExit()
		}
	}
}

func (d *deployment) sellOne(r *replica) {
	d.t.Helper()
	crowd := d.crowd()
	crowd.URLs, crowd.Buyers, crowd.Connections = []string{r.url}, 1, 1
	report, err := drill.Run(d.t.Context(), crowd, 1)
	must(d.t, err)
	if !report.Passed || report.Orders != 1 {
		d.t.Errorf("the replica at %s does not sell: %+v", r.url, report.Verdicts)
	}
}

// expectUnheardWins checks that the batch committed, and that its buyers
// learnt of it only by asking again.
func (s *sale) expectUnheardWins(b *batch) {
	s.t.Helper()
	winners := b.winners()
	if len(winners) == 0 {
		s.t.Error("the batch did not commit")
	}
	for _, user := range winners {
		if told := s.outcomes(user); slices.Contains(told, service.Purchased) || !slices.Contains(told, service.AlreadyPurchased) {
			s.t.Errorf("%s was told %v, want ALREADY_PURCHASED and never PURCHASED", user, told)
		}
	}
}
