package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/voucherd/voucherd/bench/internal/rig"
	"github.com/voucherd/voucherd/internal/testenv"
)

// A bench is what all turns share.
type bench struct {
	settings
	postgres, redis, etcd *testenv.Server
	folder                string
	buyers                rig.Buyers
	// stored is the database with a million orders.
	stored string
	turns  int
	// provider is made on first use, because signing its tokens is slow.
	provider *provider
}

// newBench returns a bench to close even with an error.
func newBench(ctx context.Context, s settings, chosen []setup) (b *bench, err error) {
	b = &bench{settings: s}
	if b.folder, err = os.MkdirTemp("", "voucherd-bench-"); err != nil {
		return b, err
	}
	if b.postgres, err = testenv.StartPostgres(); err != nil {
		return b, err
	}
	if b.redis, err = testenv.StartRedis(); err != nil {
		return b, err
	}
	if slices.ContainsFunc(chosen, func(s setup) bool { return s.backEnd == postgresAndEtcd }) {
		if b.etcd, err = testenv.StartEtcd(); err != nil {
			return b, err
		}
	}
	if slices.ContainsFunc(chosen, func(s setup) bool { return s.stored }) {
		fmt.Fprintln(os.Stderr, "storing a million orders")
		if b.stored, err = testenv.CreateDatabase(b.postgres.URL); err != nil {
			return b, err
		}
		if err = rig.Seed(ctx, b.stored, 1_000_000); err != nil {
			return b, err
		}
		// As autovacuum would have done between one sale and the next.
		if err = execute(ctx, "postgres", b.stored, "VACUUM ANALYZE"); err != nil {
			return b, err
		}
	}
	b.buyers, err = rig.NewBuyers(warmUpBuyers + int(100_000*s.duration.Seconds()))
	return b, err
}

func (b *bench) close() {
	for _, server := range []*testenv.Server{b.postgres, b.redis, b.etcd} {
		if server != nil {
			server.Stop()
		}
	}
	_ = os.RemoveAll(b.folder)
}

// A store is one turn's database and lock service.
type store struct {
	driver, source string
	flags          []string
}

func (b *bench) newStore(ctx context.Context, s setup) (st store, err error) {
	if s.backEnd == sqliteAndMemory {
		path := filepath.Join(b.folder, fmt.Sprint(b.turns, ".db"))
		return store{driver: "sqlite", source: path + "?_pragma=busy_timeout(5000)", flags: []string{"--database=sqlite:" + path}}, nil
	}
	st = store{driver: "postgres", source: b.stored}
	if !s.stored {
		if st.source, err = testenv.CreateDatabase(b.postgres.URL); err != nil {
			return st, err
		}
	}
	lock := b.redis
	if s.backEnd == postgresAndEtcd {
		lock = b.etcd
	}
	st.flags = []string{"--database=" + st.source, "--lock=" + lock.URL}
	return st, execute(ctx, st.driver, st.source, "CHECKPOINT") // so that no turn pays for the one before
}

// discard keeps autovacuum from working on a finished turn during a later one.
func (b *bench) discard(ctx context.Context, st store) error {
	if st.driver != "postgres" {
		return nil
	}
	if st.source == b.stored {
		return execute(ctx, st.driver, st.source, "VACUUM ANALYZE")
	}
	return execute(ctx, st.driver, st.source, "DROP SCHEMA public CASCADE")
}

// stockStream gives the stream design its copy of the stock.
func (b *bench) stockStream(ctx context.Context, voucherID string, stock int) error {
	client := redis.NewClient(&redis.Options{Addr: b.redis.Addr})
	defer client.Close()
	return client.Set(ctx, stockKey(voucherID), stock, 0).Err()
}

func (b *bench) flushRedis(ctx context.Context) error {
	client := redis.NewClient(&redis.Options{Addr: b.redis.Addr})
	defer client.Close()
	return client.FlushDB(ctx).Err()
}

func execute(ctx context.Context, driver, source, statements string) error {
	db, err := sql.Open(driver, source)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statements)
	return err
}

func (st store) number(ctx context.Context, query string) (n float64, err error) {
	db, err := sql.Open(st.driver, st.source)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	err = db.QueryRowContext(ctx, query).Scan(&n)
	return n, err
}
