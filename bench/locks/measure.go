package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const crowd = 256

// A row gathers one library's samples.
type row struct {
	library
	clients [2]client

	alone, crowded []float64 // pairs of lock and unlock per second, by round
	handOver       []float64 // microseconds
}

func (r *row) measureAlone(ctx context.Context, duration time.Duration) error {
	alone, err := throughput(ctx, r.clients[0], 1, duration)
	r.alone = append(r.alone, alone)
	return err
}

func (r *row) measureCrowded(ctx context.Context, duration time.Duration) error {
	crowded, err := throughput(ctx, r.clients[0], crowd, duration)
	r.crowded = append(r.crowded, crowded)
	return err
}

// takeTurns measures each library in each round, with a different one going first.
func takeTurns(ctx context.Context, rows []row, rounds int, duration time.Duration, measure func(*row, context.Context, time.Duration) error) error {
	for round := range rounds {
		for turn := range rows {
			r := &rows[(round+turn)%len(rows)]
			pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("library", r.name)))
			if err := measure(r, ctx, duration); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

var names atomic.Int64

// newName never repeats, as buyers in a sale mostly do not.
func newName() string { return "lock:order:" + strconv.FormatInt(names.Add(1), 10) }

// throughput returns the pairs of lock and unlock per second, on distinct names.
func throughput(ctx context.Context, c client, goroutines int, duration time.Duration) (float64, error) {
	runtime.GC() // so that no library pays for the garbage of the one before
	var pairs atomic.Int64
	var over atomic.Bool
	var group errgroup.Group
	start := time.Now()
	time.AfterFunc(duration, func() { over.Store(true) })
	for range goroutines {
		group.Go(func() error {
			// A context of its own, as a request has, keeps goroutines off a shared mutex.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for !over.Load() {
				unlock, err := c.lock(ctx, newName())
				if err != nil {
					return err
				}
				if err := unlock(); err != nil {
					return err
				}
				pairs.Add(1)
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(pairs.Load()) / time.Since(start).Seconds(), err
}
