package database_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/pressly/goose/v3"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/migrate"
	"github.com/voucherd/voucherd/ent/migrations"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/locker"
	"github.com/voucherd/voucherd/locker/memlock"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// libraryNames are what ent and goose call each folder's dialect.
var libraryNames = map[string]string{"postgres": "postgres", "sqlite": "sqlite3"}

func migrator(t *testing.T, db *database.DB, dialect string) *goose.Provider {
	t.Helper()
	files, err := fs.Sub(migrations.Files, dialect)
	must(t, err)
	_, writers := db.Pools()
	provider, err := goose.NewProvider(goose.Dialect(libraryNames[dialect]), writers, files, goose.WithTableName("voucherd_migrations"))
	must(t, err)
	return provider
}

func TestMigrationsMatchTheEntSchema(t *testing.T) {
	onBoth(t, func(t *testing.T, dialect, address string) {
		readers, _ := migrated(t, address).Pools()
		var plan strings.Builder
		client := ent.NewClient(ent.Driver(entsql.OpenDB(libraryNames[dialect], readers)))
		must(t, client.Schema.WriteTo(t.Context(), &plan, migrate.WithDropColumn(true), migrate.WithDropIndex(true)))
		for line := range strings.Lines(plan.String()) {
			if !strings.HasPrefix(line, "PRAGMA foreign_keys") {
				t.Fatalf("ent/migrations/%s lacks:\n%s", dialect, plan.String())
			}
		}
	})
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, dialect, address string) {
		var applied atomic.Int64
		var starting sync.WaitGroup
		for range 4 {
			starting.Go(func() {
				db, err := database.Open(t.Context(), address, database.Options{Create: true})
				if err != nil {
					t.Error(err)
					return
				}
				defer db.Close()
				n, err := db.Migrate(t.Context())
				if err != nil {
					t.Error(err)
				}
				applied.Add(int64(n))
			})
		}
		starting.Wait()
		if want := len(migrator(t, open(t, address), dialect).ListSources()); applied.Load() != int64(want) {
			t.Errorf("%d migrations were applied, and there are %d", applied.Load(), want)
		}
	})
}

func TestOtherReleasesDatabaseIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := open(t, address)
		refused := func(err error, want string) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		refused(db.CheckVersion(t.Context()), "found no voucherd tables")
		_, err := db.Migrate(t.Context())
		must(t, err)
		must(t, db.CheckVersion(t.Context()))

		execute(t, db, "DELETE FROM voucherd_migrations WHERE version_id > 0")
		refused(db.CheckVersion(t.Context()), "run `voucherd migrate`")

		execute(t, db, "INSERT INTO voucherd_migrations (version_id, is_applied) VALUES (9999, true)")
		refused(db.CheckVersion(t.Context()), "from a newer release")
		_, err = db.Migrate(t.Context())
		refused(err, "from a newer release")
	})
}

// testdata has, for each dialect and version, rows as that version stored them:
// one sale of ten units, with an order in every status. The files never change.
func TestDataOfEveryVersionOpensWhole(t *testing.T) {
	t.Parallel()
	for dialect, newAddress := range newAddresses {
		files, err := fs.ReadDir(migrations.Files, dialect)
		must(t, err)
		for version := 1; version <= len(files); version++ {
			t.Run(fmt.Sprint(dialect, "/", version), func(t *testing.T) {
				db := open(t, newAddress(t))
				_, err := migrator(t, db, dialect).UpTo(t.Context(), int64(version))
				must(t, err)
				rows, err := os.ReadFile(fmt.Sprintf("testdata/%s/%05d.sql", dialect, version))
				must(t, err)
				execute(t, db, string(rows))
				_, err = db.Migrate(t.Context())
				must(t, err)
				checkWhole(t, db)
			})
		}
	}
}

func checkWhole(t *testing.T, db *database.DB) {
	t.Helper()
	locks := memlock.New(locker.Config{})
	defer locks.Close()
	s, admin := service.New(service.Config{DB: db, Locks: locks}), access.Caller{ID: "admin", Roles: access.Admin}

	// Repeats of the calls that made the data must still be known as repeats.
	_, err := s.CreateVoucher(t.Context(), admin, service.NewVoucher{
		ID: new("lunch"), Title: "午餐", TotalStock: 10, PerUserLimit: 1, PaymentWindowSeconds: new(900),
		Price: &service.Money{Amount: 990, Currency: "CNY"},
	})
	must(t, err)
	for buyer, want := range map[string]service.Outcome{"cancelled": service.AlreadyPurchased, "newcomer": service.Purchased} {
		if got, err := s.Purchase(t.Context(), access.Caller{ID: buyer}, "lunch", new("r")); got.Outcome != want {
			t.Errorf("%s got %s, %v; want %s", buyer, got.Outcome, err, want)
		}
	}

	audit, err := s.Audit(t.Context(), func(int, int) {})
	must(t, err)
	feed, err := s.OrderEvents(t.Context(), admin, service.PageRequest{First: 100})
	must(t, err)
	books := audit.Vouchers[0]
	got := fmt.Sprint(audit.Problems, books.Orders, &books.Money["CNY"].Applied, &books.Money["CNY"].Refunded, len(feed.Nodes))
	if want := "[] map[AWAITING_PAYMENT:2 CANCELLED:1 EXPIRED:1 PAID:1 REDEEMED:1] 1980 990 14"; got != want {
		t.Errorf("problems, orders, money applied and refunded, and events are\n%s, want\n%s", got, want)
	}
}
