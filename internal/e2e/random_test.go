package e2e

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	entevent "github.com/voucherd/voucherd/ent/event"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "seed of the random operations")
	modelSteps = flag.Int("model.steps", 250, "number of random operations")
)

func TestRandomOperationsGetTheModelsAnswersAndKeepTheBooks(t *testing.T) {
	private(t, []*setup{withNoLock, withSQLite}, func(w *world) {
		d := newDriver(w)
		operations := []func() (call, got, want string){
			d.purchase, d.purchase, d.purchase, d.purchase, d.pay, d.pay, d.pay, d.refund,
			d.cancel, d.expire, d.redeem, d.redeem, d.undo, d.edit, d.setTotal,
		}
		for step := 0; step < *modelSteps; {
			call, got, want := pick(d, operations...)()
			if call == "" {
				continue
			}
			step++
			equal(w, fmt.Sprintf("seed %d, step %d, %s", *modelSeed, step, call), got, want)
			d.checkBooks()
		}
		d.checkEvents()
	})
}

// A driver puts each operation to the model and to one of two services. An
// operation with nothing to act on returns no call.
type driver struct {
	w        *world
	random   *rand.Rand
	model    model
	vouchers []*modelVoucher
	services []*service.Service
}

var (
	operator = access.Caller{ID: "operator", Roles: access.Admin}
	longAgo  = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
)

func newDriver(w *world) *driver {
	db, err := database.Open(w.Context(), w.database, database.Options{Create: true})
	must(w, err)
	locks := locker.New(grantAll{&w.granted}, locker.Config{})
	w.Cleanup(func() { must(w, errors.Join(locks.Close(), db.Close())) })
	_, err = db.Migrate(w.Context())
	must(w, err)

	d := &driver{w: w, random: rand.New(rand.NewPCG(*modelSeed, 0)), model: model{payments: map[string]*modelPayment{}}}
	for range 2 {
		d.services = append(d.services, service.New(service.Config{DB: db, Locks: locks}))
	}
	for _, v := range []*modelVoucher{{id: "a", total: 3, limit: 1, price: 100}, {id: "b", total: 6, limit: 3, price: 100}} {
		_, err := d.service().CreateVoucher(w.Context(), operator, service.NewVoucher{
			ID: &v.id, Title: v.id, TotalStock: v.total, PerUserLimit: v.limit, Price: usd(v.price), StartsAt: &longAgo, PaymentWindowSeconds: new(9000),
		})
		must(w, err)
		d.vouchers = append(d.vouchers, v)
	}
	return d
}

func usd(amount int64) *service.Money { return &service.Money{Amount: amount, Currency: "USD"} }

func pick[T any](d *driver, items ...T) T { return items[d.random.IntN(len(items))] }

func (d *driver) service() *service.Service { return pick(d, d.services...) }

// order picks among the latest few that fit, so that each gets a long history.
func (d *driver) order(fits func(*modelOrder) bool) *modelOrder {
	orders := slices.DeleteFunc(slices.Clone(d.model.orders), func(o *modelOrder) bool { return !fits(o) })
	if len(orders) == 0 {
		return nil
	}
	return pick(d, orders[max(0, len(orders)-5):]...)
}

func anyOrder(*modelOrder) bool { return true }

// answer is the code of a refusal, or else what success gives.
func (d *driver) answer(err error, success func() any) string {
	if refusals := service.Refusals(err); len(refusals) > 0 {
		return string(refusals[0].Code)
	}
	must(d.w, err)
	return fmt.Sprint(success())
}

func (d *driver) read(o *modelOrder) *service.Order {
	found, err := d.services[0].Order(d.w.Context(), access.Caller{ID: o.user}, o.id)
	must(d.w, err)
	if code := found.Code(); code != nil {
		o.code = *code
	}
	return found
}

func (d *driver) purchase() (call, got, want string) {
	v, user, requestID := pick(d, d.vouchers...), pick(d, "ann", "bo", "cy", "di", "ed"), ""
	var sent *string
	if d.random.IntN(4) > 0 {
		requestID = fmt.Sprint(d.random.IntN(8))
		sent = &requestID
	}
	want, o := d.model.purchase(v, user, requestID)
	result, err := d.service().Purchase(d.w.Context(), access.Caller{ID: user}, v.id, sent)
	got = d.answer(err, func() any { return result.Outcome })
	if o != nil && result.Order != nil {
		o.id = cmp.Or(o.id, result.Order.ID.String())
		got, want = fmt.Sprintln(got, result.Order.ID, result.Order.Status), fmt.Sprintln(want, o.id, o.status)
		d.read(o)
	}
	return fmt.Sprintf("%s buys %s with %q", user, v.id, requestID), got, want
}

// reference is usually new, and otherwise one of the last few.
func (d *driver) reference(oddsOfNew int) string {
	return fmt.Sprint(len(d.model.payments) - max(0, d.random.IntN(6+oddsOfNew)-oddsOfNew))
}

func (d *driver) pay() (call, got, want string) {
	o := d.order(anyOrder)
	if o == nil {
		return "", "", ""
	}
	reference, amount := d.reference(12), pick(d, o.price, o.price, o.price, 7)
	p, err := d.service().ConfirmPayment(d.w.Context(), operator, o.id, reference, *usd(amount))
	d.read(o)
	return fmt.Sprintf("pay %d as %s for %+v", amount, reference, *o), d.answer(err, func() any { return p.Status }), d.model.pay(o, reference, amount)
}

func (d *driver) refund() (call, got, want string) {
	reference := d.reference(0)
	p, err := d.service().ConfirmRefund(d.w.Context(), operator, reference)
	return "refund " + reference, d.answer(err, func() any { return p.Status }), d.model.refund(reference)
}

func (d *driver) cancel() (call, got, want string) {
	o := d.order(anyOrder)
	if o == nil {
		return "", "", ""
	}
	caller := pick(d, operator, access.Caller{ID: o.user})
	after, err := d.service().CancelOrder(d.w.Context(), caller, o.id, nil)
	return fmt.Sprintf("%s cancels %+v", caller.ID, *o), d.answer(err, func() any { return after.Status }), d.model.cancel(o, caller == operator)
}

func (d *driver) expire() (call, got, want string) {
	o := d.order(func(o *modelOrder) bool { return o.status == "AWAITING_PAYMENT" })
	if o == nil {
		return "", "", ""
	}
	d.w.makeOverdue("id", o.id)
	ctx, stop := context.WithCancel(d.w.Context())
	sweeper := d.service()
	defer background(d.w, func() bool { sweeper.ExpireOrders(ctx); return true })()
	defer stop()
	eventually(d.w, "the order expires", func() bool { return d.read(o).Status != "AWAITING_PAYMENT" })
	return "expire " + o.id, string(d.read(o).Status), d.model.expire(o)
}

func (d *driver) redeem() (call, got, want string) {
	o := d.order(func(o *modelOrder) bool { return o.code != "" })
	if o == nil {
		return "", "", ""
	}
	requestID := pick(d, "1", "2", "3")
	check, err := d.service().RedeemCode(d.w.Context(), operator, o.code, requestID)
	return fmt.Sprintf("redeem %+v with %s", *o, requestID), d.answer(err, func() any { return check.OrderStatus }), d.model.redeem(o, requestID)
}

func (d *driver) undo() (call, got, want string) {
	o := d.order(func(o *modelOrder) bool { return len(o.redemptions) > 0 })
	if o == nil {
		return "", "", ""
	}
	events, err := d.read(o).Events(d.w.Context())
	must(d.w, err)
	events = slices.DeleteFunc(events, func(e *service.Event) bool { return e.Kind != entevent.KindRedeemed })
	n := d.random.IntN(len(events))
	after, err := d.service().UndoRedemption(d.w.Context(), operator, events[n].ID.String(), "A slip")
	return fmt.Sprintf("undo redemption %d of %+v", n, *o), d.answer(err, func() any { return after.Status }), d.model.undo(o, n)
}

func (d *driver) edit() (call, got, want string) {
	v, rarely := pick(d, d.vouchers...), func() bool { return d.random.IntN(6) == 0 }
	v.limit, v.price, v.paused, v.ended, v.pastItsUse = 1+d.random.IntN(3), pick[int64](d, 0, 100, 100, 250), rarely(), rarely(), rarely()
	for _, o := range d.model.orders {
		if v.pastItsUse && o.voucher == v && rarely() {
			o.pastItsUse = true
			d.w.outliveValidity(o.id)
		}
	}
	deadline := func(passed bool) service.Edit[time.Time] {
		if passed {
			return given(longAgo.AddDate(1, 0, 0))
		}
		return service.Edit[time.Time]{Given: true}
	}
	_, err := d.service().UpdateVoucher(d.w.Context(), operator, v.id, service.VoucherEdit{
		PerUserLimit: given(v.limit), Price: given(*usd(v.price)), Paused: given(v.paused), EndsAt: deadline(v.ended), RedeemableUntil: deadline(v.pastItsUse),
	})
	return fmt.Sprintf("edit to %+v", *v), d.answer(err, func() any { return "done" }), "done"
}

func given[T any](value T) service.Edit[T] { return service.Edit[T]{Given: true, Value: &value} }

func (d *driver) setTotal() (call, got, want string) {
	v := pick(d, d.vouchers...)
	total := len(d.model.live(v, "")) - 1 + d.random.IntN(5)
	_, err := d.service().SetTotalStock(d.w.Context(), operator, v.id, total)
	return fmt.Sprintf("set the stock of %s to %d", v.id, total), d.answer(err, func() any { return "done" }), d.model.setTotal(v, total)
}

func (d *driver) checkBooks() {
	audit, err := d.service().Audit(d.w.Context(), func(int, int) {})
	must(d.w, err)
	equal(d.w, "problems", audit.Problems, nil)

	got, want := map[string]int64{}, map[string]int64{}
	for i, books := range audit.Vouchers {
		id := books.Voucher.ID
		got[id+" left"], want[id+" left"] = int64(books.Voucher.Stock), int64(d.model.stock(d.vouchers[i]))
		for status, n := range books.Orders {
			got[id+" "+string(status)] = int64(n)
		}
		if m := books.Money["USD"]; m != nil {
			got[id+" APPLIED"], got[id+" REFUND_DUE"], got[id+" REFUNDED"] = m.Applied.Int64(), m.RefundDue.Int64(), m.Refunded.Int64()
		}
	}
	for _, o := range d.model.orders {
		want[o.voucher.id+" "+o.status]++
	}
	for _, p := range d.model.payments {
		want[p.order.voucher.id+" "+p.status] += p.amount
	}
	for _, totals := range []map[string]int64{got, want} {
		maps.DeleteFunc(totals, func(_ string, n int64) bool { return n == 0 })
	}
	equal(d.w, "totals", got, want)
}

func (d *driver) checkEvents() {
	var got []string
	kinds := map[entevent.Kind]bool{}
	for request, more := (service.PageRequest{First: 100}), true; more; {
		p, err := d.service().OrderEvents(d.w.Context(), operator, request)
		must(d.w, err)
		for _, e := range p.Nodes {
			kinds[e.Kind] = true
			got = append(got, fmt.Sprint(e.Kind, " ", slices.IndexFunc(d.model.orders, func(o *modelOrder) bool { return o.id == e.Order.ID.String() })))
		}
		request.After, more = p.PageInfo.EndCursor, p.PageInfo.HasNextPage
	}
	equal(d.w, "the feed", got, d.model.events)
	equal(d.w, "kinds of event that the run reached", len(kinds), len(schema.Types["OrderEventKind"].EnumValues))
}
