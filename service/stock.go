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

// A stockMove is how far a batch has changed one voucher's stock in memory,
// with the new orders that account for it, if there are any.
type stockMove struct {
	voucherID string
	by        stock
	purchases []database.Purchases
}

func moveOf(v *ent.Voucher, before stock, purchases ...database.Purchases) stockMove {
	return stockMove{v.ID, stock{left: v.Stock - before.left, held: v.HeldStock - before.held}, purchases}
}

// saveStock writes moves, in one statement for all that are alike. Under the
// rows' locks the guard cannot fail; it is there for when that is untrue.
func saveStock(ctx context.Context, tx *database.Session, moves ...stockMove) error {
	for by, alike := range groupBy(moves, func(m stockMove) stock { return m.by }) {
		if by == (stock{}) {
			continue
		}
		var ids []string
		var purchases []database.Purchases
		for _, m := range alike {
			ids, purchases = append(ids, m.voucherID), append(purchases, m.purchases...)
		}
		taken := -by.left
		decrement := tx.Voucher.Update().Where(voucher.IDIn(ids...), voucher.StockGTE(taken)).AddStock(-taken).AddHeldStock(by.held)
		updated, err := tx.UpdateWithPurchases(ctx, decrement, purchases...)
		if err != nil {
			return err
		}
		if updated != len(ids) {
			return fmt.Errorf("a voucher among %q has fewer than the %d units that were decided", ids, taken)
		}
	}
	return nil
}
