package e2e

import (
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/voucherd/voucherd/internal/database"
)

// This file reaches past the API, to check rows and to cause faults.

// db returns connections of the test's own. SQLite's ignore foreign keys.
func (w *world) db() *sql.DB {
	w.Helper()
	w.opening.Do(func() {
		driver, address := "postgres", w.database
		if path, ok := database.SQLitePath(w.database); ok {
			driver, address = "sqlite", fmt.Sprintf("file:%s?_pragma=busy_timeout(%d)", path, patience.Milliseconds())
		}
		db, err := sql.Open(driver, address)
		must(w, err)
		w.connections = db
		w.Cleanup(func() { must(w, db.Close()) })
	})
	return w.connections
}

func (w *world) exec(statement string, args ...any) {
	w.Helper()
	_, err := w.db().Exec(statement, args...)
	must(w, err)
}

// count takes what follows SELECT count(*) FROM.
func (w *world) count(rows string, args ...any) (n int) {
	w.Helper()
	must(w, w.db().QueryRow("SELECT count(*) FROM "+rows, args...).Scan(&n))
	return n
}

// makeOverdue moves payBy into the past for the unpaid orders with a column's value.
func (w *world) makeOverdue(column, value string) {
	w.Helper()
	w.exec(`UPDATE orders SET pay_by = created_at, expires_at = created_at WHERE status = 'AWAITING_PAYMENT' AND `+column+` = $1`, value)
}

// hold runs a statement in a PostgreSQL transaction that lasts until release.
func (w *world) hold(statement string, args ...any) (release func()) {
	w.Helper()
	tx, err := w.db().Begin()
	must(w, err)
	release = sync.OnceFunc(func() { must(w, tx.Commit()) })
	w.Cleanup(release)
	_, err = tx.Exec(statement, args...)
	must(w, err)
	return release
}

func (w *world) holdVoucher(id string) (release func()) {
	w.Helper()
	return w.hold(`SELECT FROM vouchers WHERE id = $1 FOR NO KEY UPDATE`, id)
}

// waiting reports whether a PostgreSQL connection is waiting for the given event.
func (w *world) waiting(event string) bool {
	w.Helper()
	return w.count(`pg_stat_activity WHERE datname = current_database() AND wait_event = $1`, event) > 0
}

// afterInsert has PostgreSQL run PL/pgSQL for each new row that meets a condition.
func (w *world) afterInsert(table, condition, body string) (remove func()) {
	w.Helper()
	w.exec(fmt.Sprintf(`CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; RETURN NULL; END $$;
		CREATE TRIGGER fault AFTER INSERT ON %s FOR EACH ROW WHEN (%s) EXECUTE FUNCTION fault()`, body, table, condition))
	return func() { w.exec(`DROP FUNCTION fault CASCADE`) }
}

// refusal is the text of the errors that refuseInserts causes.
const refusal = "refused_by_a_trigger"

// refuseInserts has either database treat some new rows as breaking a constraint.
func (w *world) refuseInserts(table, condition string) (remove func()) {
	w.Helper()
	if w.postgres {
		return w.afterInsert(table, condition, `RAISE check_violation USING MESSAGE = '`+refusal+`', DETAIL = NEW::text`)
	}
	w.exec(fmt.Sprintf(`CREATE TRIGGER fault AFTER INSERT ON %s WHEN %s BEGIN SELECT RAISE(ABORT, '%s'); END`, table, condition, refusal))
	return func() { w.exec(`DROP TRIGGER fault`) }
}

// sqlTime gives an RFC 3339 time in the form that the database stores.
func (w *world) sqlTime(text string) any {
	w.Helper()
	t, err := time.Parse(time.RFC3339Nano, text)
	must(w, err)
	if w.postgres {
		return t
	}
	return t.UnixMicro()
}
