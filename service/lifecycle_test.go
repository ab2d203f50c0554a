package service

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/service/access"
)

// ledgerOfOne holds the only order of a voucher with one unit and a minute to pay.
func ledgerOfOne(amount int64) (*ledger, *ent.Order) {
	l := &ledger{
		now:         noon,
		voucher:     &ent.Voucher{TotalStock: 1, Stock: 1, PerUserLimit: 1, PriceAmount: amount, PriceCurrency: "USD", PaymentWindowSeconds: new(60)},
		byReference: map[string]*ent.Payment{},
	}
	o := newOrder(l.voucher, nil, claim{}, &l.moment)
	countStock(l.voucher, o.Status, 1)
	l.orders, l.byBuyer = map[uuid.UUID]*ent.Order{o.ID: o}, map[string][]*ent.Order{o.UserID: {o}}
	return l, o
}

func drawChange(t *rapid.T, l *ledger, o *ent.Order) change {
	reference := rapid.StringMatching(`[a-d]`).Draw(t, "reference")
	rules := []rule{
		pay(reference, Money{100, "USD"}), pay(reference, Money{7, "USD"}), expire, redeem("till", reference),
		cancel(access.Caller{}, nil), cancel(access.Caller{Roles: access.Support}, nil),
	}
	if l.byReference[reference] != nil {
		rules = append(rules, refund)
	}
	if e := redemption(o); e != nil {
		rules = append(rules, undoRedemption(e.ID, nil))
	}
	return change{order: o, actor: new("till"), reference: reference, rule: rules[rapid.IntRange(0, len(rules)-1).Draw(t, "rule")]}
}

func TestAnyRunOfChangesIsLegalAndEachIsSafeToRepeat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, o := ledgerOfOne(rapid.SampledFrom([]int64{0, 100}).Draw(t, "price"))
		for range 15 {
			l.now = l.now.Add(20 * time.Second)
			c := drawChange(t, l, o)
			steps, refusal := c.rule(l.facts(c))
			for _, s := range steps {
				if err := l.take(o, s, c.actor); err != nil || refusal != nil {
					t.Fatalf("took a step with error %v and refusal %v", err, refusal)
				}
			}
			if again, second := c.rule(l.facts(c)); len(again) > 0 || (second == nil) != (refusal == nil) {
				t.Fatalf("the repeat took %v and got %v, and the first got %v", again, second, refusal)
			}

			var audit Audit
			audit.checkHistory(o)
			audit.checkOrder(o)
			if audit.ProblemCount > 0 || live(o.Status) == (l.voucher.Stock == 1) || (o.Status == order.StatusAwaitingPayment) != (l.voucher.HeldStock == 1) {
				t.Fatalf("%s order, stock %d, held %d: %v", o.Status, l.voucher.Stock, l.voucher.HeldStock, audit.Problems)
			}
		}
	})
}

func TestPayByEndsTheWaitButNotTheChanceToPay(t *testing.T) {
	l, o := ledgerOfOne(100)
	for now, due := range map[time.Time]int{o.PayBy.Add(-time.Microsecond): 0, *o.PayBy: 1} {
		l.now = now
		if steps, _ := expire(l.facts(change{order: o})); len(steps) != due {
			t.Errorf("at %s, expiry takes %d steps, want %d", now, len(steps), due)
		}
		if steps, _ := pay("a", price(o))(l.facts(change{order: o})); steps[0].kind != "PAID" {
			t.Errorf("at %s, the price is %s", now, steps[0].kind)
		}
	}
}
