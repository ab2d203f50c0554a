package drill

import (
	"fmt"

	"github.com/voucherd/voucherd/service"
)

// Result is how a promise fared.
type Result string

// The results. A promise is Untested if nothing happened that could break it.
const (
	Pass     Result = "pass"
	Fail     Result = "fail"
	Untested Result = "untested"
)

// maxExamples is how many violations a verdict describes. It counts them all.
const maxExamples = 5

// A Verdict is the judgement on one promise.
type Verdict struct {
	Promise string `json:"promise"`
	Result  Result `json:"result"`
	// Evidence is what was compared.
	Evidence string `json:"evidence"`
	// Unseen is the part of the promise that no client can observe.
	Unseen     string   `json:"unseen,omitzero"`
	Violations int      `json:"violations"`
	Examples   []string `json:"examples,omitzero"`
}

func (v *Verdict) violate(format string, args ...any) {
	if v.Violations++; v.Violations <= maxExamples {
		v.Examples = append(v.Examples, fmt.Sprintf(format, args...))
	}
}

func (v *Verdict) conclude(tested bool, format string, args ...any) Verdict {
	v.Evidence = fmt.Sprintf(format, args...)
	switch {
	case v.Violations > 0:
		v.Result = Fail
	case tested:
		v.Result = Pass
	default:
		v.Result = Untested
	}
	return *v
}

// Check judges a finished sale of the given number of units, one to a buyer, in
// which only the crowd took part and no unit came back. It returns a verdict
// for each of voucherd's five promises.
func Check(units int, h *History, books *Books) []Verdict {
	s := sale{History: h, Books: books, units: units, buyers: make([]buyer, h.Buyers), held: map[string][]Order{}}
	for _, o := range books.Orders {
		s.held[o.UserID] = append(s.held[o.UserID], o)
	}
	for _, calls := range [][]Call{h.Calls, h.Repeats} {
		for i := range calls {
			s.buyers[calls[i].Buyer].note(&calls[i])
		}
	}
	return []Verdict{s.neverOversold(), s.winsAreRows(), s.retriesAreSafe(), s.losersLeaveNothing(), s.everyoneIsAnswered()}
}

type sale struct {
	*History
	*Books
	units  int
	buyers []buyer
	// held is the orders by user id.
	held map[string][]Order
}

// A buyer is all that one person was told.
type buyer struct {
	calls    []*Call
	win      *Call
	refusal  *Call
	answered bool
}

func (b *buyer) note(call *Call) {
	b.calls = append(b.calls, call)
	b.answered = b.answered || call.final()
	if call.Won() && b.win == nil {
		b.win = call
	}
	if call.refused() && b.refusal == nil {
		b.refusal = call
	}
}

func (b *Books) liveOrders() (n int) {
	for _, o := range b.Orders {
		if o.live() {
			n++
		}
	}
	return n
}

func (s sale) neverOversold() Verdict {
	v := Verdict{Promise: "Never oversold"}
	live, winners := s.liveOrders(), 0
	if s.TotalStock != s.units || s.Stock < 0 || s.Stock+live != s.units {
		v.violate("%d units were offered, but the server has %d orders and %d units left of %d", s.units, live, s.Stock, s.TotalStock)
	}
	for number, b := range s.buyers {
		if held := len(s.held[s.UserID(number)]); held > 1 {
			v.violate("buyer %d has %d orders, and the limit is 1", number, held)
		}
		if b.win != nil {
			winners++
		}
	}
	if winners > s.units {
		v.violate("%d buyers were told that they had won one of %d units", winners, s.units)
	}
	return v.conclude(live > 0, "%s orders and %s units left, of %s offered", count(live), count(s.Stock), count(s.units))
}

func (s sale) winsAreRows() Verdict {
	v := Verdict{Promise: "A win is a committed row", Unseen: "That a row survives a crash shows only if one happens during the drill."}
	winners := 0
	for number, b := range s.buyers {
		if b.win == nil {
			continue
		}
		winners++
		for _, call := range b.calls {
			if call.Won() && !s.holds(number, call.OrderID) {
				v.violate("buyer %d was told %s with order %.40q, and has no such live order", number, call.Outcome, call.OrderID)
				break
			}
		}
	}
	return v.conclude(winners > 0, "%s winners' orders looked up after the sale", count(winners))
}

func (s sale) holds(buyer int, orderID string) bool {
	for _, o := range s.held[s.UserID(buyer)] {
		if o.ID == orderID && o.live() {
			return true
		}
	}
	return false
}

func (s sale) retriesAreSafe() Verdict {
	v := Verdict{Promise: "A retry is always safe"}
	repeats := 0
	for number, b := range s.buyers {
		if b.win == nil {
			continue
		}
		if b.refusal != nil {
			v.violate("buyer %d was told both %s and %s", number, b.win.Outcome, b.refusal.Outcome)
		}
		purchases := 0
		for _, call := range b.calls {
			if call != b.win && (call.Won() || call.refused()) {
				repeats++
			}
			if call.Won() && call.OrderID != b.win.OrderID {
				v.violate("buyer %d was given order %.40q, and then %.40q", number, b.win.OrderID, call.OrderID)
			}
			if call.Outcome == service.Purchased {
				purchases++
			}
		}
		if purchases > 1 {
			v.violate("buyer %d was told PURCHASED %d times", number, purchases)
		}
	}
	return v.conclude(repeats > 0, "%s repeated calls by winners, during the rush and after it", count(repeats))
}

func (s sale) losersLeaveNothing() Verdict {
	v := Verdict{Promise: "Losing is cheap", Unseen: "Locks and writes are hidden from a client: only that refusals were true and left no order is checked."}
	losers := 0
	for number, b := range s.buyers {
		if b.refusal == nil || b.win != nil {
			continue
		}
		losers++
		switch {
		case len(s.held[s.UserID(number)]) > 0:
			v.violate("buyer %d was told %s, but has an order", number, b.refusal.Outcome)
		case b.refusal.Outcome != service.SoldOut:
			v.violate("buyer %d was told %s while the sale was open", number, b.refusal.Outcome)
		case s.Stock > 0:
			v.violate("buyer %d was told SOLD_OUT, but %d units are left", number, s.Stock)
		}
	}
	return v.conclude(losers > 0, "%s refused buyers looked up after the sale", count(losers))
}

func (s sale) everyoneIsAnswered() Verdict {
	v := Verdict{Promise: "Every caller gets a timely answer"}
	answered, deferred, failed := 0, 0, 0
	for number, b := range s.buyers {
		for _, call := range b.calls {
			switch {
			case call.Outcome == TimedOut, call.Outcome == Invalid:
				v.violate("buyer %d got no answer to a call: %s", number, call.Failure)
			case call.Outcome == ConnectionFailed:
				failed++
			case call.deferred() && call.RetryAfter <= 0:
				v.violate("buyer %d was told %s, and not when to retry", number, call.Outcome)
			case call.deferred():
				deferred++
			}
		}
		if !b.answered {
			v.violate("buyer %d had no final answer after %d calls", number, len(b.calls))
			continue
		}
		answered++
		if last := b.calls[len(b.calls)-1]; b.win != nil && !last.final() {
			v.violate("buyer %d won, asked again and got no further than %s", number, last.Outcome)
		}
	}
	return v.conclude(true, "%s of %s buyers answered; %s calls told to retry, %s failed connections",
		count(answered), count(s.Buyers), count(deferred), count(failed))
}
