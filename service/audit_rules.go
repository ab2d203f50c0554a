package service

import (
	"encoding/binary"
	"math/big"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
)

// VoucherBooks are one voucher's totals.
type VoucherBooks struct {
	Voucher *ent.Voucher
	Orders  map[order.Status]int
	// Money is by currency.
	Money map[string]*MoneyTotals

	stored, inFeed idSet
}

// MoneyTotals are sums of payments by status, in minor units.
type MoneyTotals struct{ Applied, RefundDue, Refunded big.Int }

// Add adds other's sums to t's.
func (t *MoneyTotals) Add(other *MoneyTotals) {
	t.Applied.Add(&t.Applied, &other.Applied)
	t.RefundDue.Add(&t.RefundDue, &other.RefundDue)
	t.Refunded.Add(&t.Refunded, &other.Refunded)
}

func newVoucherBooks(v *ent.Voucher) *VoucherBooks {
	return &VoucherBooks{Voucher: v, Orders: map[order.Status]int{}, Money: map[string]*MoneyTotals{}}
}

func (b *VoucherBooks) addPayment(p *ent.Payment) {
	totals := b.Money[p.PaidCurrency]
	if totals == nil {
		totals = &MoneyTotals{}
		b.Money[p.PaidCurrency] = totals
	}
	sum := &totals.Applied
	switch p.Status {
	case payment.StatusRefundDue:
		sum = &totals.RefundDue
	case payment.StatusRefunded:
		sum = &totals.Refunded
	case payment.StatusApplied:
	}
	sum.Add(sum, big.NewInt(p.PaidAmount))
}

// An idSet compares two sets of ids without holding either, by adding up their
// random halves.
type idSet struct {
	size int
	sum  uint64
}

func (s *idSet) add(id uuid.UUID) {
	s.size++
	s.sum += binary.BigEndian.Uint64(id[8:])
}

func (a *Audit) checkOrders(orders []*ent.Order, payments []*ent.Payment, events []*ent.Event) {
	byID := indexBy(orders, orderID)
	for _, p := range payments {
		if o := byID[p.OrderID]; o != nil {
			o.Edges.Payments = append(o.Edges.Payments, p)
		} else {
			a.problem("payment %q: its order %s does not exist", p.Reference, p.OrderID)
		}
	}
	for _, e := range events {
		if o := byID[e.OrderID]; o != nil {
			o.Edges.Events = append(o.Edges.Events, e)
		} else {
			a.problem("event %s: its order %s does not exist", e.ID, e.OrderID)
		}
	}
	for _, o := range orders {
		a.checkHistory(o)
		a.checkOrder(o)
		a.total(o)
	}
}

func (a *Audit) total(o *ent.Order) {
	books := a.books[o.VoucherID]
	if books == nil {
		a.problem("order %s: its voucher %q does not exist", o.ID, o.VoucherID)
		return
	}
	books.Orders[o.Status]++
	books.stored.add(o.ID)
	for _, e := range o.Edges.Events {
		books.stored.add(e.ID)
	}
	for _, p := range o.Edges.Payments {
		books.addPayment(p)
	}
}

// checkHistory replays an order's events, which must lead to what is stored.
func (a *Audit) checkHistory(o *ent.Order) {
	status := firstStatus(o.PriceAmount)
	money := map[uuid.UUID]payment.Status{}
	for i, e := range o.Edges.Events {
		var allowed bool
		before := status
		status, allowed = after(orderMoves, status, e.Kind)
		if _, aboutMoney := paymentMoves[e.Kind]; allowed && aboutMoney {
			if allowed = e.PaymentID != nil; allowed {
				money[*e.PaymentID], allowed = after(paymentMoves, money[*e.PaymentID], e.Kind)
			}
		}
		if !allowed || e.Number != i+1 || e.Kind == event.KindPurchased || event.KindValidator(e.Kind) != nil {
			a.problem("order %s: event number %d (%s) cannot follow the %d before it, which left the order %s", o.ID, e.Number, e.Kind, i+1, before)
			return
		}
	}
	if status != o.Status {
		a.problem("order %s: it is %s, but its events lead to %s", o.ID, o.Status, status)
	}
	for _, p := range o.Edges.Payments {
		if replayed, recorded := money[p.ID]; !recorded {
			a.problem("payment %q: no event records it", p.Reference)
		} else if replayed != p.Status {
			a.problem("payment %q: it is %s, but its events lead to %s", p.Reference, p.Status, replayed)
		}
		delete(money, p.ID)
	}
	if len(money) > 0 {
		a.problem("order %s: its events name a payment that it does not have", o.ID)
	}
}

func (a *Audit) checkOrder(o *ent.Order) {
	settled := o.Status == order.StatusPaid || o.Status == order.StatusRedeemed
	applied, want := 0, 0
	if settled && o.PriceAmount > 0 {
		want = 1
	}
	for _, p := range o.Edges.Payments {
		if p.Status != payment.StatusApplied {
			continue
		}
		if applied++; paid(p) != price(o) {
			a.problem("payment %q: %d %s is applied to an order priced %d %s", p.Reference, p.PaidAmount, p.PaidCurrency, o.PriceAmount, o.PriceCurrency)
		}
	}
	if applied != want {
		a.problem("order %s: it is %s with %d applied payments, and should have %d", o.ID, o.Status, applied, want)
	}
	if settled && o.CodeBits == nil {
		a.problem("order %s: it is %s and has no code", o.ID, o.Status)
	}
	if expires := o.Status == order.StatusAwaitingPayment && o.PayBy != nil; expires != (o.ExpiresAt != nil) || expires && !o.ExpiresAt.Equal(*o.PayBy) {
		a.problem("order %s: its time of expiry does not match its status and payBy", o.ID)
	}
}

func (a *Audit) checkFeedEntry(entry *ent.FeedEntry) {
	books := a.books[entry.VoucherID]
	if books == nil {
		a.problem("feed entry %d: its voucher %q does not exist", entry.ID, entry.VoucherID)
		return
	}
	if hidden := entry.Round == roundRehearsal; hidden != books.Voucher.Rehearsal {
		a.problem("feed entry %d: it and its voucher %q disagree on whether it is a rehearsal's", entry.ID, entry.VoucherID)
	}
	for _, id := range unpackIDs(entry.EventIds) {
		books.inFeed.add(id)
	}
}

func (a *Audit) checkVoucher(books *VoucherBooks) {
	v := books.Voucher
	counted := ent.Voucher{Stock: v.TotalStock}
	for status, n := range books.Orders {
		countStock(&counted, status, n)
	}
	if counted.Stock != v.Stock {
		a.problem("voucher %q: %d units left and %d live orders do not make the total stock of %d", v.ID, v.Stock, v.TotalStock-counted.Stock, v.TotalStock)
	}
	if counted.HeldStock != v.HeldStock {
		a.problem("voucher %q: the held stock is %d, but %d orders await payment", v.ID, v.HeldStock, counted.HeldStock)
	}
	if books.stored != books.inFeed {
		a.problem("voucher %q: the %d events in the feed are not the %d that are stored", v.ID, books.inFeed.size, books.stored.size)
	}
}
