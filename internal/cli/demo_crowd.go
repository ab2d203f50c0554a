package cli

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

// The demo's buyers come in waves that start together and tail off, as a real crowd does.
var demoWaves = []struct {
	buyers int
	ramp   time.Duration
}{{600, 2 * time.Second}, {900, 4 * time.Second}, {1100, 7 * time.Second}, {1200, 11 * time.Second}, {2400, 36 * time.Second}}

// sendCrowds sends a crowd at a voucher each time that it goes on sale, until ctx ends.
func sendCrowds(ctx context.Context, server *app.App, secret []byte, voucherID string) error {
	changes, err := server.Service.WatchVoucher(ctx, access.Caller{}, voucherID)
	if err != nil && ctx.Err() == nil {
		return err
	}
	// wait reports whether the voucher has gone on or off sale before ctx has ended.
	wait := func(onSale bool) bool {
		for {
			select {
			case <-ctx.Done():
				return false
			case v := <-changes:
				if (v.Status == service.VoucherOnSale) == onSale {
					return true
				}
			}
		}
	}
	for wait(true) {
		selling, stop := context.WithCancel(ctx)
		var crowd errgroup.Group
		for _, wave := range demoWaves {
			crowd.Go(func() error {
				_, err := drill.Crowd{
					URLs: []string{server.URL}, Secret: secret, Buyers: wave.buyers, Ramp: wave.ramp,
					Connections: 16, DoubleTaps: 10, Patience: 15 * time.Second, TimeLimit: time.Minute,
				}.Rush(selling, voucherID)
				return err
			})
		}
		wait(false)
		stop()
		if err := crowd.Wait(); err != nil {
			return err
		}
	}
	return nil
}
