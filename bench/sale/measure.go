package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/bench/internal/rig"
	"github.com/voucherd/voucherd/service"
)

// warmUpBuyers open the pools and fill the query cache before the clock starts.
const warmUpBuyers = 256

// A turn is one measurement of one setup.
type turn struct {
	// rate is what comparisons use.
	rate, answers, committed float64
	// count is of answers.
	count float64
	// median and p99 are of the outcome that the setup is about.
	median, p99 time.Duration
	// refusalP99 is of UNAVAILABLE.
	refusalP99 time.Duration
	// serverCPU is for each answer, and memory is the first replica's at the end.
	serverCPU time.Duration
	memory    float64
	// idle is the share of the machine's processor time that nothing used.
	idle float64
	// rowsRead is how many rows and index entries of orders PostgreSQL read for
	// each order. It shows a plan that gets worse as the table grows.
	rowsRead float64
	// lag is how late a sideshow finished.
	lag time.Duration
}

const rowsReadSQL = `SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'orders')
FROM pg_stat_user_tables WHERE relname = 'orders'`

func (b *bench) measure(ctx context.Context, s setup) (t turn, err error) {
	b.turns++
	st, err := b.newStore(ctx, s)
	if err != nil {
		return t, err
	}
	load := rig.Load{
		Buyers: b.buyers[warmUpBuyers:], Connections: s.connections, Duration: b.duration,
		PerSecond: s.perSecond, Query: s.query, Persisted: s.persisted,
	}
	if s.long {
		load.Duration *= 2
	}
	var side show
	if s.beside != nil {
		if side, err = s.beside(b, st, &load); err != nil {
			return t, err
		}
		defer side.close()
	}
	defer func() {
		for _, server := range load.Servers {
			err = errors.Join(err, server.Stop())
		}
		if err == nil && st.driver == "postgres" && !s.stored { // a connection reports its counts as it closes
			var read float64
			read, err = st.number(ctx, rowsReadSQL)
			t.rowsRead = read / t.count
		}
		err = errors.Join(err, b.discard(ctx, st), b.flushRedis(ctx))
	}()
	for range s.replicas {
		server, err := rig.Start(s.design, append(side.flags, st.flags...)...)
		if err != nil {
			return t, err
		}
		load.Servers = append(load.Servers, server)
	}
	if load.Vouchers, err = b.prepare(ctx, s, st, load.Servers[0]); err != nil {
		return t, err
	}
	warmUp := load
	warmUp.Buyers, warmUp.Connections = b.buyers[:warmUpBuyers], warmUpBuyers
	if _, err := warmUp.Run(); err != nil {
		return t, err
	}
	if side.begin == nil {
		return b.run(ctx, s, st, load)
	}
	end, err := side.begin(ctx)
	if err != nil {
		return t, err
	}
	if t, err = b.run(ctx, s, st, load); err == nil {
		t.lag, err = end()
	}
	return t, err
}

// prepare shapes the database for the setup and returns the vouchers to buy.
func (b *bench) prepare(ctx context.Context, s setup, st store, server *rig.Server) ([]string, error) {
	if s.design != "" {
		if err := execute(ctx, st.driver, st.source, baselineSQL); err != nil {
			return nil, err
		}
	}
	if s.sql != "" {
		if err := execute(ctx, st.driver, st.source, s.sql); err != nil {
			return nil, err
		}
	}
	stock := len(b.buyers)
	if s.soldOut {
		stock = warmUpBuyers
	}
	ids := make([]string, s.vouchers)
	for i := range ids {
		ids[i] = fmt.Sprint("turn-", b.turns, "-", i)
		if err := server.CreateVoucher(ids[i], stock); err != nil {
			return nil, err
		}
	}
	if s.design == "stream" {
		return ids, b.stockStream(ctx, ids[0], stock)
	}
	return ids, nil
}

func (b *bench) run(ctx context.Context, s setup, st store, load rig.Load) (t turn, err error) {
	before, err := readCounters(ctx, st, load.Servers)
	if err != nil {
		return t, err
	}
	var profiling errgroup.Group
	if b.profile != "" {
		profiling.Go(func() error { return b.saveProfile(load.Servers[0]) })
	}
	result, idle, err := runTimed(ctx, load)
	if err = errors.Join(err, profiling.Wait()); err != nil {
		return t, err
	}
	after, err := readCounters(ctx, st, load.Servers)
	if err != nil {
		return t, err
	}

	outcome := service.Purchased
	if s.soldOut {
		outcome = service.SoldOut
	}
	wanted, seconds, rows := result.Latencies[string(outcome)], result.Elapsed.Seconds(), after.rows-before.rows
	if outcome == service.Purchased && s.design != "stream" && float64(len(wanted)) > rows {
		return t, fmt.Errorf("%d buyers were told that they had won, and %.0f orders are stored", len(wanted), rows)
	}
	t = turn{
		rate: float64(len(wanted)) / seconds, answers: float64(result.Answers()) / seconds, committed: rows / seconds,
		count: float64(result.Answers()), idle: idle,
		median: rig.Percentile(wanted, 0.5), p99: rig.Percentile(wanted, 0.99),
		refusalP99: rig.Percentile(result.Latencies[string(service.Unavailable)], 0.99),
		serverCPU:  time.Duration((after.cpuSeconds - before.cpuSeconds) / float64(result.Answers()) * float64(time.Second)),
	}
	t.memory, err = load.Servers[0].Metric("process_resident_memory_bytes")
	return t, err
}

// runTimed also returns the share of the machine that was idle meanwhile.
func runTimed(ctx context.Context, load rig.Load) (result rig.Result, idle float64, err error) {
	if _, err := cpu.PercentWithContext(ctx, 0, false); err != nil { // each call reports on the time since the last
		return result, 0, err
	}
	if result, err = load.Run(); err != nil {
		return result, 0, err
	}
	used, err := cpu.PercentWithContext(ctx, 0, false)
	if err != nil {
		return result, 0, err
	}
	return result, 1 - used[0]/100, nil
}

type counters struct{ rows, cpuSeconds float64 }

func readCounters(ctx context.Context, st store, servers []*rig.Server) (c counters, err error) {
	for _, server := range servers {
		seconds, err := server.Metric("process_cpu_seconds_total")
		if err != nil {
			return c, err
		}
		c.cpuSeconds += seconds
	}
	c.rows, err = st.number(ctx, "SELECT count(*) FROM orders")
	return c, err
}

func (b *bench) saveProfile(server *rig.Server) error {
	response, err := http.Get(fmt.Sprintf("%s/debug/pprof/profile?seconds=%d", server.OpsURL, b.duration/time.Second))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	return errors.Join(err, os.WriteFile(b.profile, profile, 0o600))
}
