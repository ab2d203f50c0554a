package rig

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/memlock"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// SeededSales is how many vouchers Seed spreads its orders over.
const SeededSales = 10

// SeededVoucher names one of them.
func SeededVoucher(n int) string { return fmt.Sprint("past-", n) }

// Seed fills a database with past sales, one after another, through the service.
// Orders of the even ones are free and so PAID; the rest await payment for ever.
// Each buyer is in two sales.
func Seed(ctx context.Context, address string, orders int) error {
	db, _, err := app.DatabaseFlag{Database: address}.OpenDatabase(ctx, database.Options{Create: true})
	if err != nil {
		return err
	}
	defer db.Close()
	locks := memlock.New(locker.Config{})
	defer locks.Close()
	s := service.New(service.Config{DB: db, Locks: locks})

	each := orders / SeededSales
	for sale := range SeededSales {
		v, err := s.CreateVoucher(ctx, Admin, service.NewVoucher{
			ID: new(SeededVoucher(sale)), Title: "午餐半价", TotalStock: each, PerUserLimit: 1,
			Price: &service.Money{Amount: int64(sale % 2 * 990), Currency: "USD"},
		})
		if err != nil {
			return err
		}
		var buying errgroup.Group
		var next atomic.Int64
		for range 1024 {
			buying.Go(func() error {
				for n := int(next.Add(1) - 1); n < each; n = int(next.Add(1) - 1) {
					buyer := access.Caller{ID: BuyerID(sale/2*each + n)}
					if result, err := s.Purchase(ctx, buyer, v.ID, new(BuyerID(-n-sale*each))); result.Order == nil {
						return fmt.Errorf("a purchase was %s: %w", result.Outcome, err)
					}
				}
				return nil
			})
		}
		if err := buying.Wait(); err != nil {
			return err
		}
	}
	return nil
}
