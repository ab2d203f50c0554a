package drill_test

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

func TestUnrulyCrowdPassesAndLeavesNothingForRealUsers(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := crowd(server.URL+"/", " "+strings.ToUpper(server.URL)+"/graphql")
	c.Buyers, c.DoubleTaps, c.LostReplies = 200, 100, 100
	answered := 0
	c.Progress = func(done, _ int) { answered = done }
	const twoPages = 120
	report, err := drill.Run(t.Context(), c, twoPages)
	must(t, err)
	if results(report.Verdicts) != "pass pass pass pass pass" || report.Orders != twoPages || answered != c.Buyers {
		t.Errorf("%d orders, %d buyers answered, verdicts %+v", report.Orders, answered, report.Verdicts)
	}
	if calls := len(report.History.Calls); calls < 3*c.Buyers {
		t.Errorf("%d calls, want two taps and a retry from each of %d buyers", calls, c.Buyers)
	}

	voucher := onlyVoucher(t, server)
	if voucher.Status != service.VoucherEnded {
		t.Errorf("the voucher is %s", voucher.Status)
	}
	seen, err := server.Service.Voucher(t.Context(), access.Caller{ID: "customer"}, voucher.ID)
	must(t, err)
	feed, err := server.Service.OrderEvents(t.Context(), admin, service.PageRequest{First: 1})
	must(t, err)
	if seen != nil || len(feed.Nodes) > 0 {
		t.Errorf("a customer sees %v, and the feed has %v", seen, feed.Nodes)
	}
}

func TestStoppedDrillStillEndsItsSale(t *testing.T) {
	t.Parallel()
	server := serve(t)
	ctx, stop := context.WithCancel(t.Context())
	c := crowd(server.URL)
	c.Ramp, c.Watch = time.Minute, func(drill.Call) { stop() }
	if _, err := drill.Run(ctx, c, units); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
	if status := onlyVoucher(t, server).Status; status != service.VoucherEnded {
		t.Errorf("the voucher is %s", status)
	}
}

func TestCrowdsBuyAnExistingVoucherAsDifferentUsers(t *testing.T) {
	t.Parallel()
	server := serve(t)
	_, err := server.Service.CreateVoucher(t.Context(), admin, service.NewVoucher{ID: new("real"), Title: "Real", TotalStock: 200, PerUserLimit: 3})
	must(t, err)
	c := crowd(server.URL)
	c.DoubleTaps = 100
	for range 2 {
		_, err := c.Rush(t.Context(), "real")
		must(t, err)
	}
	if left := onlyVoucher(t, server).Stock; left != 200-2*c.Buyers {
		t.Errorf("%d units are left after two crowds of %d", left, c.Buyers)
	}
}

func TestBuyersWaitAsLongAsTheyAreTold(t *testing.T) {
	t.Parallel()
	const wait = 1600 * time.Millisecond // longer than they would by themselves
	later := swap(service.SoldOut, answer{Outcome: service.RateLimited, RetryAfterMs: int(wait.Milliseconds())})
	report, err := drill.Run(t.Context(), crowd(liar(t, serve(t), later)), units)
	must(t, err)
	told := map[int]time.Time{}
	for _, call := range report.History.Calls {
		if at, ok := told[call.Buyer]; ok && call.Sent.Sub(at) < wait {
			t.Errorf("buyer %d came back after %s", call.Buyer, call.Sent.Sub(at))
		}
		if call.Outcome == service.RateLimited {
			told[call.Buyer] = call.Ended
		}
	}
	if !report.Passed || len(told) != 1 || report.BuyerWait.Max < drill.Millis(wait.Milliseconds()) {
		t.Errorf("%d told to wait, longest wait %s, verdicts %+v", len(told), report.BuyerWait.Max, report.Verdicts)
	}
}

func TestLatencyIncludesQueueingForTheBoundedConnections(t *testing.T) {
	t.Parallel()
	server := serve(t)
	var connections sync.Map
	var opened atomic.Int32
	c := crowd(proxy(t, func(w http.ResponseWriter, r *http.Request) {
		if isPurchase(r) {
			if _, known := connections.LoadOrStore(r.RemoteAddr, true); !known {
				opened.Add(1)
			}
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = w.Write(forward(server, r))
	}))
	c.Connections = 2
	report, err := drill.Run(t.Context(), c, units)
	must(t, err)
	// The middle one of 60 buyers is the fifteenth on one of two connections.
	if report.BuyerWait.P50 < 150 {
		t.Errorf("the median wait is %s", report.BuyerWait.P50)
	}
	if n := opened.Load(); n > 4 {
		t.Errorf("%d connections were opened, want two for the rush and two for the repeats", n)
	}
}

func TestMistakesAreErrorsAndNotVerdicts(t *testing.T) {
	t.Parallel()
	server, stranger := serve(t), serve(t)
	redirect := proxy(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, server.URL+"/graphql", http.StatusTemporaryRedirect)
	})
	for _, test := range []struct {
		want    string
		mistake func(*drill.Crowd)
	}{
		{"--url: name at least one", func(c *drill.Crowd) { c.URLs = nil }},
		{"--url: address 1", func(c *drill.Crowd) { c.URLs[0] = strings.TrimPrefix(server.URL, "http://") }},
		{"no password", func(c *drill.Crowd) { c.URLs[0] = strings.Replace(server.URL, "//", "//me:hunter2@", 1) }},
		{"HTTP 307", func(c *drill.Crowd) { c.URLs[0] = redirect }},
		{"share one database", func(c *drill.Crowd) { c.URLs = append(c.URLs, stranger.URL) }},
		{"--jwt-secret must be the server's", func(c *drill.Crowd) { c.Secret = []byte(secret + "hunter2") }},
		{"--buyers", func(c *drill.Crowd) { c.Buyers = drill.MaxBuyers + 1 }},
		{"--connections", func(c *drill.Crowd) { c.Connections = 0 }},
		{"--double-taps", func(c *drill.Crowd) { c.DoubleTaps = math.NaN() }},
		{"--time-limit", func(c *drill.Crowd) { c.TimeLimit = 2 * drill.MaxTimeLimit }},
		{"--ramp", func(c *drill.Crowd) { c.Ramp = c.TimeLimit }},
	} {
		c := crowd(server.URL)
		test.mistake(&c)
		_, err := drill.Run(t.Context(), c, units)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error = %v, want %q and no password", err, test.want)
		}
	}
}
