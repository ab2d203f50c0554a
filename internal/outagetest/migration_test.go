package outagetest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/testenv"
)

const startingTogether = 4

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		database := testenv.Postgres(t)
		startDuringMigration(t, database, database)
	})
	t.Run("pgbouncer with fewer connections than replicas", func(t *testing.T) {
		t.Parallel()
		database := testenv.Postgres(t)
		startDuringMigration(t, database, testenv.PgBouncer(t, database, "default_pool_size = 3").URL)
	})
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		d := &deployment{t: t, database: "sqlite:" + filepath.Join(t.TempDir(), "new.db")}
		d.launch(startingTogether, d.database)
		d.expectOneMigration()
	})
}

// startDuringMigration holds up the first replica's migration, by creating a
// table of the same name, until the others have had time to arrive.
func startDuringMigration(t *testing.T, database, via string) {
	d := &deployment{t: t, database: database}
	rival, err := d.connect().BeginTx(t.Context(), nil)
	must(t, err)
	_, err = rival.ExecContext(t.Context(), "CREATE TABLE vouchers ()")
	must(t, err)
	d.launch(startingTogether, via)
	await(t, "a migration to start", func() bool {
		return len(d.column("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'")) > 0
	})
	time.Sleep(time.Second) // a replica that is later than this only makes the test easier
	must(t, rival.Rollback())
	d.expectOneMigration()
}

func (d *deployment) expectOneMigration() {
	d.t.Helper()
	d.awaitServing()
	migrated := 0
	for _, r := range d.replicas {
		d.sellOne(r)
		if r.logged("migrated the database") {
			migrated++
		}
	}
	if migrated != 1 {
		d.t.Errorf("%d replicas migrated", migrated)
	}
}
