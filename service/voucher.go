package service

import (
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/predicate"
	"github.com/voucherd/voucherd/ent/voucher"
)

// VoucherStatus says whether a voucher can be bought.
type VoucherStatus string

// The statuses of a voucher.
const (
	VoucherNotStarted VoucherStatus = "NOT_STARTED"
	VoucherEnded      VoucherStatus = "ENDED"
	VoucherPaused     VoucherStatus = "PAUSED"
	VoucherSoldOut    VoucherStatus = "SOLD_OUT"
	VoucherOnSale     VoucherStatus = "ON_SALE"
)

var voucherStatuses = []VoucherStatus{VoucherNotStarted, VoucherEnded, VoucherPaused, VoucherSoldOut, VoucherOnSale}

// closures are the reasons why a voucher is not on sale; the first that applies
// is its status. Each is stated for a row in memory and for a query.
var closures = []struct {
	status  VoucherStatus
	applies func(v *ent.Voucher, now time.Time) bool
	where   func(now time.Time) predicate.Voucher
}{
	{
		VoucherNotStarted,
		func(v *ent.Voucher, now time.Time) bool { return now.Before(v.StartsAt) },
		voucher.StartsAtGT,
	}, {
		VoucherEnded,
		// A code that no longer works must not be sold.
		func(v *ent.Voucher, now time.Time) bool {
			return reached(v.EndsAt, now) || reached(v.RedeemableUntil, now)
		},
		func(now time.Time) predicate.Voucher {
			return voucher.Or(
				voucher.And(voucher.EndsAtNotNil(), voucher.EndsAtLTE(now)),
				voucher.And(voucher.RedeemableUntilNotNil(), voucher.RedeemableUntilLTE(now)))
		},
	}, {
		VoucherPaused,
		func(v *ent.Voucher, _ time.Time) bool { return v.Paused },
		func(time.Time) predicate.Voucher { return voucher.Paused(true) },
	}, {
		VoucherSoldOut,
		func(v *ent.Voucher, _ time.Time) bool { return v.Stock == 0 },
		func(time.Time) predicate.Voucher { return voucher.Stock(0) },
	},
}

func voucherStatus(v *ent.Voucher, now time.Time) VoucherStatus {
	for _, closure := range closures {
		if closure.applies(v, now) {
			return closure.status
		}
	}
	return VoucherOnSale
}

func voucherHasStatus(status VoucherStatus, now time.Time) predicate.Voucher {
	var conditions []predicate.Voucher
	for _, closure := range closures {
		if closure.status == status {
			return voucher.And(append(conditions, closure.where(now))...)
		}
		conditions = append(conditions, voucher.Not(closure.where(now)))
	}
	return voucher.And(conditions...)
}

// reached reports whether there is a deadline and it has come.
func reached(deadline *time.Time, now time.Time) bool {
	return deadline != nil && !now.Before(*deadline)
}

// Voucher is a voucher as it stood at one moment. Callers share it, so it must
// not be changed.
type Voucher struct {
	*ent.Voucher
	Status VoucherStatus
}

// voucherAt returns nil for a voucher that does not exist.
func voucherAt(row *ent.Voucher, now time.Time) *Voucher {
	if row == nil {
		return nil
	}
	return &Voucher{Voucher: row, Status: voucherStatus(row, now)}
}

// Price is nil for a free voucher.
func (v *Voucher) Price() *Money { return storedMoney(v.PriceAmount, v.PriceCurrency) }

// FaceValue is what the voucher is worth in the shop, if that was given.
func (v *Voucher) FaceValue() *Money { return storedMoney(v.FaceAmount, v.FaceCurrency) }
