package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	handOverRounds    = 3
	handOversEachTurn = 7
	// settleTime lets a waiter be refused and start listening. It must be well
	// above 100 ms: concurrency.Mutex watches from a past revision, and etcd
	// brings such watches up to date only that often.
	settleTime = 250 * time.Millisecond
)

// measureHandOver times a holder's call of unlock until a waiter in another
// client has the lock. Several waiters settle together, and are served in turn.
func (r *row) measureHandOver(ctx context.Context, settle time.Duration) error {
	holder, waiter := r.clients[0], r.clients[1]
	group, ctx := errgroup.WithContext(ctx)
	acquired := make(chan time.Time, handOversEachTurn)
	var unlocks []func() error
	for range handOversEachTurn {
		name := newName()
		unlock, err := holder.lock(ctx, name)
		if err != nil {
			return err
		}
		unlocks = append(unlocks, unlock)
		group.Go(func() error {
			unlock, err := waiter.lock(ctx, name)
			at := time.Now()
			defer func() { acquired <- at }()
			if err != nil {
				return err
			}
			return unlock()
		})
	}
	time.Sleep(settle)
	for _, unlock := range unlocks {
		released := time.Now()
		if err := unlock(); err != nil {
			return err
		}
		r.handOver = append(r.handOver, float64((<-acquired).Sub(released).Microseconds()))
	}
	return group.Wait()
}
