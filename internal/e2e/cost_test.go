package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestPollingCrowdCostsStatementsByTheSecondNotByTheRequest(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		database := w.launchRecorded()
		query := fmt.Sprintf(`{ now voucher(id: %q) { stock } missing: voucher(id: "none") { stock } vouchers { nodes { stock } } }`, w.newVoucher(5))
		start := time.Now()
		statements := database.during(func() {
			spread(w, 200, 20, func(int) bool {
				equal(w, "error", w.anonymous().send(query, nil).code(), "")
				return true
			})
		})
		// Five statements answer the query, and are good for half a second.
		if allowed := 5*int(1+time.Since(start)/(500*time.Millisecond)) + 2; len(statements) == 0 || len(statements) > allowed {
			w.Errorf("%d statements in %s, want 1 to %d", len(statements), time.Since(start), allowed)
		}
	})
}

func TestNoListMakesAStatementForEachRow(t *testing.T) {
	const rows, most = 40, 20
	const everything = `{ voucher { stock } payments { order { id } } events { payment { status } order { voucher { id } payments { status } } } }`
	private(t, onePostgres, func(w *world) {
		database := w.launchRecorded()
		buyer := w.newBuyer()
		spread(w, rows, 4, func(int) payload {
			return w.ok(w.payments.pay(buyer.buy(w.newVoucher(1), "").Order.ID, w.name("payment"), price))
		})
		w.feed()
		for query, c := range map[string]client{
			`{ vouchers(first: 40) { nodes { stock heldStock status } } }`:      w.admin,
			`{ myOrders(first: 40) { nodes ` + everything + ` } }`:              buyer,
			`{ orders(first: 40) { nodes ` + everything + ` } }`:                w.support,
			`{ payments(first: 40) { nodes { order ` + everything + ` } } }`:    w.payments,
			`{ orderEvents(first: 40) { nodes { order ` + everything + ` } } }`: w.payments,
		} {
			statements := database.during(func() { equal(w, "rows", len(ask[page[struct{}]](c, query, nil).Nodes), rows) })
			if len(statements) == 0 || len(statements) > most {
				w.Errorf("%s made %d statements:\n%s", query, len(statements), strings.Join(statements, "\n"))
			}
		}
	})
}

func TestFrontPageOfAnyLengthMatchesTheUncachedOne(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		for range 3 {
			w.newVoucher(1)
		}
		for first := range 5 {
			query := fmt.Sprintf(`{ vouchers(first: %d) { nodes { id } pageInfo { hasNextPage endCursor } } }`, first)
			equal(w, query, w.anonymous().send(query, nil).body, w.admin.send(query, nil).body)
		}
	})
}
