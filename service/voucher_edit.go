package service

import (
	"context"
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// Edit is a change to one field. If it is Given, a nil Value clears the field.
type Edit[T any] struct {
	Given bool
	Value *T
}

// VoucherEdit is the input of UpdateVoucher. It has no stock, so a form that
// was read before a sale cannot put back what has sold since.
type VoucherEdit struct {
	Title                Edit[string]
	Description          Edit[string]
	Price                Edit[Money]
	FaceValue            Edit[Money]
	PerUserLimit         Edit[int]
	StartsAt             Edit[time.Time]
	EndsAt               Edit[time.Time]
	Paused               Edit[bool]
	PaymentWindowSeconds Edit[int]
	RedeemableUntil      Edit[time.Time]
}

// UpdateVoucher changes the fields given. Existing orders keep their terms.
func (s *Service) UpdateVoucher(ctx context.Context, caller access.Caller, id string, edit VoucherEdit) (*Voucher, error) {
	return s.editVoucher(ctx, caller, id, edit.applyTo)
}

// SetTotalStock sets the units on offer in all, so it is safe to repeat.
func (s *Service) SetTotalStock(ctx context.Context, caller access.Caller, id string, total int) (*Voucher, error) {
	return s.editVoucher(ctx, caller, id, func(row *ent.Voucher) error {
		var v validation
		taken := row.TotalStock - row.Stock
		if v.count("totalStock", total, 0); total >= 0 && total < taken {
			v.fail("totalStock", "must be at least %d, the units already taken", taken)
		}
		row.TotalStock, row.Stock = total, total-taken
		return v.err()
	})
}

func (e VoucherEdit) applyTo(row *ent.Voucher) error {
	var v validation
	if title, ok := v.required("input.title", e.Title); ok {
		row.Title = v.line("input.title", title, maxTitle)
	}
	if limit, ok := v.required("input.perUserLimit", e.PerUserLimit); ok {
		row.PerUserLimit = v.count("input.perUserLimit", limit, 1)
		row.HighestLimit = max(row.HighestLimit, limit)
	}
	if startsAt, ok := v.required("input.startsAt", e.StartsAt); ok {
		row.StartsAt = *v.instant("input.startsAt", &startsAt)
	}
	if paused, ok := v.required("input.paused", e.Paused); ok {
		row.Paused = paused
	}
	if e.Description.Given {
		row.Description = v.prose("input.description", e.Description.Value, maxDescription)
	}
	if e.Price.Given {
		price := v.price("input.price", e.Price.Value)
		row.PriceAmount, row.PriceCurrency = price.Amount, price.Currency
	}
	if e.FaceValue.Given {
		face := v.money("input.faceValue", e.FaceValue.Value)
		row.FaceAmount, row.FaceCurrency = face.Amount, face.Currency
	}
	if e.EndsAt.Given {
		row.EndsAt = v.instant("input.endsAt", e.EndsAt.Value)
	}
	if e.PaymentWindowSeconds.Given {
		row.PaymentWindowSeconds = v.paymentWindow(e.PaymentWindowSeconds.Value)
	}
	if e.RedeemableUntil.Given {
		row.RedeemableUntil = v.instant("input.redeemableUntil", e.RedeemableUntil.Value)
	}
	if err := v.err(); err != nil {
		return err
	}
	return checkDates(row.StartsAt, row.EndsAt, row.RedeemableUntil)
}

// required returns the new value of a field that cannot be cleared.
func (v *validation) required[T any](field string, edit Edit[T]) (value T, ok bool) {
	if edit.Value != nil {
		return *edit.Value, true
	}
	if edit.Given {
		v.fail(field, "cannot be null: leave it out to keep it as it is")
	}
	return value, false
}

// editVoucher changes a voucher under its lock and raises its version, which is
// how other replicas learn that their note of it is out of date.
func (s *Service) editVoucher(ctx context.Context, caller access.Caller, id string, edit func(*ent.Voucher) error) (*Voucher, error) {
	if err := requireRole(caller, access.Admin); err != nil {
		return nil, err
	}
	var v validation
	if id = v.line("id", id, maxID); v.err() != nil {
		return nil, v.err()
	}
	var edited *Voucher
	err := s.db.WriteSale(ctx, database.Question{VoucherID: id}, func(ctx context.Context, tx *database.Session, standing database.Standing) error {
		row := standing.Voucher
		if row == nil {
			return refuse(CodeNotFound, "id", "There is no voucher with the id %q.", id)
		}
		if err := edit(row); err != nil {
			return err
		}
		row.Version++
		edited = voucherAt(row, standing.Now)
		return saveVoucher(ctx, tx, row)
	})
	if err != nil {
		return nil, err
	}
	s.catalogue.forget(id)
	return edited, nil
}

func saveVoucher(ctx context.Context, tx *database.Session, row *ent.Voucher) error {
	update := tx.Voucher.UpdateOneID(row.ID).SetVersion(row.Version).
		SetTitle(row.Title).SetNillableDescription(row.Description).
		SetPriceAmount(row.PriceAmount).SetPriceCurrency(row.PriceCurrency).
		SetFaceAmount(row.FaceAmount).SetFaceCurrency(row.FaceCurrency).
		SetTotalStock(row.TotalStock).SetStock(row.Stock).
		SetPerUserLimit(row.PerUserLimit).SetHighestLimit(row.HighestLimit).
		SetStartsAt(row.StartsAt).SetNillableEndsAt(row.EndsAt).SetPaused(row.Paused).
		SetNillablePaymentWindowSeconds(row.PaymentWindowSeconds).SetNillableRedeemableUntil(row.RedeemableUntil)
	if row.Description == nil {
		update.ClearDescription()
	}
	if row.EndsAt == nil {
		update.ClearEndsAt()
	}
	if row.PaymentWindowSeconds == nil {
		update.ClearPaymentWindowSeconds()
	}
	if row.RedeemableUntil == nil {
		update.ClearRedeemableUntil()
	}
	return update.Exec(ctx)
}
