package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/bench/internal/rig"
)

const (
	stock = 10_000_000
	// stampEvery is out of step with the server's rounds, so stamps fall all over them.
	stampEvery = 330 * time.Millisecond
)

type sale struct {
	server *rig.Server
	buyers rig.Buyers
	turns  int
}

type turn struct {
	// orders and updates are per second, the latter for each subscriber.
	orders, updates float64
	purchaseP99     time.Duration
	// A delay runs from sending an edit until a subscriber has it.
	delayP50, delayP99 time.Duration
	memory             float64
}

// measure sells a new voucher flat out, and fails unless every subscriber then has its final stock.
func (s *sale) measure(ctx context.Context, subscribers int, duration time.Duration) (t turn, err error) {
	s.turns++
	id := fmt.Sprint("live-", s.turns)
	if err := s.server.CreateVoucher(id, stock); err != nil {
		return t, err
	}
	crowd, err := subscribe(ctx, s.server, id, subscribers)
	defer crowd.leave()
	if err != nil {
		return t, err
	}

	selling, stop := context.WithTimeout(ctx, duration)
	defer stop()
	var stamping errgroup.Group
	stamping.Go(func() error { return s.stamp(selling, id) })
	result, err := rig.Load{
		Servers: []*rig.Server{s.server}, Vouchers: []string{id}, Buyers: s.buyers, Connections: 256, Duration: duration,
	}.Run()
	updates := crowd.updates.Load()
	if err := errors.Join(err, stamping.Wait(), ctx.Err()); err != nil {
		return t, err
	}
	won := result.Latencies["PURCHASED"]
	if len(won) != result.Answers() {
		return t, fmt.Errorf("only %d of %d purchases succeeded", len(won), result.Answers())
	}
	if t.memory, err = s.server.Metric("process_resident_memory_bytes"); err != nil {
		return t, err
	}
	delays, err := crowd.await(stock - len(won))

	t.orders, t.purchaseP99 = float64(len(won))/result.Elapsed.Seconds(), rig.Percentile(won, 0.99)
	t.updates = float64(updates) / float64(max(1, subscribers)) / result.Elapsed.Seconds()
	t.delayP50, t.delayP99 = rig.Percentile(delays, 0.5), rig.Percentile(delays, 0.99)
	return t, err
}

// stamp keeps writing the time into the voucher's title, by which subscribers know their delay.
func (s *sale) stamp(ctx context.Context, id string) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(stampEvery):
		}
		edit := fmt.Sprintf(`mutation { updateVoucher(id: %q, input: {title: "%d"}) { userErrors { message } } }`, id, time.Now().UnixNano())
		if _, err := s.server.Call(rig.Admin, edit); err != nil {
			return err
		}
	}
}
