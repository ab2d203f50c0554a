package service

import (
	"github.com/voucherd/voucherd/internal/batch"
)

// The losing path. When a batch that holds a voucher's row finds the voucher
// closed, Service.closed keeps a note of it, and later claims are
// answered by a read, with no lock and no write.
//
// The note proves that no purchase was still committing when the voucher
// closed. That holds for as long as the database shows the same version and
// status, so the note only picks the path: answers come from the database.

// maxClosedNotes bounds the notes. Losing one costs a single locked batch.
const maxClosedNotes = 4096

type note struct {
	version int64
	status  VoucherStatus
}

func noteOf(v *Voucher) note {
	if v == nil {
		return note{}
	}
	return note{version: v.Version, status: v.Status}
}

// A lookup is the answer to a claim from a read alone. Unless it is settled,
// a purchase still committing could make it untrue.
type lookup struct {
	Purchase
	settled bool
}

func (s *Service) lookUp(voucherID string, calls []*batch.Call[claim, lookup]) (err error) {
	if calls = batch.Wanted(calls); len(calls) == 0 {
		return nil
	}
	ctx, done := s.metrics.lookupBatches.begin(voucherID)
	defer func() { done(len(calls), err) }()

	before, noted := s.closed.Get(voucherID) // before the read, which must be the later of the two
	standing, err := s.db.ReadSale(ctx, questionOf(voucherID, calls))
	if err != nil {
		return err
	}
	sale := s.newSale(standing)
	stillClosed := noted && before == noteOf(sale.voucher)
	if noted && !stillClosed {
		s.closed.Remove(voucherID)
	}
	for _, call := range calls {
		answer := sale.answer(call.Request)
		call.Result = lookup{Purchase: answer, settled: stillClosed || answer.Outcome == AlreadyPurchased}
	}
	return nil
}
