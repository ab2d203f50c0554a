package service

import (
	"bytes"
	"context"
	"slices"

	"entgo.io/ent/dialect/sql"
	"github.com/google/uuid"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/ent/predicate"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service/access"
)

// Order returns an order to its buyer, support or payments, and otherwise nil.
func (s *Service) Order(ctx context.Context, caller access.Caller, id string) (found *Order, err error) {
	if err := requireUser(caller); err != nil {
		return nil, err
	}
	var v validation
	key := v.rowID("id", id)
	if err := v.err(); err != nil {
		return nil, err
	}
	err = s.db.Read(ctx, func(ctx context.Context, db *database.Session) error {
		orders, err := s.ordersByID(ctx, db, caller, []uuid.UUID{key})
		found = orders[key]
		return err
	})
	if found == nil || found.UserID == caller.ID {
		return found, err
	}
	if !caller.Has(access.Support|access.Payments) || !visible(found.Voucher.Voucher, caller) {
		return nil, nil
	}
	return found, nil
}

// MyOrders lists the caller's orders, newest first.
func (s *Service) MyOrders(ctx context.Context, caller access.Caller, voucherID *string, page PageRequest) (Page[Order], error) {
	if err := requireUser(caller); err != nil {
		return Page[Order]{}, err
	}
	var v validation
	search := orderSearch{
		voucherID: v.optionalLine("voucherId", voucherID, maxID),
		few:       []predicate.Order{order.UserID(caller.ID)},
		first:     page.First, after: v.page(page, isRowID),
	}
	if err := v.err(); err != nil {
		return Page[Order]{}, err
	}
	return s.searchOrders(ctx, caller, search)
}

// OrderFilter narrows a list of orders. A nil field matches all.
type OrderFilter struct {
	VoucherID, UserID, PaymentReference, Code *string
	Status                                    *order.Status
}

// Orders lists anyone's orders for support, newest first.
func (s *Service) Orders(ctx context.Context, caller access.Caller, filter OrderFilter, page PageRequest) (Page[Order], error) {
	if err := requireRole(caller, access.Support); err != nil {
		return Page[Order]{}, err
	}
	var v validation
	search := orderSearch{
		voucherID: v.optionalLine("voucherId", filter.VoucherID, maxID),
		status:    v.oneOf("status", filter.Status, orderStatuses),
		visible:   visibleTo(caller),
		first:     page.First, after: v.page(page, isRowID),
	}
	if filter.UserID != nil {
		search.few = append(search.few, order.UserID(v.exact("userId", *filter.UserID, maxUserID)))
	}
	if reference := v.optionalLine("paymentReference", filter.PaymentReference, maxReference); reference != nil {
		search.few = append(search.few, paidWith(*reference))
	}
	if err := v.err(); err != nil {
		return Page[Order]{}, err
	}
	if filter.Code != nil {
		found, err := s.findByCode(ctx, caller, *filter.Code, func(v *ent.Voucher) bool { return visible(v, caller) })
		if found == nil {
			return Page[Order]{}, err
		}
		search.few = append(search.few, order.ID(found.ID))
	}
	return s.searchOrders(ctx, caller, search)
}

type orderSearch struct {
	// few are conditions that an index narrows to a handful of rows.
	few       []predicate.Order
	voucherID *string
	status    *order.Status
	visible   predicate.Order
	first     int
	after     place
}

func (s *Service) searchOrders(ctx context.Context, caller access.Caller, search orderSearch) (page Page[Order], err error) {
	read := s.db.Snapshot // or an order that changes status could be listed twice
	if len(search.few) > 0 {
		read = s.db.Read
	}
	err = read(ctx, func(ctx context.Context, db *database.Session) error {
		rows, err := search.run(ctx, db)
		if err != nil {
			return err
		}
		orders, err := s.viewOrders(ctx, db, caller, rows)
		page = cut(orders, search.first, func(o *Order) place { return place{o.CreatedAt, o.ID.String()} })
		return err
	})
	return page, err
}

func (o orderSearch) run(ctx context.Context, db *database.Session) ([]*ent.Order, error) {
	query := db.Order.Query().Where(o.after.newestFirst(order.FieldCreatedAt)).Limit(o.first + 1)
	if o.voucherID != nil {
		query.Where(order.VoucherID(*o.voucherID))
	}
	if o.visible != nil {
		query.Where(o.visible)
	}
	if len(o.few) > 0 {
		if o.status != nil {
			// The empty suffix keeps the planner off the status indexes, which
			// its statistics can make look as narrow as the right one.
			query.Where(func(s *sql.Selector) { s.Where(sql.EQ("("+s.C(order.FieldStatus)+" || '')", *o.status)) })
		}
		return query.Where(o.few...).All(ctx)
	}
	rows, err := eachStatus(o.status, orderStatuses, func(status order.Status) ([]*ent.Order, error) {
		return query.Clone().Where(order.StatusEQ(status)).All(ctx)
	})
	slices.SortFunc(rows, func(a, b *ent.Order) int { return bytes.Compare(b.ID[:], a.ID[:]) })
	return rows[:min(len(rows), o.first+1)], err
}

func paidWith(reference string) predicate.Order {
	return orderOf(payment.Table, payment.FieldOrderID, payment.Reference(reference))
}

// orderOf matches the order that a row of another table belongs to. ent's own
// HasXWith asks each order in turn, which SQLite takes literally.
func orderOf(table, orderColumn string, row func(*sql.Selector)) predicate.Order {
	return func(s *sql.Selector) {
		rows := sql.Dialect(s.Dialect()).Select(orderColumn).From(sql.Table(table))
		row(rows)
		s.Where(sql.In(s.C(order.FieldID), rows))
	}
}
