package e2e

import (
	"maps"
	"time"
)

// This file is the API as an app sees it. A null reads as the zero value.

type money struct {
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

// price is that of the tests' vouchers, unless they are free.
var price = money{1999, "USD"}

type voucher struct {
	ID, Title, Description, ShopID, Status string
	Price, FaceValue                       money
	TotalStock, Stock, HeldStock           int
	PerUserLimit, PaymentWindowSeconds     int
	StartsAt, EndsAt, RedeemableUntil      string
	Paused, Rehearsal                      bool
}

const voucherFields = `{ id title description shopId status price { amount currency } faceValue { amount currency }
	totalStock stock heldStock perUserLimit paymentWindowSeconds startsAt endsAt redeemableUntil paused rehearsal }`

type order struct {
	ID, UserID, Status, Code          string
	Price, FaceValue                  money
	CreatedAt, PayBy, RedeemableUntil time.Time
}

const orderFields = `id userId status code price { amount currency } faceValue { amount currency } createdAt payBy redeemableUntil`

// A history is an order with all that happened to it.
type history struct {
	order
	Payments []payment
	Events   []event
}

func (h history) kinds() []string { return each(h.Events, func(e event) string { return e.Kind }) }

type payment struct {
	Reference, Status string
	Amount            money
	Order             struct{ ID, Status string }
}

const paymentFields = `{ reference status amount { amount currency } order { id status } }`

type event struct {
	ID, Kind, Actor, Reason string
	At                      time.Time
	Order                   struct{ ID string }
	Payment                 struct{ Reference string }
}

const eventFields = `{ id kind actor reason at order { id } payment { reference } }`

type codeCheck struct {
	Redeemable              bool
	OrderStatus, RedeemedBy string
	RedeemedAt              time.Time
	Voucher                 struct{ ID string }
}

const checkFields = `{ redeemable orderStatus redeemedBy redeemedAt voucher { id } }`

type purchase struct {
	Outcome, Message string
	Order            order
	RetryAfterMs     int

	// inDoubt tells that an earlier try may have made the order.
	inDoubt bool
}

// A payload is the answer to any mutation but a purchase.
type payload struct {
	Voucher    voucher
	Order      order
	Payment    payment
	Check      codeCheck
	UserErrors []userError
}

type userError struct {
	Code, Message string
	Field         []string
}

const userErrorFields = ` userErrors { code message field } `

// refusal is the code of the first user error, or nothing after a success.
func (p payload) refusal() string {
	if len(p.UserErrors) == 0 {
		return ""
	}
	return p.UserErrors[0].Code
}

type page[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   *string
	}
}

const pageFields = ` pageInfo { hasNextPage endCursor } `

const (
	purchaseMutation = `mutation($id: ID!, $requestId: String) { purchaseVoucher(voucherId: $id, requestId: $requestId) {
		outcome message retryAfterMs order { ` + orderFields + ` } } }`
	createMutation = `mutation($input: CreateVoucherInput!) { createVoucher(input: $input) { voucher ` + voucherFields + userErrorFields + `} }`
	checkQuery     = `query($code: String!) { checkCode(code: $code) ` + checkFields + ` }`
	vouchersQuery  = `query($status: VoucherStatus, $shopId: ID, $first: Int! = 100, $after: String) {
		vouchers(status: $status, shopId: $shopId, first: $first, after: $after) { nodes ` + voucherFields + pageFields + `} }`
	myOrdersQuery = `query($voucherId: ID, $first: Int! = 100, $after: String) {
		myOrders(voucherId: $voucherId, first: $first, after: $after) { nodes { ` + orderFields + ` }` + pageFields + `} }`
	ordersQuery = `query($voucherId: ID, $userId: ID, $status: OrderStatus, $reference: ID, $code: String, $first: Int! = 100, $after: String) {
		orders(voucherId: $voucherId, userId: $userId, status: $status, paymentReference: $reference, code: $code, first: $first, after: $after) {
			nodes { ` + orderFields + ` }` + pageFields + `} }`
	paymentsQuery = `query($status: PaymentStatus, $first: Int! = 100, $after: String) {
		payments(status: $status, first: $first, after: $after) { nodes ` + paymentFields + pageFields + `} }`
	feedQuery = `query($first: Int! = 100, $after: String) { orderEvents(first: $first, after: $after) { nodes ` + eventFields + pageFields + `} }`
)

// buyOnce sends one purchase, with a requestId unless it is empty.
func (c client) buyOnce(voucherID, requestID string) purchase {
	c.w.Helper()
	variables := object{"id": voucherID}
	if requestID != "" {
		variables["requestId"] = requestID
	}
	return ask[purchase](c, purchaseMutation, variables)
}

// buy repeats a purchase whose fate is unknown, as an app does.
func (c client) buy(voucherID, requestID string) (p purchase) {
	c.w.Helper()
	eventually(c.w, "a purchase is decided", func() bool {
		inDoubt := p.inDoubt || p.Outcome == "UNAVAILABLE"
		p = c.buyOnce(voucherID, requestID)
		p.inDoubt = inDoubt
		return p.Outcome != "UNAVAILABLE" && p.Outcome != "IN_PROGRESS"
	})
	return p
}

// expect buys, and checks the outcome.
func (c client) expect(outcome, voucherID, requestID string) order {
	c.w.Helper()
	p := c.buy(voucherID, requestID)
	if wonEarlier := p.inDoubt && p.Outcome == "ALREADY_PURCHASED"; !wonEarlier || outcome != "PURCHASED" {
		equal(c.w, "outcome", p.Outcome, outcome)
	}
	return p.Order
}

func (c client) win(voucherID string) order {
	c.w.Helper()
	return c.expect("PURCHASED", voucherID, "")
}

func (c client) create(input object) payload {
	c.w.Helper()
	return ask[payload](c, createMutation, object{"input": input})
}

func (c client) update(id string, input object) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($id: ID!, $input: UpdateVoucherInput!) { updateVoucher(id: $id, input: $input) {
		voucher `+voucherFields+userErrorFields+`} }`, object{"id": id, "input": input})
}

func (c client) setTotalStock(id string, total int) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($id: ID!, $total: Int!) { setVoucherTotalStock(id: $id, totalStock: $total) {
		voucher `+voucherFields+userErrorFields+`} }`, object{"id": id, "total": total})
}

func (c client) pay(orderID, reference string, amount money) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($id: ID!, $reference: ID!, $amount: MoneyInput!) {
		confirmPayment(orderId: $id, reference: $reference, amount: $amount) { payment `+paymentFields+userErrorFields+`} }`,
		object{"id": orderID, "reference": reference, "amount": amount})
}

func (c client) refund(reference string) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($reference: ID!) { confirmRefund(reference: $reference) { payment `+paymentFields+userErrorFields+`} }`,
		object{"reference": reference})
}

func (c client) cancel(orderID string) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($id: ID!) { cancelOrder(id: $id, reason: "Changed plans") { order { `+orderFields+` }`+userErrorFields+`} }`,
		object{"id": orderID})
}

func (c client) redeem(code, requestID string) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($code: String!, $requestId: String!) { redeemCode(code: $code, requestId: $requestId) {
		check `+checkFields+userErrorFields+`} }`, object{"code": code, "requestId": requestID})
}

func (c client) undo(eventID string) payload {
	c.w.Helper()
	return ask[payload](c, `mutation($id: ID!) { undoRedemption(eventId: $id, reason: "Wrong table") { order { `+orderFields+` }`+userErrorFields+`} }`,
		object{"id": eventID})
}

func (c client) voucher(id string) voucher {
	c.w.Helper()
	return ask[voucher](c, `query($id: ID!) { voucher(id: $id) `+voucherFields+` }`, object{"id": id})
}

func (c client) order(id string) history {
	c.w.Helper()
	return ask[history](c, `query($id: ID!) { order(id: $id) { `+orderFields+` payments `+paymentFields+` events `+eventFields+` } }`, object{"id": id})
}

func (c client) check(code string) codeCheck {
	c.w.Helper()
	return ask[codeCheck](c, checkQuery, object{"code": code})
}

// list reads every page of a list, from each replica in turn.
func list[T any](c client, query string, filter object) (items []T) {
	c.w.Helper()
	variables := object{}
	maps.Copy(variables, filter)
	for i := 0; ; i++ {
		p := ask[page[T]](c.via(i), query, variables)
		if items = append(items, p.Nodes...); !p.PageInfo.HasNextPage {
			return items
		}
		variables["after"] = p.PageInfo.EndCursor
	}
}

func orderIDs(orders []order) []string { return each(orders, func(o order) string { return o.ID }) }
func eventIDs(events []event) []string { return each(events, func(e event) string { return e.ID }) }

func outcomes(purchases []purchase) map[string]int {
	return tally(each(purchases, func(p purchase) string { return p.Outcome }))
}
