package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/voucherd/voucherd/ent/order"
	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/service"
)

type auditCommand struct {
	app.DatabaseFlag `embed:""`
}

func (c *auditCommand) Run(ctx context.Context, t terminal) error {
	db, _, err := c.OpenDatabase(ctx, database.Options{Patient: true})
	if err != nil {
		return err
	}
	defer db.Close()
	report, finish := t.progress("Auditing")
	audit, err := service.New(service.Config{DB: db}).Audit(ctx, report)
	finish()
	if err != nil {
		return err
	}

	fmt.Fprintf(t.out, "The books at %s\n\n", audit.At.Format(time.RFC3339))
	if err := printTotals(t.out, audit.Vouchers); err != nil {
		return err
	}
	if audit.ProblemCount == 0 {
		_, err := fmt.Fprintln(t.out, "\nStock, limits, payments and events agree.")
		return err
	}
	fmt.Fprintln(t.out)
	for _, problem := range audit.Problems {
		fmt.Fprintln(t.out, "WRONG", problem)
	}
	return fmt.Errorf("the books do not balance (problems found: %d, shown: %d)", audit.ProblemCount, len(audit.Problems))
}

func printTotals(out io.Writer, vouchers []*service.VoucherBooks) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "voucher\ttotal\tleft\tunpaid\tpaid\tredeemed\tcancelled\texpired\t")
	for _, books := range vouchers {
		v, n := books.Voucher, books.Orders
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t\n", voucherName(books), v.TotalStock, v.Stock,
			n[order.StatusAwaitingPayment], n[order.StatusPaid], n[order.StatusRedeemed], n[order.StatusCancelled], n[order.StatusExpired])
	}

	fmt.Fprintln(table, "\nvoucher\tcurrency\tapplied\trefund due\trefunded\t")
	all := map[string]*service.MoneyTotals{}
	for _, books := range vouchers {
		printMoney(table, voucherName(books), books.Money)
		if books.Voucher.Rehearsal { // its money is not real
			continue
		}
		for currency, totals := range books.Money {
			if all[currency] == nil {
				all[currency] = &service.MoneyTotals{}
			}
			all[currency].Add(totals)
		}
	}
	printMoney(table, "(all)", all)
	return table.Flush()
}

func printMoney(table io.Writer, name string, money map[string]*service.MoneyTotals) {
	for _, currency := range slices.Sorted(maps.Keys(money)) {
		m := money[currency]
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t\n", name, currency,
			service.Decimal(&m.Applied, currency), service.Decimal(&m.RefundDue, currency), service.Decimal(&m.Refunded, currency))
	}
}

func voucherName(books *service.VoucherBooks) string {
	if books.Voucher.Rehearsal {
		return books.Voucher.ID + " (rehearsal)"
	}
	return books.Voucher.ID
}
