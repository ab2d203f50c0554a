// Package drill rehearses a drop against a running deployment, as a client.
//
// [Run] makes a rehearsal voucher, sends a [Crowd] at it, and gives what the
// buyers were told and what the server then holds to [Check]. A Crowd can also
// be sent at a voucher that already exists.
package drill

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Run rehearses a sale of the given number of units, and leaves its voucher
// ended. A broken promise is in the report: an error means there is no verdict.
func Run(ctx context.Context, crowd Crowd, units int) (*Report, error) {
	crowd, err := crowd.clean()
	if err != nil {
		return nil, err
	}
	if units < 1 || units > MaxBuyers {
		return nil, fmt.Errorf("--units: must be from 1 to %d, not %d", MaxBuyers, units)
	}
	admin := newAdmin(crowd)
	defer admin.hangUp()
	// The voucher ends by itself if the drill is killed before it can end it.
	voucherID, err := admin.createVoucher(ctx, units, 2*crowd.TimeLimit+time.Hour)
	if err != nil {
		return nil, err
	}

	var history *History
	if err = admin.findOnEveryURL(ctx, voucherID); err == nil {
		history = crowd.rush(ctx, voucherID)
		crowd.winnersAskAgain(ctx, history)
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("the drill was stopped: %w", context.Cause(ctx))
	}
	// Ending the sale waits for any purchase that is committing, so the books stand still.
	if err := errors.Join(err, admin.endSale(context.WithoutCancel(ctx), voucherID)); err != nil {
		return nil, err
	}
	books, err := admin.readBooks(ctx, voucherID, units+crowd.Buyers)
	if err != nil {
		return nil, err
	}
	return newReport(crowd, units, history, books), nil
}
