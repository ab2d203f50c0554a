package service

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/voucher"
	"github.com/voucherd/voucherd/internal/batch"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// catalogue serves the reads that a whole crowd polls before a start.
type catalogue struct {
	db       *database.DB
	clock    *recent[struct{}, clockReading]
	vouchers *recent[string, *ent.Voucher]
	// There are a dozen front pages and no end of other ones, so a flood of
	// those must not hold these up.
	frontPages, otherPages *recent[voucherListing, Page[Voucher]]

	// existing remembers for good, since vouchers are never deleted.
	existing *lru.Cache[string, struct{}]
	unknown  *batch.Queue[struct{}, string, bool]
}

// A clockReading pairs the database's time with this machine's.
type clockReading struct{ database, local time.Time }

// A voucherListing names one page of vouchers. Empty filters match all.
type voucherListing struct {
	status     VoucherStatus
	shopID     string
	rehearsals bool
	first      int
	after      place
}

func newCatalogue(db *database.DB) *catalogue {
	c := &catalogue{db: db}
	c.clock = newRecent(batchSize, c.readClock)
	c.vouchers = newRecent(4096, c.readVouchers)
	c.frontPages, c.otherPages = newRecent(16, c.readPages), newRecent(512, c.readPages)
	c.existing = newLRU[string, struct{}](1 << 16)
	c.unknown = batch.NewQueue(batch.Limits{Size: batchSize, Waiting: DefaultQueue, Time: batchWait}, c.findVouchers)
	return c
}

// forget lets an edit show at once on the replica that made it.
func (c *catalogue) forget(id string) {
	c.vouchers.entries.Remove(id)
	c.frontPages.entries.Purge()
	c.otherPages.entries.Purge()
}

// exists is never stale. Asking for any number of made-up ids costs one shared read.
func (c *catalogue) exists(ctx context.Context, id string) (bool, error) {
	if c.existing.Contains(id) {
		return true, nil
	}
	return c.unknown.Do(ctx, struct{}{}, id)
}

func (c *catalogue) findVouchers(_ struct{}, calls []*batch.Call[string, bool]) error {
	rows, err := c.readVouchers(context.Background(), pluck(calls, func(call *batch.Call[string, bool]) string { return call.Request }))
	for _, call := range calls {
		if call.Result = rows[call.Request] != nil; call.Result {
			c.existing.Add(call.Request, struct{}{})
		}
	}
	return err
}

// Now returns the time by the database's clock, which sales are judged by. It
// errs on the early side, so a countdown never ends before its sale starts.
func (s *Service) Now(ctx context.Context) (time.Time, error) {
	return s.catalogue.now(ctx, false)
}

func (c *catalogue) now(ctx context.Context, exact bool) (time.Time, error) {
	reading, err := c.clock.read(ctx, struct{}{}, exact)
	return reading.database.Add(time.Since(reading.local)).Truncate(time.Microsecond), err
}

// Voucher returns a voucher, or nil. Only for an admin is it never stale.
func (s *Service) Voucher(ctx context.Context, caller access.Caller, id string) (*Voucher, error) {
	var v validation
	if id = v.line("id", id, maxID); v.err() != nil {
		return nil, v.err()
	}
	row, err := s.catalogue.vouchers.read(ctx, id, caller.Has(access.Admin))
	if err != nil || !visible(row, caller) {
		return nil, err
	}
	// By the remembered clock, a voucher that an admin has just put on sale may not have started.
	now, err := s.catalogue.now(ctx, caller.Has(access.Admin))
	return voucherAt(row, now), err
}

// VoucherFilter narrows a list of vouchers. A nil field matches all.
type VoucherFilter struct {
	Status *VoucherStatus
	ShopID *string
}

// Vouchers lists vouchers, newest first. Only for an admin is it never stale.
func (s *Service) Vouchers(ctx context.Context, caller access.Caller, filter VoucherFilter, page PageRequest) (Page[Voucher], error) {
	var v validation
	listing := voucherListing{rehearsals: caller.Has(access.Drill), first: page.First, after: v.page(page, isVoucherID)}
	if status := v.oneOf("status", filter.Status, voucherStatuses); status != nil {
		listing.status = *status
	}
	if filter.ShopID != nil {
		listing.shopID = v.line("shopId", *filter.ShopID, maxID)
	}
	if err := v.err(); err != nil {
		return Page[Voucher]{}, err
	}
	if listing.shopID != "" || listing.after != (place{}) || caller.Has(access.Admin) {
		return s.catalogue.otherPages.read(ctx, listing, caller.Has(access.Admin))
	}
	listing.first = maxPage
	longest, err := s.catalogue.frontPages.get(ctx, listing)
	shorter := cut(longest.Nodes, page.First, placeOfVoucher)
	shorter.PageInfo.HasNextPage = shorter.PageInfo.HasNextPage || longest.PageInfo.HasNextPage
	return shorter, err
}

func (c *catalogue) readClock(ctx context.Context, _ []struct{}) (readings map[struct{}]clockReading, err error) {
	err = c.db.ReadForAll(ctx, func(ctx context.Context, db *database.Session) error {
		now, err := db.Now(ctx)
		readings = map[struct{}]clockReading{{}: {database: now, local: time.Now()}}
		return err
	})
	return readings, err
}

func (c *catalogue) readVouchers(ctx context.Context, ids []string) (rows map[string]*ent.Voucher, err error) {
	err = c.db.ReadForAll(ctx, func(ctx context.Context, db *database.Session) error {
		rows, err = vouchersByID(ctx, db, ids)
		return err
	})
	return rows, err
}

func vouchersByID(ctx context.Context, db *database.Session, ids []string) (map[string]*ent.Voucher, error) {
	rows, err := db.Voucher.Query().Where(voucher.IDIn(ids...)).All(ctx)
	return indexBy(rows, func(row *ent.Voucher) string { return row.ID }), err
}

func (c *catalogue) readPages(ctx context.Context, listings []voucherListing) (map[voucherListing]Page[Voucher], error) {
	pages := map[voucherListing]Page[Voucher]{}
	return pages, c.db.ReadForAll(ctx, func(ctx context.Context, db *database.Session) error {
		now, err := db.Now(ctx)
		for i := 0; i < len(listings) && err == nil; i++ {
			pages[listings[i]], err = listings[i].read(ctx, db, now)
		}
		return err
	})
}

func (l voucherListing) read(ctx context.Context, db *database.Session, now time.Time) (Page[Voucher], error) {
	query := db.Voucher.Query().Where(l.after.newestFirst(voucher.FieldCreatedAt)).Limit(l.first + 1)
	if l.status != "" {
		query.Where(voucherHasStatus(l.status, now))
	}
	if l.shopID != "" {
		query.Where(voucher.ShopID(l.shopID))
	}
	if !l.rehearsals {
		query.Where(voucher.Rehearsal(false))
	}
	rows, err := query.All(ctx)
	vouchers := make([]*Voucher, len(rows))
	for i, row := range rows {
		vouchers[i] = voucherAt(row, now)
	}
	return cut(vouchers, l.first, placeOfVoucher), err
}

func placeOfVoucher(v *Voucher) place { return place{v.CreatedAt, v.ID} }
