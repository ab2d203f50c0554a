package database_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/testenv"
)

// describe writes orders so that equal ones give equal text.
func describe(t *testing.T, orders []*ent.Order) string {
	t.Helper()
	var lines []string
	for _, o := range orders {
		utc := func(at *time.Time) *time.Time { return new(at.UTC()) }
		same := *o
		same.CreatedAt, same.PayBy, same.ExpiresAt, same.RedeemableUntil = o.CreatedAt.UTC(), utc(o.PayBy), utc(o.ExpiresAt), utc(o.RedeemableUntil)
		line, err := json.Marshal(&same)
		must(t, err)
		lines = append(lines, string(line))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestOrdersComeBackAsTheyWereStored(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		buyers := []string{"plain", "PLAIN", "NULL", `a"b\c`, "{x,y}", " spaced ", "o'; DROP TABLE orders; --", "张三🙂"}
		var orders []*ent.Order
		for i, buyer := range buyers {
			o := newOrder("v", buyer)
			o.Slot, o.PriceAmount, o.PriceCurrency, o.FaceAmount, o.FaceCurrency = new(i), 1<<53-1, "CNY", 5, "JPY"
			o.PayBy, o.ExpiresAt, o.RedeemableUntil = new(noon.Add(time.Hour)), new(noon.Add(time.Hour)), new(noon.AddDate(7000, 0, 0))
			if i%2 == 0 {
				o.RequestID, o.CodeBits = new(buyer), new(int64(i)<<57)
			}
			orders = append(orders, o)
		}
		must(t, db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error {
			return errors.Join(insert(ctx, tx, orders...), insert(ctx, tx, newOrder("other", "plain")), insert(ctx, tx, newOrder("v", "unasked")))
		}))

		standing, err := db.ReadSale(t.Context(), database.Question{VoucherID: "v", Buyers: append(buyers, "has none")})
		must(t, err)
		if got, want := describe(t, standing.Orders), describe(t, orders); got != want {
			t.Errorf("read\n%s\nwant\n%s", got, want)
		}
		if v := standing.Voucher; v.Title != "午餐" || !v.StartsAt.Equal(noon) || v.EndsAt != nil || v.Stock != 1 || v.Version != 1 {
			t.Errorf("read the voucher as %v", v)
		}
		if time.Since(standing.Now).Abs() > time.Minute {
			t.Errorf("the clock reads %v", standing.Now)
		}
	})
}

// Each way of asking writes its text for PostgreSQL differently.
func TestAnyTextFindsItsOwnOrdersHoweverTheSaleIsAsked(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db, sales := migrated(t, address), 0
		text := rapid.StringMatching(`('|"|\\|\{|\}|,| |;|--|\$1|\?|NULL|a|é|🙂){1,6}`)
		rapid.Check(t, func(check *rapid.T) {
			sales++
			q := database.Question{VoucherID: fmt.Sprint(sales, text.Draw(check, "voucher"))}
			var orders []*ent.Order
			for _, buyer := range rapid.SliceOfNDistinct(text, 1, 4, rapid.ID).Draw(check, "buyers") {
				o := newOrder(q.VoucherID, buyer)
				o.RequestID, o.PayBy, o.ExpiresAt, o.RedeemableUntil = new(text.Draw(check, "request")), &noon, &noon, &noon
				q.Buyers, q.RequestIDs, orders = append(q.Buyers, buyer), append(q.RequestIDs, *o.RequestID), append(orders, o)
			}
			var free map[string]database.Standing
			var held database.Standing
			err := db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error {
				// Dead orders are found only by their request as well.
				return errors.Join(newVoucher(q.VoucherID)(ctx, tx), insert(ctx, tx, orders...),
					tx.Order.Update().Where(order.VoucherID(q.VoucherID)).SetStatus(order.StatusCancelled).ClearSlot().Exec(ctx))
			})
			err = errors.Join(err, db.WriteQuickSales(t.Context(), []database.Question{{VoucherID: "missing"}, q},
				func(_ context.Context, _ *database.Session, standings map[string]database.Standing) error {
					free = standings
					return nil
				}))
			err = errors.Join(err, db.WriteSale(t.Context(), q, func(_ context.Context, _ *database.Session, standing database.Standing) error {
				held = standing
				return nil
			}))
			read, readErr := db.ReadSale(t.Context(), q)
			if err = errors.Join(err, readErr); err != nil || len(free) != 1 {
				check.Fatalf("%d sales are free, with error %v", len(free), err)
			}
			for _, o := range orders {
				o.Status, o.Slot = order.StatusCancelled, nil
			}
			for _, standing := range []database.Standing{read, held, free[q.VoucherID]} {
				if got, want := describe(t, standing.Orders), describe(t, orders); got != want || standing.Voucher.ID != q.VoucherID {
					check.Fatalf("read %v with\n%s\nwant\n%s", standing.Voucher, got, want)
				}
			}
		})
	})
}

func TestSharedTransactionHoldsOnlyTheSalesThatAreQuick(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Postgres(t))
	holding := func(ids []string, meanwhile func()) (held []string) {
		var questions []database.Question
		for _, id := range ids {
			questions = append(questions, database.Question{VoucherID: id})
		}
		must(t, db.WriteQuickSales(t.Context(), questions, func(_ context.Context, _ *database.Session, standings map[string]database.Standing) error {
			held = slices.Sorted(maps.Keys(standings))
			meanwhile()
			return nil
		}))
		return held
	}
	all := []string{"a", "b", "c", "d", "in bulk"}
	for _, id := range all {
		createVoucher(t, db, id)
	}
	execute(t, db, "UPDATE vouchers SET highest_limit = 1000 WHERE id = 'in bulk'")
	must(t, db.WriteSale(t.Context(), database.Question{VoucherID: "a"}, func(context.Context, *database.Session, database.Standing) error {
		var second []string
		first := holding(all[:3], func() { second = holding(all, func() {}) })
		if !slices.Equal(first, []string{"b", "c"}) || !slices.Equal(second, []string{"d"}) {
			t.Errorf("beside the holder of a, one transaction got %v and the next %v", first, second)
		}
		return nil
	}))
}

func TestPurchasesAreStoredOnceHoweverManyVouchersAreUpdated(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		for _, id := range []string{"a", "b", "c"} {
			createVoucher(t, db, id)
		}
		must(t, db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error {
			updated, err := tx.UpdateWithPurchases(ctx, tx.Voucher.Update().AddStock(-1),
				purchases(newOrder("a", "u"), newOrder("a", "w")), purchases(newOrder("b", "u")))
			if err != nil {
				return err
			}
			if orders, entries := tx.Order.Query().CountX(ctx), tx.FeedEntry.Query().CountX(ctx); updated != 3 || orders != 3 || entries != 2 {
				t.Errorf("updated %d vouchers, and stored %d orders in %d entries", updated, orders, entries)
			}
			return nil
		}))
	})
}

func TestDeadOrdersAreReadOnlyForTheirOwnRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		must(t, db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error {
			for _, request := range []string{"first", "second", "third"} {
				o := newOrder("v", "u")
				o.RequestID = &request
				if err := errors.Join(tx.Order.Update().SetStatus(order.StatusCancelled).ClearSlot().Exec(ctx), insert(ctx, tx, o)); err != nil {
					return err
				}
			}
			return nil
		}))
		standing, err := db.ReadSale(t.Context(), database.Question{VoucherID: "v", Buyers: []string{"u"}, RequestIDs: []string{"first", "other"}})
		must(t, err)
		var read []string
		for _, o := range standing.Orders {
			read = append(read, *o.RequestID)
		}
		if slices.Sort(read); !slices.Equal(read, []string{"first", "third"}) {
			t.Errorf("read %v, want the one asked for and the live one", read)
		}
	})
}

func TestConstraintsAloneRefuseAnOversale(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		first := newOrder("v", "u")
		first.RequestID = new("r")
		must(t, db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error { return insert(ctx, tx, first) }))

		sameRequest := newOrder("v", "u")
		sameRequest.RequestID, sameRequest.Slot = new("r"), new(1)
		for name, work := range map[string]database.Work{
			"stock below zero": func(ctx context.Context, tx *database.Session) error {
				return tx.Voucher.Update().AddStock(-2).Exec(ctx)
			},
			"stock above the total": func(ctx context.Context, tx *database.Session) error {
				return tx.Voucher.Update().AddStock(1).Exec(ctx)
			},
			"a live order with no slot": func(ctx context.Context, tx *database.Session) error {
				return tx.Order.Update().ClearSlot().Exec(ctx)
			},
			"a slot taken twice":   func(ctx context.Context, tx *database.Session) error { return insert(ctx, tx, newOrder("v", "u")) },
			"a request used twice": func(ctx context.Context, tx *database.Session) error { return insert(ctx, tx, sameRequest) },
		} {
			if err := db.Write(t.Context(), work); !errors.Is(err, database.ErrRejected) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

// A connection keeps its plans, so each case makes them on tables in one state
// and then counts what they read once the sale has grown.
func TestLookingUpBuyersReadsNoOneElsesOrders(t *testing.T) {
	t.Parallel()
	const otherSales = `INSERT INTO orders (id, voucher_id, user_id, request_id, status, slot, created_at)
		SELECT gen_random_uuid(), 'old' || n % 3, 'u' || n, 'r', 'PAID', 0, now() FROM generate_series(1, 20000) AS n; ANALYZE`
	for name, before := range map[string]string{"new": "SELECT", "analyzed while empty": "VACUUM ANALYZE", "full of other sales": otherSales} {
		t.Run(name, func(t *testing.T) {
			db, err := database.Open(t.Context(), testenv.Postgres(t), database.Options{Pool: 2})
			must(t, err)
			defer db.Close()
			_, err = db.Migrate(t.Context())
			must(t, err)
			createVoucher(t, db, "v")
			execute(t, db, "ALTER TABLE orders SET (autovacuum_enabled = off)")
			execute(t, db, before)

			for round := range 20 {
				var buyers []string
				var orders []*ent.Order
				for i := range 100 {
					buyers = append(buyers, fmt.Sprint("buyer-", round, "-", i))
					orders = append(orders, newOrder("v", buyers[i]))
				}
				question := database.Question{VoucherID: "v", Buyers: buyers}
				must(t, db.WriteSale(t.Context(), question, func(ctx context.Context, tx *database.Session, _ database.Standing) error {
					return insert(ctx, tx, orders...)
				}))
			}

			_, writers := db.Pools()
			tx, err := writers.BeginTx(t.Context(), nil)
			must(t, err)
			defer func() { must(t, tx.Rollback()) }()
			work := func() (n int) {
				must(t, tx.QueryRowContext(t.Context(), `SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_blocks_fetched(oid))
					FROM pg_class WHERE relname LIKE 'orders%'`).Scan(&n))
				return n
			}
			start := work()
			_, err = tx.ExecContext(t.Context(), "SELECT sale_standing('v', '{buyer-0-0,nobody}', '{r}', true)")
			must(t, err)
			if spent := work() - start; spent == 0 || spent > 12 {
				t.Errorf("looking up two buyers read %d rows and pages", spent)
			}
		})
	}
}
