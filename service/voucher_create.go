package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// NewVoucher is the input of CreateVoucher. A digest of its JSON is stored, so
// the tags are a data format, and a field added later needs omitzero too.
type NewVoucher struct {
	ID                   *string    `json:"id,omitzero"`
	Title                string     `json:"title,omitzero"`
	Description          *string    `json:"description,omitzero"`
	ShopID               *string    `json:"shopId,omitzero"`
	Price                *Money     `json:"price,omitzero"`
	FaceValue            *Money     `json:"faceValue,omitzero"`
	TotalStock           int        `json:"totalStock,omitzero"`
	PerUserLimit         int        `json:"perUserLimit,omitzero"`
	StartsAt             *time.Time `json:"startsAt,omitzero"`
	EndsAt               *time.Time `json:"endsAt,omitzero"`
	Paused               bool       `json:"paused,omitzero"`
	PaymentWindowSeconds *int       `json:"paymentWindowSeconds,omitzero"`
	RedeemableUntil      *time.Time `json:"redeemableUntil,omitzero"`
	Rehearsal            bool       `json:"rehearsal,omitzero"`
}

func (in NewVoucher) digest() (string, error) {
	encoded, err := json.Marshal(in) // json/v2 writes other bytes for some text
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:]), err
}

var isVoucherID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString

// CreateVoucher starts a sale. A repeat with the same id and input returns the
// voucher as it is now.
func (s *Service) CreateVoucher(ctx context.Context, caller access.Caller, input NewVoucher) (*Voucher, error) {
	if err := requireRole(caller, access.Admin); err != nil {
		return nil, err
	}
	input, err := input.clean()
	if err != nil {
		return nil, err
	}
	digest, err := input.digest()
	if err != nil {
		return nil, err
	}

	var created *Voucher
	create := func(ctx context.Context, tx *database.Session) (err error) {
		created, err = createVoucher(ctx, tx, input, digest)
		return err
	}
	if err = s.db.Write(ctx, create); errors.Is(err, database.ErrRejected) {
		err = s.db.Write(ctx, create) // a call with the same id got there first, and can now be seen
	}
	if err != nil {
		return nil, err
	}
	s.catalogue.forget(created.ID)
	return created, nil
}

func createVoucher(ctx context.Context, tx *database.Session, input NewVoucher, digest string) (*Voucher, error) {
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	if input.ID == nil {
		input.ID = new((&moment{now: now}).newID().String())
	}
	switch existing, err := tx.Voucher.Get(ctx, *input.ID); {
	case err == nil && existing.InputDigest == digest:
		return voucherAt(existing, now), nil
	case err == nil:
		return nil, refuse(CodeConflict, "input.id", "A voucher with the id %q was already created from other input.", existing.ID)
	case !ent.IsNotFound(err):
		return nil, err
	}
	if input.StartsAt == nil {
		input.StartsAt = &now
	}
	if err := checkDates(*input.StartsAt, input.EndsAt, input.RedeemableUntil); err != nil {
		return nil, err
	}
	row, err := tx.Voucher.Create().SetID(*input.ID).SetInputDigest(digest).SetCreatedAt(now).
		SetTitle(input.Title).SetNillableDescription(input.Description).SetNillableShopID(input.ShopID).
		SetPriceAmount(input.Price.Amount).SetPriceCurrency(input.Price.Currency).
		SetFaceAmount(input.FaceValue.Amount).SetFaceCurrency(input.FaceValue.Currency).
		SetTotalStock(input.TotalStock).SetStock(input.TotalStock).
		SetPerUserLimit(input.PerUserLimit).SetHighestLimit(input.PerUserLimit).
		SetStartsAt(*input.StartsAt).SetNillableEndsAt(input.EndsAt).SetPaused(input.Paused).
		SetNillablePaymentWindowSeconds(input.PaymentWindowSeconds).SetNillableRedeemableUntil(input.RedeemableUntil).
		SetRehearsal(input.Rehearsal).Save(ctx)
	return voucherAt(row, now), err
}

// clean gives inputs that mean the same the same value. Its amounts are never nil.
func (in NewVoucher) clean() (NewVoucher, error) {
	var v validation
	if in.ID != nil {
		if in.ID = new(strings.TrimSpace(*in.ID)); !isVoucherID(*in.ID) {
			v.fail("input.id", "must be 1 to %d letters, digits, - or _", maxID)
		}
	}
	in.Title = v.line("input.title", in.Title, maxTitle)
	in.Description = v.prose("input.description", in.Description, maxDescription)
	in.ShopID = v.optionalLine("input.shopId", in.ShopID, maxID)
	in.Price = new(v.price("input.price", in.Price))
	in.FaceValue = new(v.money("input.faceValue", in.FaceValue))
	v.count("input.totalStock", in.TotalStock, 0)
	v.count("input.perUserLimit", in.PerUserLimit, 1)
	in.StartsAt = v.instant("input.startsAt", in.StartsAt)
	in.EndsAt = v.instant("input.endsAt", in.EndsAt)
	in.RedeemableUntil = v.instant("input.redeemableUntil", in.RedeemableUntil)
	v.paymentWindow(in.PaymentWindowSeconds)
	return in, v.err()
}

func (v *validation) paymentWindow(seconds *int) *int {
	if seconds != nil {
		v.count("input.paymentWindowSeconds", *seconds, 1)
	}
	return seconds
}

func checkDates(startsAt time.Time, endsAt, redeemableUntil *time.Time) error {
	var v validation
	start := startsAt.UTC().Format(time.RFC3339)
	if reached(endsAt, startsAt) {
		v.fail("input.endsAt", "must be after startsAt, which is %s", start)
	}
	if reached(redeemableUntil, startsAt) {
		v.fail("input.redeemableUntil", "must be after startsAt, which is %s", start)
	}
	return v.err()
}
