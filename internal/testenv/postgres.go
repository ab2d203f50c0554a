package testenv

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lib/pq"
)

var postgresTestArgs = []string{
	// A killed server loses nothing without fsync; only a dead machine would.
	"-c", "fsync=off",
	"-c", "max_connections=1000",
	// An odd offset shows up code that assumes the database is in UTC.
	"-c", "timezone=Asia/Kathmandu",
}

// StartPostgres starts PostgreSQL with stock settings and any further arguments
// of the postgres program. Its URL names the empty database "postgres".
func StartPostgres(args ...string) (*Server, error) {
	return startPostgres(args, "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
}

// PrivatePostgres starts a PostgreSQL server for one test, with any further
// arguments of the postgres program. Its URL names an empty database.
func PrivatePostgres(t testing.TB, args ...string) *Private {
	t.Helper()
	server, err := StartPostgres(slices.Concat(postgresTestArgs, args)...)
	return own(t, server, err)
}

// startPostgres starts a server on the data directory that one of PostgreSQL's
// tools makes.
func startPostgres(args []string, tool string, toolArgs ...string) (*Server, error) {
	program, err := findPostgres()
	if err != nil {
		return nil, err
	}
	s, err := newServer(program, 1)
	if err != nil {
		return nil, err
	}
	s.URL = "postgres://postgres@" + s.Addr + "/postgres?sslmode=disable"
	s.args = append([]string{"-D", "data", "-h", loopback, "-p", s.ports[0].String(), "-k", ""}, args...)
	s.ready = func(ctx context.Context) error { return execSQL(ctx, s.URL, "SELECT 1") }
	// An immediate shutdown needs crash recovery just as SIGKILL does, but it
	// takes the back ends and the shared memory with it.
	s.crash = syscall.SIGQUIT
	return s.launch(s.leaveRoot, func() error {
		cmd := s.command(filepath.Join(filepath.Dir(program), tool), append(toolArgs, "--pgdata=data")...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", tool, err, output)
		}
		return nil
	})
}

// findPostgres returns the server's real path, beside which lie the tools of the
// same version.
func findPostgres() (string, error) {
	program, err := findProgram("postgres", "/usr/lib/postgresql/*/bin",
		"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin", "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(program)
}

// CreateDatabase makes an empty database on the PostgreSQL server at serverURL
// and returns its URL.
func CreateDatabase(serverURL string) (string, error) {
	u, err := url.Parse(serverURL)
	if err != nil {
		return "", err
	}
	name := "test_" + strings.ToLower(rand.Text())
	if err := execSQL(context.Background(), serverURL, "CREATE DATABASE "+name); err != nil {
		return "", fmt.Errorf("create database: %w", err)
	}
	u.Path = "/" + name
	return u.String(), nil
}

func dropDatabase(serverURL, databaseURL string) error {
	u, err := url.Parse(databaseURL)
	if err != nil {
		return err
	}
	name := pq.QuoteIdentifier(strings.TrimPrefix(u.Path, "/"))
	return execSQL(context.Background(), serverURL, "DROP DATABASE "+name+" WITH (FORCE)")
}

// execSQL runs one statement on a connection of its own.
func execSQL(ctx context.Context, databaseURL, statement string) error {
	db, err := sql.Open("postgres", databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statement)
	return err
}
