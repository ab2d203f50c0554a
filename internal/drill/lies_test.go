package drill_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/service"
)

// once changes the first purchase that has the given outcome.
func once(outcome service.Outcome, change func(*reply, *answer)) func(*reply) {
	told := false
	return func(r *reply) {
		if a := r.Data.PurchaseVoucher; a != nil && a.Outcome == outcome && !told {
			told = true
			change(r, a)
		}
	}
}

func swap(truth service.Outcome, lie answer) func(*reply) {
	return once(truth, func(_ *reply, a *answer) { *a = lie })
}

func inOrders(change func([]drill.Order) []drill.Order) func(*reply) {
	return func(r *reply) {
		if r.Data.Orders != nil {
			r.Data.Orders.Nodes = change(r.Data.Orders.Nodes)
		}
	}
}

func TestEachLieBreaksItsPromise(t *testing.T) {
	t.Parallel()
	invented := &drill.Order{ID: "<b>invented\x1b[2J"}
	for _, test := range []struct {
		name string
		lie  func(*reply)
		want string
	}{
		{"the truth", func(*reply) {}, "pass pass pass pass pass"},
		{
			"a loser is told of a win",
			swap(service.SoldOut, answer{Outcome: service.Purchased, Order: invented}),
			"fail fail fail pass pass",
		}, {
			"a unit is sold twice",
			inOrders(func(o []drill.Order) []drill.Order {
				return append(o, drill.Order{ID: "extra", UserID: "somebody", Status: "PAID"})
			}),
			"fail pass pass pass pass",
		}, {
			"a won order is gone",
			inOrders(func(o []drill.Order) []drill.Order { return o[1:] }),
			"fail fail pass pass pass",
		}, {
			"two orders change hands",
			inOrders(func(o []drill.Order) []drill.Order {
				o[0].UserID, o[1].UserID = o[1].UserID, o[0].UserID
				return o
			}),
			"pass fail pass pass pass",
		}, {
			"a winner who asks again is refused",
			swap(service.AlreadyPurchased, answer{Outcome: service.SoldOut}),
			"pass pass fail pass pass",
		}, {
			"a winner who asks again gets another order",
			swap(service.AlreadyPurchased, answer{Outcome: service.AlreadyPurchased, Order: invented}),
			"pass fail fail pass pass",
		}, {
			"a repeat claims to have bought",
			once(service.AlreadyPurchased, func(_ *reply, a *answer) { a.Outcome = service.Purchased }),
			"pass pass fail pass pass",
		}, {
			"a winner is told SOLD_OUT",
			swap(service.Purchased, answer{Outcome: service.SoldOut}),
			"pass pass pass fail pass",
		}, {
			"a loser is given a false reason",
			swap(service.SoldOut, answer{Outcome: service.Paused}),
			"pass pass pass fail pass",
		}, {
			"units are left after SOLD_OUT",
			func(r *reply) {
				if r.Data.Voucher != nil {
					r.Data.Voucher.Stock++
				}
			},
			"fail pass pass fail pass",
		}, {
			"an outage does not say when to retry",
			swap(service.SoldOut, answer{Outcome: service.Unavailable}),
			"pass pass pass pass fail",
		}, {
			"an internal error",
			once(service.SoldOut, func(r *reply, _ *answer) { r.Errors = []json.RawMessage{[]byte(`{"message": "<b>\u001b[2J"}`)} }),
			"pass pass pass pass fail",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			report, err := drill.Run(t.Context(), crowd(liar(t, serve(t), test.lie)), units)
			must(t, err)
			var text, page strings.Builder
			must(t, report.WriteText(&text))
			must(t, report.WriteHTML(&page))
			if got := results(report.Verdicts); got != test.want || report.Passed == strings.Contains(test.want, "fail") {
				t.Errorf("got %q and Passed = %t, want %q\n%s", got, report.Passed, test.want, &text)
			}
			if strings.Contains(text.String(), "\x1b") || strings.Contains(page.String(), "<b>") {
				t.Error("the server's words were not escaped")
			}
		})
	}
}

func TestCallsLeftHangingFailTheDrill(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := crowd(proxy(t, func(w http.ResponseWriter, r *http.Request) {
		if isPurchase(r) {
			<-r.Context().Done()
			return
		}
		_, _ = w.Write(forward(server, r))
	}))
	c.TimeLimit = 200 * time.Millisecond
	report, err := drill.Run(t.Context(), c, units)
	must(t, err)
	if got := results(report.Verdicts); got != "untested untested untested untested fail" || report.Verdicts[4].Violations != c.Buyers {
		t.Errorf("verdicts: %+v", report.Verdicts)
	}
	if report.SoldOutAfter != nil {
		t.Errorf("sold out after %s, with nothing sold", report.SoldOutAfter)
	}
	var all strings.Builder
	must(t, report.WriteJSON(&all))
	must(t, report.WriteHTML(&all))
	if strings.Contains(all.String(), "NaN") || strings.Contains(all.String(), "Inf") {
		t.Error("a sale with no answers is not drawn properly")
	}
}

func TestOneSlowCallFailsTheDrillThoughItsRetryIsAnswered(t *testing.T) {
	t.Parallel()
	first := make(chan struct{}, 1)
	first <- struct{}{}
	c := crowd(proxy(t, func(w http.ResponseWriter, r *http.Request) {
		isPurchase(r) // only once the body is read does the server notice a hang-up
		select {
		case <-first:
			<-r.Context().Done()
		default:
			_, _ = w.Write([]byte(`{"data": {"purchaseVoucher": {"outcome": "SOLD_OUT"}}}`))
		}
	}))
	c.Buyers, c.Patience = 1, 500*time.Millisecond
	history, err := c.Rush(t.Context(), "any")
	must(t, err)
	if v := drill.Check(0, history, &drill.Books{})[4]; v.Result != drill.Fail || !strings.Contains(v.Examples[0], "no reply in 500ms") {
		t.Errorf("verdict: %+v", v)
	}
}
