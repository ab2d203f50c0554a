package e2e

import (
	"slices"
	"testing"
)

func TestSupportFindsOrdersByEveryFilter(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		lunch, tea, ann := w.newVoucher(20), w.newVoucher(20, free), w.newBuyer()
		cancelled := w.ok(ann.cancel(ann.win(lunch).ID)).Order.ID
		annsTea, unpaid := ann.win(tea), ann.win(lunch).ID
		paid, reference := w.paidOrder(lunch)

		for _, search := range []struct {
			filter object
			want   []string
		}{
			{object{}, []string{paid.ID, unpaid, annsTea.ID, cancelled}},
			{object{"voucherId": lunch}, []string{paid.ID, unpaid, cancelled}},
			{object{"status": "PAID"}, []string{paid.ID, annsTea.ID}},
			{object{"status": "PAID", "voucherId": tea}, []string{annsTea.ID}},
			{object{"userId": ann.id}, []string{unpaid, annsTea.ID, cancelled}},
			{object{"userId": ann.id, "voucherId": lunch}, []string{unpaid, cancelled}},
			{object{"userId": ann.id, "status": "CANCELLED"}, []string{cancelled}},
			{object{"reference": " " + reference + " "}, []string{paid.ID}},
			{object{"reference": reference, "userId": ann.id}, nil},
			{object{"code": annsTea.Code}, []string{annsTea.ID}},
			{object{"code": annsTea.Code, "voucherId": lunch}, nil},
			{object{"code": "not a code"}, nil},
		} {
			for _, size := range []int{1, 100} {
				search.filter["first"] = size
				if got := orderIDs(list[order](w.support, ordersQuery, search.filter)); !slices.Equal(got, search.want) {
					w.Errorf("%v: got %v, want %v", search.filter, got, search.want)
				}
			}
		}
		equal(w, "the buyer's own", orderIDs(list[order](ann, myOrdersQuery, object{"first": 2})), []string{unpaid, annsTea.ID, cancelled})
		equal(w, "those for one voucher", orderIDs(list[order](ann, myOrdersQuery, object{"voucherId": tea})), []string{annsTea.ID})
	})
}

func TestPagesSplitRowsOfOneInstantWithoutLoss(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		ids := w.sell(w.newVoucher(30), 30)
		together(w, 30, func(i int) payload {
			return w.ok(w.payments.pay(ids[i], ids[i], money{price.Amount + int64(i%3), "USD"}))
		})

		orders := list[order](w.support, ordersQuery, object{"first": 4})
		equal(w, "orders", tally(orderIDs(orders)), tally(ids))
		equal(w, "newest first", slices.IsSortedFunc(orders, func(a, b order) int { return b.CreatedAt.Compare(a.CreatedAt) }), true)

		payments := list[payment](w.payments, paymentsQuery, object{"first": 4})
		equal(w, "payments", tally(each(payments, func(p payment) string { return p.Order.ID })), tally(ids))
		due := slices.DeleteFunc(payments, func(p payment) bool { return p.Status != "REFUND_DUE" })
		equal(w, "payments due back", len(due), 20)
		equal(w, "those listed by status", list[payment](w.payments, paymentsQuery, object{"first": 7, "status": "REFUND_DUE"}), due)
	})
}
