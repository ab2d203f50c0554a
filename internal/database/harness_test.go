package database_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newAddresses make an empty database of each dialect.
var newAddresses = map[string]func(testing.TB) string{
	"postgres": testenv.Postgres,
	"sqlite":   func(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "a b#d%e.db") },
}

func onBoth(t *testing.T, test func(t *testing.T, dialect, address string)) {
	t.Parallel()
	for dialect, newAddress := range newAddresses {
		t.Run(dialect, func(t *testing.T) { test(t, dialect, newAddress(t)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, address string) *database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), address, database.Options{Create: true})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func migrated(t *testing.T, address string) *database.DB {
	t.Helper()
	db := open(t, address)
	_, err := db.Migrate(t.Context())
	must(t, err)
	return db
}

func execute(t *testing.T, db *database.DB, statements string) {
	t.Helper()
	_, writers := db.Pools()
	_, err := writers.ExecContext(t.Context(), statements)
	must(t, err)
}

var noon = time.Date(2030, 1, 31, 12, 0, 0, 123456000, time.UTC)

func createVoucher(t *testing.T, db *database.DB, id string) {
	t.Helper()
	must(t, db.Write(t.Context(), newVoucher(id)))
}

func newVoucher(id string) database.Work {
	return func(ctx context.Context, tx *database.Session) error {
		return tx.Voucher.Create().SetID(id).SetTitle("午餐").SetTotalStock(1).SetStock(1).SetPerUserLimit(1).SetHighestLimit(1).
			SetStartsAt(noon).SetCreatedAt(noon).SetInputDigest("").Exec(ctx)
	}
}

func newOrder(voucherID, userID string) *ent.Order {
	return &ent.Order{ID: uuid.New(), VoucherID: voucherID, UserID: userID, Status: order.StatusAwaitingPayment, Slot: new(0), CreatedAt: noon}
}

func purchases(orders ...*ent.Order) database.Purchases {
	entry := &ent.FeedEntry{VoucherID: orders[0].VoucherID, Purchases: true, At: noon}
	for _, o := range orders {
		entry.EventIds = append(entry.EventIds, o.ID[:]...)
	}
	return database.Purchases{Orders: orders, Entry: entry}
}

// insert stores orders and leaves the stock alone.
func insert(ctx context.Context, tx *database.Session, orders ...*ent.Order) error {
	updated, err := tx.UpdateWithPurchases(ctx, tx.Voucher.Update().AddStock(0), purchases(orders...))
	if err == nil && updated == 0 {
		return errors.New("there is no voucher")
	}
	return err
}
