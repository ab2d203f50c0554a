package service

import (
	"testing"
	"time"
)

// With another digest, a repeat of createVoucher across an upgrade would be a conflict.
func TestInputDigestIsTheOneThatReleasesStored(t *testing.T) {
	start := time.Date(2030, 1, 2, 3, 4, 5, 678_000, time.UTC)
	input := NewVoucher{
		ID: new("tea"), Title: "Tea & <cake> for 2 ☕", Description: new("\"One\"\\\n\ttwo\u2028three\ufffd"), ShopID: new("café"),
		Price: &Money{450, "EUR"}, FaceValue: &Money{900, "EUR"}, TotalStock: 10, PerUserLimit: 2,
		StartsAt: &start, EndsAt: new(start.Add(time.Hour)), RedeemableUntil: new(start.AddDate(1, 0, 0)),
		Paused: true, PaymentWindowSeconds: new(600), Rehearsal: true,
	}
	const stored = "95b6f01504be69145e0a562c0e194eb749e57d5f4ee5a9b4c640e20dc90df7d3"
	if got, err := input.digest(); got != stored || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, stored)
	}
}
