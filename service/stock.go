package service

import (
	"context"
	"fmt"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/voucher"
	"github.com/voucherd/voucherd/internal/database"
)

// stock is the part of a voucher that its orders move.
type stock struct{ left, held int }

func stockOf(v *ent.Voucher) stock {
	if v == nil {
		return stock{}
	}
	return stock{left: v.Stock, held: v.HeldStock}
}

// saveStock writes how far a batch has moved v's stock in memory. Under the
// row's lock the guard cannot fail; it is there for when that is untrue.
func saveStock(ctx context.Context, tx *database.Session, v *ent.Voucher, before stock) error {
	if stockOf(v) == before {
		return nil
	}
	taken := before.left - v.Stock
	updated, err := tx.Voucher.Update().Where(voucher.ID(v.ID), voucher.StockGTE(taken)).
		AddStock(-taken).AddHeldStock(v.HeldStock - before.held).Save(ctx)
	if err == nil && updated != 1 {
		return fmt.Errorf("voucher %q has fewer than the %d units that were decided", v.ID, taken)
	}
	return err
}
