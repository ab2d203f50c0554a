package main

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/voucher"
	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// baselineSQL spares a baseline the indexes that only the product's other
// features need. Its orders leave those on request ids, codes and expiry empty.
const baselineSQL = "DROP INDEX orders_by_status; DROP INDEX orders_by_voucher"

// textbook takes one lock and runs one transaction for each buyer. It has the
// product's own lock and connection settings, and writes no events.
func textbook(ctx context.Context, config *app.Config) error {
	db, err := openDatabase(ctx, config)
	if err != nil {
		return err
	}
	locks, err := app.OpenLocks(ctx, config.Lock, locker.Config{TTL: config.LockTTL})
	config.Purchase = func(ctx context.Context, buyer access.Caller, voucherID string, _ *string) (service.Purchase, error) {
		var v *ent.Voucher
		err := db.ReadForAll(ctx, func(ctx context.Context, db *database.Session) (err error) {
			v, err = db.Voucher.Get(ctx, voucherID)
			return err
		})
		switch {
		case err != nil:
			return service.Purchase{}, err
		case time.Now().Before(v.StartsAt):
			return service.Purchase{Outcome: service.NotStarted}, nil
		case v.Stock == 0:
			return service.Purchase{Outcome: service.SoldOut}, nil
		}
		lock, err := locks.Acquire(ctx, "lock:order:"+buyer.ID, locker.Wait(config.LockWait))
		if err != nil {
			return service.Purchase{}, err
		}
		defer func() { _ = lock.Release(ctx) }()
		return placeOrder(ctx, db, uuid.Must(uuid.NewV7()), voucherID, buyer.ID)
	}
	return err
}

func openDatabase(ctx context.Context, config *app.Config) (*database.DB, error) {
	db, _, err := config.OpenDatabase(ctx, database.Options{Pool: config.DatabasePool, Create: true})
	return db, err
}

// placeOrder is the textbook's transaction.
func placeOrder(ctx context.Context, db *database.DB, id uuid.UUID, voucherID, userID string) (result service.Purchase, err error) {
	err = db.Write(ctx, func(ctx context.Context, tx *database.Session) error {
		owned, err := tx.Order.Query().Where(order.UserID(userID), order.VoucherID(voucherID)).Count(ctx)
		if result.Outcome = service.AlreadyPurchased; err != nil || owned > 0 {
			return err
		}
		taken, err := tx.Voucher.Update().Where(voucher.ID(voucherID), voucher.StockGT(0)).AddStock(-1).Save(ctx)
		if result.Outcome = service.SoldOut; err != nil || taken == 0 {
			return err
		}
		row, err := tx.Order.Create().SetID(id).SetVoucherID(voucherID).SetUserID(userID).SetSlot(0).
			SetStatus(order.StatusAwaitingPayment).SetCreatedAt(time.Now()).Save(ctx)
		result = service.Purchase{Outcome: service.Purchased, Order: &service.Order{Order: row}}
		return err
	})
	if errors.Is(err, database.ErrUnavailable) {
		return service.Purchase{Outcome: service.Unavailable}, nil
	}
	return result, err
}
