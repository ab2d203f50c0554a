package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/locker"
)

const (
	heldLocks = 10_000
	// heldTTL has every lock renewed once a second.
	heldTTL = 3 * time.Second
)

// holdingCost is what heldLocks idle locks cost this process.
type holdingCost struct {
	bytesPerLock int64
	goroutines   int
	// cpuPerRenewal is the processor time to renew all of them once.
	cpuPerRenewal time.Duration
}

// measureHolding holds the locks for a whole lease, and fails if one is lost.
func measureHolding(ctx context.Context, open opener, url string) (cost holdingCost, err error) {
	locks, err := open(ctx, url, locker.Config{TTL: heldTTL})
	if err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, locks.Close()) }()

	held := make([]*locker.Lock, heldLocks)
	heapBefore, goroutinesBefore := liveHeap(), runtime.NumGoroutine()
	var group errgroup.Group
	group.SetLimit(crowd)
	for i := range held {
		group.Go(func() (err error) {
			held[i], err = locks.Acquire(ctx, newName())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return cost, err
	}
	cost.bytesPerLock = (liveHeap() - heapBefore) / heldLocks
	cost.goroutines = max(0, runtime.NumGoroutine()-goroutinesBefore)

	cpuBefore := cpuTime()
	time.Sleep(heldTTL)
	cost.cpuPerRenewal = (cpuTime() - cpuBefore) / 3
	for _, lock := range held {
		if err := context.Cause(lock.Context()); err != nil {
			return cost, fmt.Errorf("hold %s: %w", lock.Name(), err)
		}
	}
	return cost, nil
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first only sets aside what pools hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
