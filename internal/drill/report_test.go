package drill

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/service"
)

// honestSale answers each of the buyers in turn, one every 100 ms. A buyer may come more than once.
func honestSale(units, buyers int, turns []int) (*History, *Books) {
	h := &History{UserPrefix: "u", Buyers: buyers, Start: time.Unix(0, 0)}
	books := &Books{TotalStock: units, Stock: units}
	for i, buyer := range turns {
		sent := h.Start.Add(time.Duration(i) * 100 * time.Millisecond)
		call := Call{Buyer: buyer, Sent: sent, Ended: sent.Add(100 * time.Millisecond), Outcome: service.SoldOut}
		order := Order{ID: "o" + strconv.Itoa(buyer), UserID: h.UserID(buyer), Status: "AWAITING_PAYMENT"}
		if slices.Contains(books.Orders, order) {
			call.Outcome, call.OrderID = service.AlreadyPurchased, order.ID
		} else if books.Stock > 0 {
			call.Outcome, call.OrderID = service.Purchased, order.ID
			books.Stock, books.Orders = books.Stock-1, append(books.Orders, order)
		}
		h.Calls = append(h.Calls, call)
	}
	return h, books
}

func TestHonestSalesPassAndAnyOneFalseAnswerFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		units, buyers := rapid.IntRange(1, 8).Draw(t, "units"), rapid.IntRange(1, 12).Draw(t, "buyers")
		turns := rapid.SliceOf(rapid.IntRange(0, buyers-1)).Draw(t, "repeats")
		for buyer := range buyers {
			turns = append(turns, buyer)
		}
		h, books := honestSale(units, buyers, turns)
		if r := newReport(Crowd{}, units, h, books); !r.Passed {
			t.Fatalf("an honest sale failed: %+v", r.Verdicts)
		}

		call := &h.Calls[rapid.IntRange(0, len(turns)-1).Draw(t, "lie")]
		if call.Won() {
			call.Outcome, call.OrderID = service.SoldOut, ""
		} else {
			call.Outcome, call.OrderID = service.Purchased, books.Orders[0].ID
		}
		if newReport(Crowd{}, units, h, books).Passed {
			t.Fatalf("%+v went unnoticed", call)
		}
	})
}

func TestSecondOrderForOneBuyerIsOversellingEvenIfTheStockAddsUp(t *testing.T) {
	h, books := honestSale(2, 1, []int{0})
	books.Stock, books.Orders = 0, append(books.Orders, Order{ID: "second", UserID: h.UserID(0)})
	if v := Check(2, h, books)[0]; v.Result != Fail {
		t.Errorf("verdict: %+v", v)
	}
}

func TestFiguresOfAKnownSale(t *testing.T) {
	h, books := honestSale(4, 10, []int{0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9})
	h.Ramp = 500 * time.Millisecond // buyer n arrives at 50n ms, and from 1 on is answered at 200 + 100n
	r := newReport(Crowd{}, 4, h, books)
	if *r.SoldOutAfter != 500 || r.OrdersPerSecond != 8 || r.RefusalsPerSecond != 10 || r.Duration != 1100 {
		t.Errorf("sold out after %s of %s; %g orders and %g refusals a second", r.SoldOutAfter, r.Duration, r.OrdersPerSecond, r.RefusalsPerSecond)
	}
	if want := (Percentiles{P50: 400, P90: 600, P99: 650, Max: 650}); r.BuyerWait != want || r.CallTime.Max != 100 {
		t.Errorf("waits = %v, want %v; calls = %v", r.BuyerWait, want, r.CallTime)
	}
	if want := []StockLevel{{0, 4}, {100, 3}, {300, 2}, {400, 1}, {500, 0}}; !slices.Equal(r.Stock, want) {
		t.Errorf("stock = %v, want %v", r.Stock, want)
	}
}
