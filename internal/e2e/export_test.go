package e2e

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/voucherd/voucherd/service/access"
)

func (w *world) exportText(flags ...string) string {
	w.Helper()
	stdout, stderr, status := w.run(append([]string{"export"}, flags...)...)
	if status != 0 {
		w.Fatalf("export %v: %s", flags, stderr)
	}
	return stdout
}

// export returns the rows of an export, the first of which is the header.
func (w *world) export(flags ...string) [][]string {
	w.Helper()
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(w.exportText(flags...), "\uFEFF"))).ReadAll()
	must(w, err)
	return rows
}

func column(rows [][]string, name string) []string {
	i := slices.Index(rows[0], name)
	return each(rows[1:], func(row []string) string { return row[i] })
}

func TestExportOfAClosedPeriodNeverChanges(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		const title = `双十一 "火锅", 半价`
		v, buyer := w.newVoucher(5, object{"title": title, "shopId": "north"}), w.as(access.Caller{ID: "=1+" + w.tag})
		id := buyer.win(v).ID
		w.ok(w.payments.pay(id, "4200001234202701041234567890", price))
		events := buyer.order(id).Events
		end := "--to=" + events[1].At.Add(time.Microsecond).Format(time.RFC3339Nano)

		const layout = "2006-01-02T15:04:05.000000Z"
		user := "'" + buyer.id
		equal(w, "rows", w.export(end), [][]string{
			{"time", "event_id", "kind", "order_id", "voucher_id", "voucher_title", "shop_id", "user_id", "amount", "currency", "payment_reference"},
			{events[0].At.Format(layout), id, "PURCHASED", id, v, title, "north", user, "19.99", "USD", ""},
			{events[1].At.Format(layout), events[1].ID, "PAID", id, v, title, "north", user, "19.99", "USD", "'4200001234202701041234567890"},
		})

		before := w.exportText(end)
		w.ok(w.admin.update(v, object{"title": "@SUM(A1)", "price": money{1, "EUR"}}))
		w.ok(w.support.cancel(id))
		w.ok(w.payments.refund("4200001234202701041234567890"))
		w.newBuyer().win(v)
		w.feed()
		equal(w, "the same period later", w.exportText(end), before)
		equal(w, "titles", column(w.export(), "voucher_title"), []string{title, title, "'@SUM(A1)", "'@SUM(A1)", "'@SUM(A1)", "'@SUM(A1)"})
	})
}

func TestExportTakesWholeDaysInAZone(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		v := w.newVoucher(4)
		var ids []string
		// These are the instants either side of the start and the end of 1 March in Shanghai.
		for _, at := range []string{"2024-02-29T15:59:59.999999Z", "2024-02-29T16:00:00Z", "2024-03-01T15:59:59.999999Z", "2024-03-01T16:00:00Z"} {
			ids = append(ids, w.newBuyer().win(v).ID)
			w.exec(`UPDATE orders SET created_at = $1 WHERE id = $2`, w.sqlTime(at), ids[len(ids)-1])
			w.exec(`UPDATE feed_entries SET at = $1 WHERE id = (SELECT max(id) FROM feed_entries)`, w.sqlTime(at))
		}
		for flags, want := range map[string][]string{
			"--from=2024-03-01 --to=2024-03-01 --time-zone=Asia/Shanghai": ids[1:3],
			"--from=2024/3/1 --to=20240301 --time-zone=+08:00":            ids[1:3],
			"--from=2024-03-01 --to=2024-03-01":                           ids[2:],
			"--to=2024-02-29":                                             ids[:2],
			"--from=2024-03-01T00:00:00+08:00 --to=2024-03-01T16:00:00Z":  ids[1:3],
			"--from=1900-01-01 --to=9999-12-31":                           ids,
			"--from=2025-01-01":                                           nil,
		} {
			equal(w, flags, column(w.export(strings.Fields(flags)...), "order_id"), want)
		}
		equal(w, "times", column(w.export("--from=2024-03-01", "--to=2024-03-01", "--time-zone=asia/shanghai"), "time"),
			[]string{"2024-03-01T00:00:00.000000+08:00", "2024-03-01T23:59:59.999999+08:00"})
	})
}

func TestExportHasEveryEventThoughManyShareAnInstant(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		// Purchases in turn make a transaction each, and so more than are read at once.
		v := w.newVoucher(105)
		var ids []string
		for range 105 {
			ids = append(ids, w.sell(v, 1)...)
		}
		w.exec(`UPDATE feed_entries SET at = $1`, w.sqlTime("2024-01-01T00:00:00Z"))
		equal(w, "events", column(w.export(), "event_id"), ids)
	})
}
