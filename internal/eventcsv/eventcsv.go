// Package eventcsv writes order events as CSV that a spreadsheet opens safely.
package eventcsv

import (
	"encoding/csv"
	"io"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/voucherd/voucherd/service"
)

// byteOrderMark tells Excel that the file is UTF-8.
const byteOrderMark = "\uFEFF"

var header = []string{
	byteOrderMark + "time", "event_id", "kind", "order_id", "voucher_id", "voucher_title",
	"shop_id", "user_id", "amount", "currency", "payment_reference",
}

// A Writer writes one row for each event.
type Writer struct {
	csv  *csv.Writer
	zone *time.Location
}

// NewWriter starts a file whose times are in the given zone.
func NewWriter(out io.Writer, zone *time.Location) (*Writer, error) {
	w := &Writer{csv: csv.NewWriter(out), zone: zone}
	w.csv.UseCRLF = true
	return w, w.csv.WriteAll([][]string{header})
}

// Write adds events to the file and flushes it.
func (w *Writer) Write(events []*service.Event) error {
	rows := make([][]string, len(events))
	for i, e := range events {
		var shop, amount, currency, reference string
		if e.Order.Voucher.ShopID != nil {
			shop = *e.Order.Voucher.ShopID
		}
		if money := e.Amount(); money != nil {
			amount, currency = service.Decimal(big.NewInt(money.Amount), money.Currency), money.Currency
		}
		if e.Payment != nil {
			reference = e.Payment.Reference
		}
		rows[i] = []string{
			e.At.In(w.zone).Format("2006-01-02T15:04:05.000000Z07:00"), e.ID.String(), string(e.Kind), e.Order.ID.String(),
			text(e.Order.VoucherID), text(e.VoucherTitle), text(shop), text(e.Order.UserID), amount, currency, text(reference),
		}
	}
	return w.csv.WriteAll(rows)
}

// formulaStart matches what a spreadsheet would run. An apostrophe matches too,
// so that a program can always get the value back by dropping one.
const formulaStart = `(?:'|[\s\p{Z}"]*[-=+@＝＋－＠])`

var (
	formula = regexp.MustCompile(`^` + formulaStart)
	// A spreadsheet set up for much of Europe starts a new cell at a semicolon.
	formulaInside = regexp.MustCompile(`;(` + formulaStart + `)`)

	// A spreadsheet reads figures as a number, a date or a time, and shows only a
	// short whole number as it was written.
	figures     = regexp.MustCompile(`^[\s.(]*\d[-\d\s.,:/%)]*(?:[eE][-+]?\d+)?$`)
	shortNumber = regexp.MustCompile(`^(?:0|[1-9]\d{0,10})$`)
)

// text marks with an apostrophe whatever a spreadsheet would not leave as it is.
func text(value string) string {
	if formula.MatchString(value) || figures.MatchString(value) && !shortNumber.MatchString(value) {
		value = "'" + value
	}
	if strings.Contains(value, ";") {
		value = formulaInside.ReplaceAllString(value, ";'$1")
	}
	return value
}
