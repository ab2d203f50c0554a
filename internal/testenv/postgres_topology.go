package testenv

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
)

// PostgresPair is a primary whose commits wait for its standby. While the
// standby is killed or frozen, commits on the primary hang.
type PostgresPair struct {
	Primary, Standby *Private
}

// PostgresWithStandby starts a primary and a synchronous standby, and waits
// until commits are replicated.
func PostgresWithStandby(t testing.TB) *PostgresPair {
	t.Helper()
	// Settings on the command line are not copied to the standby, which therefore
	// commits alone once promoted.
	primary := PrivatePostgres(t, "-c", "synchronous_standby_names=*")
	server, err := startPostgres(postgresTestArgs, "pg_basebackup",
		"--dbname="+primary.URL, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	standby := own(t, server, err)
	must(t, poll(t.Context(), func(ctx context.Context) error {
		return execSQL(ctx, primary.URL,
			`DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync'), 'no synchronous standby'; END $$`)
	}))
	return &PostgresPair{Primary: primary, Standby: standby}
}

// Promote makes the standby a primary and waits until it takes writes. Kill the
// old primary first, as a real failover would.
func (p *PostgresPair) Promote() {
	t := p.Standby.t
	t.Helper()
	must(t, execSQL(t.Context(), p.Standby.URL, `DO $$ BEGIN ASSERT pg_promote(), 'promotion timed out'; END $$`))
}

// PgBouncer starts PgBouncer in transaction mode in front of the database at
// databaseURL. Its URL reaches the same database through the pool. Settings are
// further lines of the [pgbouncer] section, such as "default_pool_size = 2".
func PgBouncer(t testing.TB, databaseURL string, settings ...string) *Private {
	t.Helper()
	server, err := startPgBouncer(databaseURL, settings)
	return own(t, server, err)
}

func startPgBouncer(databaseURL string, settings []string) (*Server, error) {
	database, err := url.Parse(databaseURL)
	if err != nil {
		return nil, err
	}
	program, err := findProgram("pgbouncer", "/usr/sbin")
	if err != nil {
		return nil, err
	}
	s, err := newServer(program, 1)
	if err != nil {
		return nil, err
	}
	upstream := fmt.Sprintf("host=%s port=%s user=%s", database.Hostname(), database.Port(), database.User.Username())
	if password, ok := database.User.Password(); ok {
		upstream += " password=" + password
	}
	config := append([]string{
		"[databases]",
		"* = " + upstream,
		"[pgbouncer]",
		"listen_addr = " + loopback,
		"listen_port = " + s.ports[0].String(),
		"unix_socket_dir =",
		"auth_type = any",
		"pool_mode = transaction",
		"max_client_conn = 500",
	}, settings...)

	database.Host = s.Addr
	s.URL = database.String()
	s.args = []string{"pgbouncer.ini"}
	return s.launch(s.leaveRoot, func() error {
		// The server may be another user; the directory keeps everyone else out.
		return os.WriteFile(s.path("pgbouncer.ini"), []byte(strings.Join(config, "\n")+"\n"), 0o644)
	})
}
