package database

import "context"

// The function's snapshot is its own, and so is later than the lock.
const holdFreeSalesSQL = `SELECT at, voucher, bought
FROM unnest($1::varchar[], $2::text[], $3::text[]) AS asked (sale, buyers, requests),
  LATERAL (SELECT id FROM vouchers WHERE id = sale AND highest_limit <= $4 FOR NO KEY UPDATE SKIP LOCKED) AS held,
  LATERAL sale_standing(held.id, buyers::varchar[], requests::varchar[], false)`

// fewOrders is the most that a buyer may have of a voucher that is quick to read.
const fewOrders = 20

// WriteQuickSales is WriteSale for several vouchers, whose standings it gives by
// id. So that none delays the rest, it passes over one whose row is held or whose
// buyers could have many orders, and fails sooner than wait for another lock.
// SQLite has one writer, which any delay holds up anyway.
func (db *DB) WriteQuickSales(ctx context.Context, questions []Question, work func(context.Context, *Session, map[string]Standing) error) error {
	begin, hold := db.engine.beginWrite, (*Session).portableStandings
	if db.isPostgres() {
		begin, hold = begin+";\nSET LOCAL lock_timeout = 100", (*Session).holdFreeSales
	}
	return db.transact(ctx, db.writers, statement(begin), func(ctx context.Context, s *Session) error {
		held, err := hold(s, ctx, questions)
		if err != nil {
			return err
		}
		return work(ctx, s, held)
	})
}

func (s *Session) holdFreeSales(ctx context.Context, questions []Question) (map[string]Standing, error) {
	var sales, buyers, requests []string
	for _, q := range questions {
		sales, buyers, requests = append(sales, q.VoucherID), append(buyers, textArray(q.Buyers)), append(requests, textArray(q.RequestIDs))
	}
	rows, err := s.conn.QueryContext(ctx, holdFreeSalesSQL, textArray(sales), textArray(buyers), textArray(requests), fewOrders)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	held := make(map[string]Standing, len(questions))
	for rows.Next() {
		standing, err := scanStanding(rows.Scan)
		if err != nil {
			return nil, err
		}
		held[standing.Voucher.ID] = standing
	}
	return held, rows.Err()
}

func (s *Session) portableStandings(ctx context.Context, questions []Question) (map[string]Standing, error) {
	held := make(map[string]Standing, len(questions))
	for _, q := range questions {
		standing, err := s.portableStanding(ctx, q)
		if err != nil {
			return nil, err
		}
		if standing.Voucher != nil {
			held[q.VoucherID] = standing
		}
	}
	return held, nil
}
