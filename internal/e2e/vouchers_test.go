package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func fullInput(id string) object {
	return object{
		"id": id, "title": " 双十一 lunch ", "description": "Two courses,\nand tea", "shopId": "north",
		"price": money{1<<53 - 1, "cny"}, "faceValue": money{0, " JPY"}, "totalStock": 1_000_000_000, "perUserLimit": 2,
		"startsAt": "1970-01-01T08:00:01+08:00", "endsAt": "2999-01-01 00:00:00.123456789z", "paused": true,
		"paymentWindowSeconds": 1_000_000_000, "redeemableUntil": "9999-12-30T23:59:59Z",
	}
}

func TestVoucherKeepsWhatItWasGivenEvenAtTheBounds(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		id := w.name("voucher")
		want := voucher{
			ID: id, Title: "双十一 lunch", Description: "Two courses,\nand tea", ShopID: "north", Status: "PAUSED",
			Price: money{1<<53 - 1, "CNY"}, FaceValue: money{0, "JPY"}, TotalStock: 1_000_000_000, Stock: 1_000_000_000, PerUserLimit: 2,
			StartsAt: "1970-01-01T00:00:01Z", EndsAt: "2999-01-01T00:00:00.123456Z", Paused: true,
			PaymentWindowSeconds: 1_000_000_000, RedeemableUntil: "9999-12-30T23:59:59Z",
		}
		equal(w, "created", w.ok(w.admin.create(fullInput(id))).Voucher, want)
		equal(w, "read", w.anonymous().via(1).voucher(id), want)

		w.ok(w.admin.update(id, object{"paused": false}))
		buyer := w.newBuyer()
		won := buyer.win(id)
		equal(w, "order on a retry", buyer.expect("ALREADY_PURCHASED", id, ""), won)
		equal(w, "order when read", buyer.order(won.ID).order, won)
	})
}

func TestNewVoucherIsOnSaleAtOnceWithDefaults(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.ok(w.admin.create(object{"title": "Tea", "totalStock": 3, "price": money{0, "USD"}})).Voucher
		want := voucher{ID: v.ID, Title: "Tea", Status: "ON_SALE", TotalStock: 3, Stock: 3, PerUserLimit: 1, PaymentWindowSeconds: 900, StartsAt: v.StartsAt}
		equal(w, "created", v, want)
		equal(w, "read", w.admin.via(1).voucher(v.ID), want)
		if o := w.newBuyer().win(v.ID); o.Status != "PAID" || o.Code == "" || !o.PayBy.IsZero() {
			w.Errorf("a free order is %+v", o)
		}
	})
}

func TestCreatingAVoucherIsSafeToRepeat(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		input := fullInput(w.name("voucher"))
		created := together(w, 6, func(i int) voucher { return w.ok(w.admin.via(i).create(input)).Voucher })
		equal(w, "vouchers", tally(created), map[voucher]int{created[0]: 6})

		edited := w.ok(w.admin.update(created[0].ID, object{"title": "Dinner"})).Voucher
		maps.Copy(input, object{"title": "双十一 lunch", "startsAt": "1970-01-01T00:00:01Z"})
		equal(w, "the same input, written another way", w.ok(w.admin.create(input)).Voucher, edited)

		input["title"] = "Dinner"
		equal(w, "other input", w.admin.create(input).refusal(), "CONFLICT")
	})
}

func TestUpdateChangesOnlyWhatIsGivenAndNullClears(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		want := w.ok(w.admin.create(fullInput(w.name("voucher")))).Voucher
		equal(w, "after an empty edit", w.ok(w.admin.update(want.ID, object{})).Voucher, want)
		equal(w, "a bad edit", w.admin.update(want.ID, object{"title": "Dinner", "perUserLimit": 0}).refusal(), "INVALID")

		want.Description, want.EndsAt, want.RedeemableUntil, want.Price, want.FaceValue, want.PaymentWindowSeconds = "", "", "", money{}, money{}, 0
		equal(w, "after clearing", w.ok(w.admin.update(want.ID, object{
			"description": nil, "endsAt": nil, "redeemableUntil": nil, "price": nil, "faceValue": nil, "paymentWindowSeconds": nil,
		})).Voucher, want)
		equal(w, "read", w.admin.via(1).voucher(want.ID), want)
	})
}

func TestTotalStockCannotFallBelowWhatIsTaken(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.newVoucher(10)
		w.sell(v, 4)
		equal(w, "refusal", w.admin.setTotalStock(v, 3).UserErrors,
			[]userError{{"INVALID", "totalStock must be at least 4, the units already taken.", []string{"totalStock"}}})
		equal(w, "status", w.ok(w.admin.setTotalStock(v, 4)).Voucher.Status, "SOLD_OUT")

		together(w, 12, func(i int) bool {
			w.ok(w.admin.via(i).setTotalStock(v, 20))
			w.newBuyer().via(i+1).buy(v, "")
			return true
		})
		w.wantStock(v, 4)
	})
}

func TestVouchersAreListedNewestFirstByStatusAndShop(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		shop := object{"shopId": w.name("shop")}
		// Each also has every reason to be closed that comes after its own.
		statuses := []string{"NOT_STARTED", "ENDED", "PAUSED", "SOLD_OUT", "ON_SALE"}
		ids := []string{
			w.newVoucher(0, shop, object{"paused": true, "startsAt": "2999-01-01T00:00:00Z"}),
			w.newVoucher(0, shop, object{"paused": true, "startsAt": "2020-01-01T00:00:00Z", "endsAt": "2021-01-01T00:00:00Z"}),
			w.newVoucher(0, shop, object{"paused": true}),
			w.newVoucher(0, shop),
			w.newVoucher(1, shop),
		}
		w.newVoucher(1)
		listed := func(filter object) []string {
			maps.Copy(filter, shop)
			return each(list[voucher](w.anonymous(), vouchersQuery, filter), func(v voucher) string { return v.ID + " " + v.Status })
		}
		var all []string
		for i, status := range statuses {
			all = append(all, ids[i]+" "+status)
			equal(w, status, listed(object{"status": status}), all[i:])
			typed := " " + strings.ToLower(strings.ReplaceAll(status, "_", "-"))
			equal(w, typed, listed(object{"status": typed}), all[i:])
		}
		slices.Reverse(all)
		for _, size := range []int{1, 2, 5} {
			equal(w, "pages", listed(object{"first": size}), all)
		}
	})
}

func TestPublicReadsCatchUpWithAnEditOnAnotherReplica(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		shop, reader := object{"shopId": w.name("shop")}, w.anonymous().via(1)
		v := w.newVoucher(1, shop)
		title := func() (alone, listed string) {
			return reader.voucher(v).Title, ask[page[voucher]](reader, vouchersQuery, shop).Nodes[0].Title
		}
		title()
		w.ok(w.admin.update(v, object{"title": "Dinner"}))
		equal(w, "an admin's read", w.admin.via(1).voucher(v).Title, "Dinner")
		eventually(w, "the edit shows", func() bool {
			alone, listed := title()
			return alone == "Dinner" && listed == "Dinner"
		})
	})
}
