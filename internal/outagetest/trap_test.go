package outagetest

import (
	"database/sql"
	"errors"
	"fmt"
)

// A step is where in its transaction a batch of purchases is caught.
type step string

const (
	// With the voucher's row locked and more statements to send.
	midTransaction step = "NOT DEFERRABLE"
	// With COMMIT received, and neither done nor answered.
	midCommit step = "INITIALLY DEFERRED"
)

const trapSQL = `
CREATE FUNCTION wait_for_test() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
  AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER trap AFTER UPDATE ON vouchers %s FOR EACH ROW
  WHEN (NEW.stock * 2 < NEW.total_stock) EXECUTE FUNCTION wait_for_test();
SELECT pg_advisory_lock(1)`

// A batch is the transaction that sells the middle unit, held up until release.
// Until then the sale can neither end nor go on.
type batch struct {
	d    *deployment
	trap *sql.Conn
	// id is the transaction's, and replica is who is running it.
	id      string
	replica *replica
}

// sellHalf starts a sale and returns when it is caught halfway.
func (d *deployment) sellHalf(at step) (*sale, *batch) {
	t := d.t
	t.Helper()
	trap, err := d.connect().Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { trap.Close() })
	_, err = trap.ExecContext(t.Context(), fmt.Sprintf(trapSQL, at))
	must(t, err)

	s, b := d.sell(nil), &batch{d: d, trap: trap}
	s.await("half of the stock to sell", func() bool {
		var number int
		err := trap.QueryRowContext(t.Context(), `SELECT backend_xid, application_name FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event = 'advisory' AND backend_xid IS NOT NULL`).Scan(&b.id, &number)
		if errors.Is(err, sql.ErrNoRows) {
			return false
		}
		must(t, err)
		b.replica = d.replicas[number]
		return true
	})
	return s, b
}

func (b *batch) release() {
	b.d.t.Helper()
	_, err := b.trap.ExecContext(b.d.t.Context(), "SELECT pg_advisory_unlock(1)")
	must(b.d.t, err)
}

// winners returns the users whose orders the batch committed.
func (b *batch) winners() []string {
	b.d.t.Helper()
	return b.d.column("SELECT user_id FROM orders WHERE xmin::text = $1", b.id)
}
