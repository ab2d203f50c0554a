package service

import (
	"context"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
)

// The losing path. When a batch that holds a voucher's row finds the voucher
// closed or missing, Service.closed keeps a note of it, and later claims are
// answered by a read, with no lock and no write.
//
// The note proves that no purchase was still committing when the voucher
// closed. That holds for as long as the database shows the same version and
// status, so the note only picks the path: answers come from the database.

// maxClosedNotes bounds the notes. Losing one costs a single locked batch.
const maxClosedNotes = 4096

// A lookup is the answer to a claim from a read alone. Unless it is settled,
// a purchase still committing could make it untrue.
type lookup struct {
	Purchase
	settled bool
}

func (s *Service) look(ctx context.Context, voucherID string, c claim) (lookup, error) {
	ctx, cancel := context.WithTimeout(ctx, batchWait)
	defer cancel()
	return s.lookups.Do(ctx, voucherID, c)
}

func (s *Service) lookUp(voucherID string, calls []*batch.Call[claim, lookup]) (err error) {
	ctx, done := s.metrics.lookupBatches.begin(voucherID, len(calls))
	defer func() { done(err) }()

	note, noted := s.closed.Get(voucherID) // before the read, which must be the later of the two
	standing, err := s.db.Standing(ctx, voucherID, buyersOf(calls))
	if err != nil {
		return err
	}
	row, stillClosed := recall(note, standing)
	if stillClosed = stillClosed && noted; !stillClosed {
		s.closed.Remove(voucherID)
		if len(standing.Orders) == 0 {
			return nil // no winner is waiting to be told
		}
		rows, err := s.catalogue.readVouchers(ctx, []string{voucherID})
		if err != nil {
			return err
		}
		row = rows[voucherID]
	}
	sale := s.newSale(row, standing)
	for _, call := range calls {
		answer := sale.answer(call.Request)
		call.Result = lookup{Purchase: answer, settled: stillClosed || answer.Outcome == AlreadyPurchased}
	}
	return nil
}

// recall brings a note (nil for a missing voucher) up to date, and reports
// whether the voucher is still closed for the same reason.
func recall(note *Voucher, standing database.Standing) (*ent.Voucher, bool) {
	if note == nil {
		return nil, standing.Version == 0
	}
	row := *note.Voucher
	row.Stock, row.HeldStock = standing.Stock, standing.HeldStock
	return &row, standing.Version == note.Version && voucherStatus(&row, standing.Now) == note.Status
}
