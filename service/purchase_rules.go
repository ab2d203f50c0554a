package service

import (
	"bytes"
	"slices"
	"time"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
)

// decide answers one claim, given the voucher (nil if there is none) and the
// buyer's orders for it. Purchased means that the buyer may take a unit; the
// order comes with AlreadyPurchased. Every path and database uses this function.
func decide(v *ent.Voucher, own []*ent.Order, c claim, now time.Time) (Outcome, *ent.Order) {
	if !visible(v, c.buyer) {
		return NotFound, nil
	}
	var newest *ent.Order
	for _, o := range own {
		if c.requestID != nil && o.RequestID != nil && *o.RequestID == *c.requestID {
			return AlreadyPurchased, o
		}
		if live(o.Status) && (newest == nil || bytes.Compare(o.ID[:], newest.ID[:]) > 0) {
			newest = o
		}
	}
	if newest != nil && (c.requestID == nil || v.PerUserLimit == 1) {
		return AlreadyPurchased, newest
	}
	if atLimit(v, own) {
		return LimitReached, nil
	}
	if status := voucherStatus(v, now); status != VoucherOnSale {
		return Outcome(status), nil
	}
	return Purchased, nil
}

// atLimit counts orders and not slots: after a limit is lowered, a buyer can
// hold enough orders and still have a low slot free.
func atLimit(v *ent.Voucher, own []*ent.Order) bool {
	held := 0
	for _, o := range own {
		if live(o.Status) {
			held++
		}
	}
	return held >= v.PerUserLimit
}

// lowestFreeSlot makes two transactions that wrongly ran together choose the
// same slot, so that the unique index stops one of them.
func lowestFreeSlot(own []*ent.Order) int {
	taken := make([]bool, len(own)+1)
	for _, o := range own {
		if o.Slot != nil && *o.Slot < len(taken) {
			taken[*o.Slot] = true
		}
	}
	return slices.Index(taken, false)
}

// newOrder makes the order for a claim that decide allowed.
func newOrder(v *ent.Voucher, own []*ent.Order, c claim, m *moment) *ent.Order {
	o := &ent.Order{
		ID: m.newID(), VoucherID: v.ID, UserID: c.buyer.ID, RequestID: c.requestID,
		Status: firstStatus(v.PriceAmount), Slot: new(lowestFreeSlot(own)), CreatedAt: m.now,
		PriceAmount: v.PriceAmount, PriceCurrency: v.PriceCurrency,
		FaceAmount: v.FaceAmount, FaceCurrency: v.FaceCurrency, RedeemableUntil: v.RedeemableUntil,
	}
	if o.Status == order.StatusPaid {
		o.CodeBits = new(newCode())
	} else if v.PaymentWindowSeconds != nil {
		o.PayBy = new(m.now.Add(time.Duration(*v.PaymentWindowSeconds) * time.Second))
		o.ExpiresAt = o.PayBy
	}
	return o
}
