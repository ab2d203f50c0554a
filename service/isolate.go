package service

import (
	"errors"

	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
)

// isolateRejected keeps a value that the database refuses from failing anyone
// but its sender, by running the halves of the batch apart.
//
// A lone call gets a second try. What it collided with, such as the same
// payment reference under another voucher, has committed by then and is seen.
func isolateRejected[Req, Res any](run batch.Func[string, Req, Res]) batch.Func[string, Req, Res] {
	var isolating batch.Func[string, Req, Res]
	isolating = func(voucherID string, calls []*batch.Call[Req, Res]) error {
		err := run(voucherID, calls)
		if !errors.Is(err, database.ErrRejected) {
			return err
		}
		if len(calls) == 1 {
			return run(voucherID, calls)
		}
		middle := len(calls) / 2
		for _, half := range [][]*batch.Call[Req, Res]{calls[:middle], calls[middle:]} {
			if err := isolating(voucherID, half); err != nil {
				for _, call := range half {
					call.Err = err
				}
			}
		}
		return nil
	}
	return isolating
}
