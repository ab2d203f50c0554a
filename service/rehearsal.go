package service

import (
	"entgo.io/ent/dialect/sql"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/ent/payment"
	"github.com/voucherd/voucherd/ent/predicate"
	"github.com/voucherd/voucherd/ent/voucher"
	"github.com/voucherd/voucherd/service/access"
)

// A rehearsal, with its orders and payments, exists only for admins and the
// drill's buyers. The payment service in particular must never refund its money.

// visible reports whether the voucher exists as far as the caller may know.
func visible(row *ent.Voucher, caller access.Caller) bool {
	return row != nil && (!row.Rehearsal || caller.Has(access.Drill))
}

// visibleTo is visible for a query of orders.
func visibleTo(caller access.Caller) predicate.Order {
	return func(s *sql.Selector) {
		if !caller.Has(access.Drill) {
			s.Where(sql.NotIn(s.C(order.FieldVoucherID), rehearsals()))
		}
	}
}

// paymentVisibleTo is visible for a query of payments. It asks for each row's
// voucher in turn, since a join could be planned as a walk through all orders.
func paymentVisibleTo(caller access.Caller) predicate.Payment {
	return func(s *sql.Selector) {
		if !caller.Has(access.Drill) {
			orders := sql.Table(order.Table)
			itsVoucher := sql.Select(orders.C(order.FieldVoucherID)).From(orders).
				Where(sql.ColumnsEQ(orders.C(order.FieldID), s.C(payment.FieldOrderID)))
			s.Where(sql.P(func(b *sql.Builder) {
				b.Wrap(func(b *sql.Builder) { b.Join(itsVoucher) }).WriteOp(sql.OpNotIn).Wrap(func(b *sql.Builder) { b.Join(rehearsals()) })
			}))
		}
	}
}

func rehearsals() *sql.Selector {
	return sql.Select(voucher.FieldID).From(sql.Table(voucher.Table)).Where(sql.IsTrue(voucher.FieldRehearsal))
}
