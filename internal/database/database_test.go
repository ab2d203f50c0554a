package database_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/testenv"
)

func stock(t *testing.T, db *database.DB) int {
	t.Helper()
	standing, err := db.ReadSale(t.Context(), database.Question{VoucherID: "v"})
	must(t, err)
	return standing.Voucher.Stock
}

func takeUnit(ctx context.Context, tx *database.Session) error {
	return tx.Voucher.Update().AddStock(-1).Exec(ctx)
}

func TestErrorOrPanicRollsBackAndFreesTheConnection(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		failure := errors.New("failure")
		err := db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error { return errors.Join(takeUnit(ctx, tx), failure) })
		func() {
			defer func() { _ = recover() }()
			_ = db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error { panic(takeUnit(ctx, tx)) })
		}()
		if !errors.Is(err, failure) || stock(t, db) != 1 {
			t.Errorf("got %v, and the stock is %d", err, stock(t, db))
		}
		must(t, db.Write(t.Context(), takeUnit))
	})
}

func TestCallerWhoLeavesCannotCancelATransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		caller, leave := context.WithCancel(t.Context())
		must(t, db.Write(caller, func(ctx context.Context, tx *database.Session) error {
			leave()
			return takeUnit(ctx, tx)
		}))
		if stock(t, db) != 0 {
			t.Error("the write was lost")
		}
	})
}

func TestSnapshotDoesNotSeeLaterCommits(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		must(t, db.Snapshot(t.Context(), func(ctx context.Context, s *database.Session) error {
			before := s.Voucher.GetX(ctx, "v").Stock
			must(t, db.Write(ctx, takeUnit))
			if after := s.Voucher.GetX(ctx, "v").Stock; after != before {
				t.Errorf("the stock went from %d to %d inside a snapshot", before, after)
			}
			return nil
		}))
	})
}

func TestWritesAreDurableWhateverTheServersDefault(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Postgres(t)+"&synchronous_commit=off")
	execute(t, db, `CREATE FUNCTION durable() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN NEW.title := current_setting('synchronous_commit'); RETURN NEW; END $$;
		CREATE TRIGGER durable BEFORE INSERT ON vouchers FOR EACH ROW EXECUTE FUNCTION durable()`)
	createVoucher(t, db, "v")
	standing, err := db.ReadSale(t.Context(), database.Question{VoucherID: "v"})
	must(t, err)
	if standing.Voucher.Title != "on" {
		t.Errorf("synchronous_commit was %s", standing.Voucher.Title)
	}
}

func TestServerIsAskedToNoticeADeadReplica(t *testing.T) {
	t.Parallel()
	_, writers := open(t, testenv.Postgres(t)).Pools()
	var idle int
	must(t, writers.QueryRowContext(t.Context(), "SHOW tcp_keepalives_idle").Scan(&idle))
	if idle != 3 {
		t.Errorf("the server probes a silent client after %d seconds", idle)
	}
}

func TestSQLiteFileIsDurableAndPrivate(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "v.db")
	_, writers := migrated(t, "sqlite:"+path).Pools()
	var mode string
	var synchronous int
	must(t, writers.QueryRowContext(t.Context(), "SELECT * FROM pragma_journal_mode, pragma_synchronous").Scan(&mode, &synchronous))
	file, err := os.Stat(path)
	must(t, err)
	if mode != "wal" || synchronous != 2 || file.Mode().Perm() != 0o600 {
		t.Errorf("journal mode %s, synchronous %d, permissions %v", mode, synchronous, file.Mode())
	}
}

func TestNoCallFailsForConnectionsThatDiedWhileIdle(t *testing.T) {
	t.Parallel()
	link := testenv.Proxy(t, testenv.Postgres(t))
	db := migrated(t, link.URL)
	createVoucher(t, db, "v")
	link.Cut()
	link.Heal()
	must(t, db.Write(t.Context(), takeUnit))
	if stock(t, db) != 0 {
		t.Error("the write was lost")
	}
}

func TestWritingResumesOnceTheDatabaseIsNoLongerReadOnly(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Postgres(t))
	createVoucher(t, db, "v")
	execute(t, db, "SET default_transaction_read_only = on") // as a connection made meanwhile would be
	if err := db.Write(t.Context(), takeUnit); !errors.Is(err, database.ErrUnavailable) {
		t.Errorf("a read-only database gave %v", err)
	}
	must(t, db.Write(t.Context(), takeUnit))
}

func TestMissingStandbyDoesNotUseUpTheServersConnections(t *testing.T) {
	t.Parallel()
	pair := testenv.PostgresWithStandby(t)
	db := migrated(t, pair.Primary.URL)
	pair.Standby.Kill()
	for _, id := range []string{"first", "second", "third"} {
		if err := db.Write(t.Context(), newVoucher(id)); !errors.Is(err, database.ErrUnavailable) {
			t.Fatalf("with no standby, a write gave %v", err)
		}
	}
	readers, _ := db.Pools()
	var hanging int
	must(t, readers.QueryRowContext(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query = 'COMMIT'").Scan(&hanging))
	if hanging > 2 { // on a slow machine, the second may start before the first has hung for long
		t.Errorf("%d connections are left hanging", hanging)
	}
}

func TestFloodOfSingleReadsLeavesRoomForSharedOnes(t *testing.T) {
	onBoth(t, func(t *testing.T, _, address string) {
		db := migrated(t, address)
		createVoucher(t, db, "v")
		finish, refused := make(chan struct{}), make(chan error, database.DefaultPool)
		var flood sync.WaitGroup
		defer flood.Wait()
		defer close(finish)
		for range database.DefaultPool {
			flood.Go(func() {
				refused <- db.Read(t.Context(), func(context.Context, *database.Session) error { <-finish; return nil })
			})
		}
		if err := <-refused; !errors.Is(err, database.ErrUnavailable) || stock(t, db) != 1 {
			t.Errorf("a read with no room gave %v", err)
		}
	})
}

func TestSilentServerIsAnOutageAndNotAHang(t *testing.T) {
	t.Parallel()
	link := testenv.Proxy(t, testenv.Postgres(t))
	db := migrated(t, link.URL)
	createVoucher(t, db, "v")
	err := db.Write(t.Context(), func(ctx context.Context, tx *database.Session) error {
		defer link.DropReplies() // so it is the reply to COMMIT that is lost
		return takeUnit(ctx, tx)
	})
	link.Heal()
	if !errors.Is(err, database.ErrUnavailable) || stock(t, db) != 0 {
		t.Errorf("got %v with a stock of %d; want an unknown result for a write that was made once", err, stock(t, db))
	}
}

func TestBadAddressNamesTheCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	notSQLite := filepath.Join(t.TempDir(), "notes.txt")
	must(t, os.WriteFile(notSQLite, []byte(strings.Repeat("not a database ", 100)), 0o600))
	for address, want := range map[string]string{
		"mysql://u:hunter2@127.0.0.1/db":                   "not a database address",
		"host=127.0.0.1 password=hunter2":                  "not a database address",
		"POSTGRES://u:hunter2@127.0.0.1:1/db":              "cannot reach PostgreSQL at 127.0.0.1:1",
		"postgres://u:hunter2@127.0.0.1:port/db":           "not a valid postgres:// URL",
		"postgres://u:hunter2%zz@127.0.0.1:1/db":           "percent-encode",
		"postgres://127.0.0.1:1/hunter2@127.0.0.1:1/db":    "percent-encode",
		"postgres://u:hunter2@127.0.0.1:1/db?sslmode=nope": "sslmode",
		"sqlite:x.db?cache=shared":                         "no options",
		"sqlite:":                                          "needs the path",
		"sqlite:" + notSQLite + ".missing":                 "no such file",
		"sqlite:" + notSQLite:                              "not a database",
	} {
		_, err := database.Open(t.Context(), address, database.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}
