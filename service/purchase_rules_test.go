package service

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/service/access"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestFirstPurchaseRuleThatFitsDecides(t *testing.T) {
	m := &moment{now: noon}
	made := func(status order.Status, requestID string) *ent.Order {
		return &ent.Order{ID: m.newID(), Status: status, RequestID: &requestID}
	}
	older, newer, cancelled := made(order.StatusPaid, "1"), made(order.StatusRedeemed, "2"), made(order.StatusCancelled, "3")
	all, soon := []*ent.Order{newer, older, cancelled}, noon.Add(time.Microsecond)
	for name, c := range map[string]struct {
		voucher   ent.Voucher
		own       []*ent.Order
		requestID *string
		want      Outcome
		wantOrder *ent.Order
	}{
		"first instant":         {ent.Voucher{Stock: 1, StartsAt: noon, EndsAt: &soon}, nil, nil, Purchased, nil},
		"before the start":      {ent.Voucher{StartsAt: soon, Paused: true}, nil, nil, NotStarted, nil},
		"instant of the end":    {ent.Voucher{EndsAt: &noon, Paused: true}, nil, nil, Ended, nil},
		"paused":                {ent.Voucher{Paused: true}, nil, nil, Paused, nil},
		"no stock":              {ent.Voucher{}, nil, nil, SoldOut, nil},
		"rehearsal":             {ent.Voucher{Stock: 1, Rehearsal: true}, nil, nil, NotFound, nil},
		"known id":              {ent.Voucher{}, all, new("3"), AlreadyPurchased, cancelled},
		"no id":                 {ent.Voucher{Stock: 1, PerUserLimit: 5}, all, nil, AlreadyPurchased, newer},
		"new id, limit of one":  {ent.Voucher{Stock: 1}, all, new("4"), AlreadyPurchased, newer},
		"new id, at the limit":  {ent.Voucher{PerUserLimit: 2}, all, new("4"), LimitReached, nil},
		"new id, under a limit": {ent.Voucher{Stock: 1, PerUserLimit: 3}, all, new("4"), Purchased, nil},
		"no id, none live":      {ent.Voucher{Stock: 1}, all[2:], nil, Purchased, nil},
	} {
		c.voucher.PerUserLimit = max(c.voucher.PerUserLimit, 1)
		if got, o := decide(&c.voucher, c.own, claim{requestID: c.requestID}, noon); got != c.want || o != c.wantOrder {
			t.Errorf("%s: got %s and %v, want %s and %v", name, got, o, c.want, c.wantOrder)
		}
	}
}

func TestAnyRunOfClaimsKeepsToStockLimitAndSlots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := &ent.Voucher{Stock: rapid.IntRange(0, 6).Draw(t, "stock"), PerUserLimit: rapid.IntRange(1, 3).Draw(t, "limit")}
		m, orders := &moment{now: noon}, map[string][]*ent.Order{}
		for range 30 {
			c := claim{
				buyer:     access.Caller{ID: rapid.SampledFrom([]string{"ann", "bo"}).Draw(t, "buyer")},
				requestID: rapid.Ptr(rapid.StringMatching(`[a-h]`), true).Draw(t, "requestID"),
			}
			own := orders[c.buyer.ID]
			outcome, o := decide(v, own, c, noon)
			if o != nil && live(o.Status) && rapid.Bool().Draw(t, "cancel") {
				o.Status, o.Slot, v.Stock = order.StatusCancelled, nil, v.Stock+1
			}
			if outcome != Purchased {
				continue
			}
			o = newOrder(v, own, c, m)
			for _, other := range own {
				if other.Slot != nil && *other.Slot == *o.Slot {
					t.Fatalf("slot %d is taken twice", *o.Slot)
				}
			}
			orders[c.buyer.ID] = append(own, o)
			if v.Stock--; v.Stock < 0 || *o.Slot >= v.PerUserLimit {
				t.Fatalf("stock %d, slot %d, limit %d", v.Stock, *o.Slot, v.PerUserLimit)
			}
			if again, same := decide(v, orders[c.buyer.ID], c, noon); again != AlreadyPurchased || same != o {
				t.Fatalf("a repeat got %s and %v", again, same)
			}
		}
	})
}

func TestEarlyBuyerNeverSleepsThroughTheStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		until := time.Duration(rapid.Int64Range(1, int64(2*time.Minute)).Draw(t, "until the start"))
		p := notStarted(until)
		if ms := *p.RetryAfterMs(); ms < 1 || ms > 60_000 || p.RetryAfter > until+250*time.Millisecond {
			t.Fatalf("told to wait %d ms", ms)
		}
	})
}
