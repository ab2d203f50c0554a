package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/voucherd/voucherd/internal/testenv"
)

func TestBadVoucherInputNamesItsFieldAndCause(t *testing.T) {
	shared(t, bothDatabases, func(w *world) {
		v := w.newVoucher(1, object{"startsAt": "2030-01-01T00:00:00Z"})
		for _, bad := range []struct {
			input        object
			field, cause string
		}{
			{object{"title": " "}, "title", "must not be empty"},
			{object{"title": strings.Repeat("券", 201)}, "title", "at most 200 characters"},
			{object{"title": "a\x00b"}, "title", "control characters"},
			{object{"description": "a\x00b"}, "description", "control characters"},
			{object{"description": strings.Repeat("a", 2001)}, "description", "at most 2000 characters"},
			{object{"perUserLimit": 0}, "perUserLimit", "from 1 to"},
			{object{"paymentWindowSeconds": 0}, "paymentWindowSeconds", "from 1 to"},
			{object{"price": money{1, "RMB"}}, "price.currency", `"RMB" is not one`},
			{object{"price": money{-1, "USD"}}, "price.amount", "from 0 to"},
			{object{"faceValue": money{1 << 53, "USD"}}, "faceValue.amount", "from 0 to 9007199254740991"},
			{object{"endsAt": "2030-01-01T08:00:00+08:00"}, "endsAt", "must be after startsAt"},
			{object{"redeemableUntil": "2029-01-01T00:00:00Z"}, "redeemableUntil", "must be after startsAt"},
			{object{"startsAt": "0000-01-01T00:00:00Z"}, "startsAt", "from 1970"},
			{object{"totalStock": -1}, "totalStock", "from 0 to"},
			{object{"totalStock": 2_000_000_000}, "totalStock", "to 1000000000"},
			{object{"id": strings.Repeat("a", 65)}, "id", "1 to 64 letters"},
			{object{"id": "a/b"}, "id", "1 to 64 letters"},
			{object{"shopId": ""}, "shopId", "must not be empty"},
		} {
			input := object{"title": "Tea", "totalStock": 1, "startsAt": "2030-01-01T00:00:00Z"}
			maps.Copy(input, bad.input)
			answers := []payload{w.admin.create(input)}
			if name, _, _ := strings.Cut(bad.field, "."); schema.Types["UpdateVoucherInput"].Fields.ForName(name) != nil {
				answers = append(answers, w.admin.update(v, bad.input))
			}
			for _, p := range answers {
				equal(w, bad.field+": errors", len(p.UserErrors), 1)
				e := p.UserErrors[0]
				equal(w, "code, field, voucher", []string{e.Code, strings.Join(e.Field, "."), p.Voucher.ID}, []string{"INVALID", "input." + bad.field, ""})
				contains(w, e.Message, bad.field, bad.cause)
			}
		}
		equal(w, "errors for four nulls", len(w.admin.update(v, object{"title": nil, "perUserLimit": nil, "startsAt": nil, "paused": nil}).UserErrors), 4)
	})
}

func TestBadArgumentIsNamedWithItsCause(t *testing.T) {
	const (
		bought   = `{ outcome }`
		refusals = `{ userErrors { code message field } }`
		pages    = `{ pageInfo { hasNextPage } }`
		unknown  = `"01890000-0000-7000-8000-000000000000"`
	)
	long := `"` + strings.Repeat("a", 501) + `"`
	shared(t, bothDatabases, func(w *world) {
		for query, want := range map[string][]string{
			`mutation { purchaseVoucher(voucherId: ` + long + `)` + bought:                          {"BAD_USER_INPUT", "voucherId must be at most 64"},
			`mutation { purchaseVoucher(voucherId: "a\u0000")` + bought:                             {"BAD_USER_INPUT", "voucherId must not contain control"},
			`mutation { purchaseVoucher(voucherId: "a", requestId: "")` + bought:                    {"BAD_USER_INPUT", "requestId must not be empty"},
			`mutation { purchaseVoucher(voucherId: "a", requestId: ` + long + `)` + bought:          {"BAD_USER_INPUT", "requestId must be at most 64"},
			`mutation { purchaseVoucher(voucherId: "a")` + bought + `cancelOrder(id: 1)` + refusals: {"BAD_USER_INPUT", "purchaseVoucher"},

			`mutation { updateVoucher(id: "a", input: {endsAt: "2030-01-01T10:00:00"})` + refusals:                 {"BAD_USER_INPUT", "endsAt", "has no offset"},
			`mutation { updateVoucher(id: "a", input: {endsAt: 1893456000})` + refusals:                            {"BAD_USER_INPUT", "endsAt", "RFC 3339"},
			`mutation { updateVoucher(id: "a", input: {price: {amount: 19.99, currency: "USD"}})` + refusals:       {"BAD_USER_INPUT", "amount", "minor units"},
			`mutation { updateVoucher(id: "none", input: {})` + refusals:                                           {"NOT_FOUND", `["id"]`},
			`mutation { setVoucherTotalStock(id: "none", totalStock: 1)` + refusals:                                {"NOT_FOUND", `["id"]`},
			`mutation { cancelOrder(id: "not an id")` + refusals:                                                   {"NOT_FOUND", `["id"]`},
			`mutation { cancelOrder(id: ` + unknown + `, reason: ` + long + `)` + refusals:                         {"INVALID", "reason must be at most 500"},
			`mutation { confirmPayment(orderId: 1, reference: 1, amount: {amount: 1, currency: "USD"})` + refusals: {"NOT_FOUND", `["orderId"]`},
			`mutation { confirmPayment(orderId: 1, reference: " ", amount: {amount: 1, currency: ""})` + refusals:  {"reference must not be empty", `["amount","currency"]`},
			`mutation { confirmRefund(reference: "none")` + refusals:                                               {"NOT_FOUND", `["reference"]`},
			`mutation { redeemCode(code: "ABC", requestId: "1")` + refusals:                                        {"NOT_FOUND", "12 letters and digits"},
			`mutation { redeemCode(code: "ABC", requestId: "")` + refusals:                                         {"INVALID", "requestId must not be empty"},
			`mutation { undoRedemption(eventId: ` + unknown + `, reason: " ")` + refusals:                          {"INVALID", "reason must not be empty"},

			`{ voucher(id: ` + long + `) { id }`:      {"BAD_USER_INPUT", "id must be at most 64"},
			`{ vouchers(first: 101)` + pages:          {"BAD_USER_INPUT", "first must be from 0 to 100"},
			`{ myOrders(first: -1)` + pages:           {"BAD_USER_INPUT", "first must be from 0 to 100"},
			`{ orders(userId: "\u0000")` + pages:      {"BAD_USER_INPUT", "userId must not contain control"},
			`{ orders(after: "nonsense")` + pages:     {"BAD_USER_INPUT", "after must be the endCursor"},
			`{ orderEvents(after: "MSBh")` + pages:    {"BAD_USER_INPUT", "after must be the endCursor"},
			`{ payments(after: "MSBsdW5jaA")` + pages: {"BAD_USER_INPUT", "after must be the endCursor"},
		} {
			contains(w, w.admin.send(query+"}", nil).body, want...)
		}
		for _, amount := range []any{19.99, json.Number("20.00"), "1999", json.Number("1e30")} {
			r := w.admin.send(createMutation, object{"input": object{"title": "Tea", "totalStock": 1, "price": object{"amount": amount, "currency": "USD"}}})
			contains(w, r.body, "BAD_USER_INPUT", "amount", "minor units")
		}

		forged := w.admin
		forged.token += "x"
		equal(w, "a bad token", forged.send(`{ now }`, nil).code(), "UNAUTHENTICATED")
	})
}

func TestFaultsOfTheServerShowOnlyInItsLog(t *testing.T) {
	private(t, bothDatabases, func(w *world) {
		w.launch()
		id := w.newBuyer().win(w.newVoucher(1)).ID
		w.exec(`ALTER TABLE payments RENAME TO misplaced`)
		for _, query := range []string{
			`{ payments { nodes { status } } }`,
			fmt.Sprintf(`{ order(id: %q) { payments { status } } }`, id),
			fmt.Sprintf(`mutation { cancelOrder(id: %q) { userErrors { message } } }`, id),
		} {
			r := w.admin.send(query, nil)
			equal(w, "code and message", []string{r.code(), r.Errors[0].Message}, []string{"INTERNAL", "internal error"})
		}
		contains(w, w.logs.String(), "payments")
	})
}

func TestDatabaseOutageIsUnavailableAndItsCauseIsLogged(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		link := testenv.Proxy(w, w.database)
		w.launch("--database=" + link.URL)
		v, buyer := w.newVoucher(5), w.newBuyer()
		id := buyer.win(v).ID

		// A change gets as far as its batch, and times out there.
		release := w.holdVoucher(v)
		cancel := fmt.Sprintf(`mutation { cancelOrder(id: %q) { userErrors { message } } }`, id)
		answers := []response{buyer.sendOnce(cancel, nil)}
		eventually(w, "the failed batch is logged", func() bool { return w.logged("cannot change orders") })
		release()

		link.Cut()
		w.wantRetry(w.newBuyer().buyOnce(v, ""), "UNAVAILABLE")
		for _, r := range append(answers, buyer.sendOnce(cancel, nil), buyer.sendOnce(myOrdersQuery, nil)) {
			if r.code() != "UNAVAILABLE" || r.Errors[0].Extensions.RetryAfterMs < 1 {
				w.Errorf("got %s, want UNAVAILABLE and a time to retry", r.body)
			}
			lacks(w, r.body, link.Addr, "pq:")
		}
		link.Heal()
		w.ok(buyer.cancel(id))
	})
}
