package drill

import (
	"encoding/json"
	"io"
	"math"
	"slices"
	"time"

	"github.com/voucherd/voucherd/service"
)

// A Report is the result of a drill. Its times count from the first buyer's arrival.
type Report struct {
	// Passed is false if any promise was broken.
	Passed   bool      `json:"passed"`
	Verdicts []Verdict `json:"verdicts"`

	VoucherID   string    `json:"voucherId"`
	URLs        []string  `json:"urls"`
	StartedAt   time.Time `json:"startedAt"`
	Buyers      int       `json:"buyers"`
	Units       int       `json:"units"`
	Connections int       `json:"connections"`
	Ramp        Millis    `json:"rampMs"`

	Duration Millis `json:"durationMs"`
	Orders   int    `json:"orders"`
	// SoldOutAfter is nil if units were left.
	SoldOutAfter *Millis `json:"soldOutAfterMs"`
	// OrdersPerSecond is measured up to the sell-out, and RefusalsPerSecond from it.
	OrdersPerSecond   float64 `json:"ordersPerSecond"`
	RefusalsPerSecond float64 `json:"refusalsPerSecond"`
	// BuyerWait runs from a buyer's arrival to the final answer, so it includes
	// queueing for a connection and every retry. CallTime is one request's.
	BuyerWait Percentiles `json:"buyerWaitMs"`
	CallTime  Percentiles `json:"callTimeMs"`
	// Outcomes counts the calls of the rush.
	Outcomes map[service.Outcome]int `json:"outcomes"`

	Stock    []StockLevel `json:"stock"`
	Timeline []Interval   `json:"timeline"`

	History *History `json:"-"`
	Books   *Books   `json:"-"`
}

// Millis is a time in milliseconds.
type Millis float64

func millis(d time.Duration) Millis { return Millis(d.Microseconds()) / 1000 }

// Percentiles sum up some times. They are zero if there were none.
type Percentiles struct {
	P50 Millis `json:"p50"`
	P90 Millis `json:"p90"`
	P99 Millis `json:"p99"`
	Max Millis `json:"max"`
}

func percentiles(times []Millis) Percentiles {
	if len(times) == 0 {
		return Percentiles{}
	}
	slices.Sort(times)
	rank := func(percent int) Millis { return times[(len(times)*percent+99)/100-1] }
	return Percentiles{P50: rank(50), P90: rank(90), P99: rank(99), Max: rank(100)}
}

// A StockLevel is the units that no buyer had yet been given at some time.
type StockLevel struct {
	At   Millis `json:"atMs"`
	Left int    `json:"left"`
}

// An Interval is the calls that ended in one slice of the rush.
type Interval struct {
	From      Millis                  `json:"fromMs"`
	To        Millis                  `json:"toMs"`
	Outcomes  map[service.Outcome]int `json:"outcomes"`
	BuyerWait Percentiles             `json:"buyerWaitMs,omitzero"`
}

// resolution is about how many points a series has.
const resolution = 100

func newReport(c Crowd, units int, h *History, books *Books) *Report {
	r := &Report{
		Verdicts: Check(units, h, books), History: h, Books: books, Orders: books.liveOrders(),
		VoucherID: h.VoucherID, URLs: c.URLs, StartedAt: h.Start.UTC().Truncate(time.Second),
		Buyers: c.Buyers, Units: units, Connections: c.Connections, Ramp: millis(c.Ramp),
		Outcomes: map[service.Outcome]int{}, Stock: []StockLevel{{Left: units}},
	}
	r.Passed = !slices.ContainsFunc(r.Verdicts, func(v Verdict) bool { return v.Result == Fail })
	if len(h.Calls) > 0 {
		r.Duration = h.endOf(h.Calls[len(h.Calls)-1])
		r.measureSelling()
		r.measureWaiting()
	}
	return r
}

func (h *History) endOf(call Call) Millis { return millis(call.Ended.Sub(h.Start)) }

func (r *Report) measureSelling() {
	var wins, refusals []Millis
	var lastPurchase Millis
	known := map[string]bool{}
	for _, call := range r.History.Calls {
		if call.Outcome == service.Purchased {
			lastPurchase = r.History.endOf(call)
		}
		if call.Won() && !known[call.OrderID] {
			known[call.OrderID] = true
			wins = append(wins, r.History.endOf(call))
		} else if call.Outcome == service.SoldOut {
			refusals = append(refusals, r.History.endOf(call))
		}
	}
	if len(wins) == 0 {
		return
	}
	for i, at := range wins {
		if i%(len(wins)/resolution+1) == 0 || i == len(wins)-1 {
			r.Stock = append(r.Stock, StockLevel{At: at, Left: r.Units - i - 1})
		}
	}
	lastSale := wins[len(wins)-1]
	if r.Books.Stock == 0 {
		r.SoldOutAfter = &lastSale
		if len(refusals) > 0 {
			// A winner whose reply was lost may hear long after the first loser.
			lastSale = min(lastSale, max(lastPurchase, refusals[0]))
			r.RefusalsPerSecond = perSecond(len(refusals), refusals[len(refusals)-1]-lastSale)
		}
	}
	r.OrdersPerSecond = perSecond(r.Orders, lastSale)
}

func perSecond(n int, during Millis) float64 {
	if during <= 0 {
		return 0
	}
	return math.Round(float64(n)/float64(during)*1e4) / 10
}

func (r *Report) measureWaiting() {
	h := r.History
	width := Millis(roundUp(max(1, float64(r.Duration)/resolution)))
	r.Timeline = make([]Interval, int(r.Duration/width)+1)
	for i := range r.Timeline {
		r.Timeline[i] = Interval{From: Millis(i) * width, To: Millis(i+1) * width, Outcomes: map[service.Outcome]int{}}
	}
	var callTimes []Millis
	waits := make([][]Millis, len(r.Timeline))
	answered := make([]bool, h.Buyers)
	for _, call := range h.Calls {
		slot := int(h.endOf(call) / width)
		r.Outcomes[call.Outcome]++
		r.Timeline[slot].Outcomes[call.Outcome]++
		if call.Outcome != HungUp && call.Outcome != ConnectionFailed {
			callTimes = append(callTimes, millis(call.Ended.Sub(call.Sent)))
		}
		if call.final() && !answered[call.Buyer] {
			answered[call.Buyer] = true
			waits[slot] = append(waits[slot], millis(call.Ended.Sub(h.Start)-h.arrival(call.Buyer)))
		}
	}
	for i := range waits {
		r.Timeline[i].BuyerWait = percentiles(waits[i])
	}
	r.BuyerWait, r.CallTime = percentiles(slices.Concat(waits...)), percentiles(callTimes)
}

// roundUp returns the least of 1, 2, 5, 10, 20 and so on that is at least x.
func roundUp(x float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, digit := range []float64{1, 2, 5} {
			if digit*power >= x {
				return digit * power
			}
		}
	}
}

// WriteJSON writes the report for programs.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
