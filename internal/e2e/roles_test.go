package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/voucherd/voucherd/service/access"
)

// The owner is the buyer whose orders every call is about.
const (
	staff    = "admin cashier payments support"
	signedIn = staff + " drill owner stranger"
	anyone   = signedIn + " anonymous"
	handlers = "admin owner payments support"
)

// A rootRule says who may use a root field. Anonymous callers who may not are
// UNAUTHENTICATED, and the rest are FORBIDDEN unless they are kept in the dark.
type rootRule struct {
	// arguments may hold {voucher}, {order}, {code} and the like; see stage.
	arguments string
	allowed   string
	// inTheDark get null or NOT_FOUND, as if there were no such thing.
	inTheDark string
}

var rootRules = map[string]rootRule{
	"Query.now":         {allowed: anyone},
	"Query.voucher":     {arguments: `id: {voucher}`, allowed: anyone},
	"Query.vouchers":    {arguments: `first: 5`, allowed: anyone},
	"Query.order":       {arguments: `id: {order}`, allowed: handlers, inTheDark: "cashier drill stranger"},
	"Query.myOrders":    {arguments: `first: 5`, allowed: signedIn},
	"Query.orders":      {arguments: `first: 5`, allowed: "admin support"},
	"Query.payments":    {arguments: `first: 5`, allowed: "admin payments support"},
	"Query.checkCode":   {arguments: `code: {usedCode}`, allowed: "admin cashier"},
	"Query.orderEvents": {arguments: `first: 5`, allowed: "admin payments"},

	"Mutation.purchaseVoucher":      {arguments: `voucherId: {voucher}`, allowed: signedIn},
	"Mutation.createVoucher":        {arguments: `input: {title: "Tea", totalStock: 1}`, allowed: "admin"},
	"Mutation.updateVoucher":        {arguments: `id: {voucher}, input: {title: "Tea"}`, allowed: "admin"},
	"Mutation.setVoucherTotalStock": {arguments: `id: {voucher}, totalStock: 200`, allowed: "admin"},
	"Mutation.confirmPayment":       {arguments: `orderId: {order}, reference: "more", amount: {amount: 1, currency: "USD"}`, allowed: "admin payments"},
	"Mutation.confirmRefund":        {arguments: `reference: "extra"`, allowed: "admin payments"},
	"Mutation.cancelOrder":          {arguments: `id: {unpaidOrder}`, allowed: "admin owner support", inTheDark: "cashier drill stranger"},
	"Mutation.redeemCode":           {arguments: `code: {freshCode}, requestId: "1"`, allowed: "admin cashier"},
	"Mutation.undoRedemption":       {arguments: `eventId: {redemption}, reason: "A slip"`, allowed: "admin support"},

	"Subscription.voucherChanged": {arguments: `id: {voucher}`, allowed: anyone},
}

// fieldRules say who can get a value from each field of the other types, by any
// path. Of orders, only the owner's count.
var fieldRules = []struct{ typeName, fields, seenBy string }{
	{"Voucher", "id title description shopId price faceValue totalStock stock heldStock perUserLimit startsAt endsAt paused status " +
		"paymentWindowSeconds redeemableUntil rehearsal", anyone},
	{"VoucherConnection", "nodes pageInfo", anyone},
	{"VoucherPayload", "voucher userErrors", "admin"},
	{"Money", "amount currency", anyone},
	{"PageInfo", "hasNextPage endCursor", anyone},
	{"UserError", "code message field", signedIn},
	{"PurchaseVoucherPayload", "outcome message order retryAfterMs", signedIn},
	{"Order", "id voucher userId status price faceValue createdAt payBy redeemableUntil payments events", handlers},
	{"Order", "code", "owner"},
	{"OrderConnection", "nodes pageInfo", signedIn},
	{"OrderPayload", "order", "admin owner support"},
	{"OrderPayload", "userErrors", signedIn},
	{"OrderEvent", "id kind order payment at", handlers},
	{"OrderEvent", "actor reason", "admin support"},
	{"OrderEventConnection", "nodes pageInfo", "admin payments"},
	{"Payment", "reference order amount status receivedAt", handlers},
	{"PaymentConnection", "nodes pageInfo", "admin payments support"},
	{"PaymentPayload", "payment userErrors", "admin payments"},
	{"CodeCheck", "voucher faceValue redeemable orderStatus redeemedAt redeemedBy", "admin cashier"},
	{"RedeemCodePayload", "check userErrors", "admin cashier"},
}

func TestEveryFieldHasARuleAndFollowsItForEveryRole(t *testing.T) {
	private(t, onePostgres, func(w *world) {
		w.launch()
		owner := w.newBuyer()
		callers := map[string]client{
			"anonymous": w.anonymous(), "owner": owner, "stranger": w.newBuyer(), "drill": w.staff("drill", access.Drill),
			"admin": w.admin, "support": w.support, "payments": w.payments,
			"cashier": w.as(access.Caller{ID: w.name("cashier"), Roles: access.Cashier, Shop: "north"}),
		}
		fill := w.stage(owner)
		s := &survey{w: w, owner: owner.id, seenBy: map[string][]string{}}

		// Queries go first, while the staged orders are the only ones.
		for _, root := range []*ast.Definition{schema.Query, schema.Subscription, schema.Mutation} {
			for _, field := range ownFields(root) {
				rule, ok := rootRules[root.Name+"."+field.Name]
				if !ok {
					w.Errorf("%s.%s has no entry in rootRules", root.Name, field.Name)
					continue
				}
				for role, c := range callers {
					if got, want := s.call(role, c, root, field, fill(rule.arguments)), rule.answerFor(role); got != want {
						w.Errorf("%s.%s as %s: %s, want %s", root.Name, field.Name, role, got, want)
					}
				}
			}
		}
		// Some fields have a value only in a refusal.
		early := w.newVoucher(1, object{"startsAt": "2999-01-01T00:00:00Z"})
		for role, c := range callers {
			s.call(role, c, schema.Mutation, schema.Mutation.Fields.ForName("purchaseVoucher"), fmt.Sprintf("voucherId: %q", early))
			s.call(role, c, schema.Mutation, schema.Mutation.Fields.ForName("cancelOrder"), `id: ""`)
		}
		s.compareWithRules()
	})
}

func (r rootRule) answerFor(role string) string {
	switch {
	case slices.Contains(strings.Fields(r.allowed), role):
		return "allowed"
	case slices.Contains(strings.Fields(r.inTheDark), role):
		return "NOT_FOUND"
	case role == "anonymous":
		return "UNAUTHENTICATED"
	}
	return "FORBIDDEN"
}

// stage gives every field a value, and returns a function that fills in a rule's arguments.
func (w *world) stage(owner client) (fill func(arguments string) string) {
	v := w.newVoucher(100, object{
		"description": "Two courses", "shopId": "north", "faceValue": price, "perUserLimit": 100,
		"endsAt": "2999-01-01T00:00:00Z", "redeemableUntil": "2999-01-01T00:00:00Z",
	})
	buy := func() string { return owner.expect("PURCHASED", v, w.name("request")).ID }
	paid := func() order {
		id := buy()
		w.report(id, price, "APPLIED", "PAID")
		return owner.order(id).order
	}
	undone, used, unpaid := paid(), paid(), buy()
	w.ok(w.admin.redeem(undone.Code, "1"))
	redemption := w.admin.order(undone.ID).Events[2].ID
	w.ok(w.admin.undo(redemption))
	w.ok(w.admin.pay(undone.ID, "extra", price))
	w.ok(w.admin.redeem(used.Code, "1"))

	return func(arguments string) string {
		values := map[string]string{"voucher": v, "order": undone.ID, "unpaidOrder": unpaid, "usedCode": used.Code, "redemption": redemption}
		if strings.Contains(arguments, "{freshCode}") {
			values["freshCode"] = paid().Code
		}
		for name, value := range values {
			arguments = strings.ReplaceAll(arguments, "{"+name+"}", `"`+value+`"`)
		}
		return arguments
	}
}

// A survey asks for everything, and notes who got a value from which field.
type survey struct {
	w      *world
	owner  string
	seenBy map[string][]string
}

// call returns "allowed", or the code of the refusal.
func (s *survey) call(role string, c client, root *ast.Definition, field *ast.FieldDefinition, arguments string) string {
	s.w.Helper()
	if arguments != "" {
		arguments = "(" + arguments + ")"
	}
	query := strings.ToLower(root.Name) + " { " + field.Name + arguments + selectAll(field.Type.Name(), nil) + " }"
	var r response
	if root == schema.Subscription {
		r = c.subscribe(query)
	} else {
		r = c.send(query, nil)
	}
	if r.code() != "" {
		return r.code()
	}
	value := decode[any](s.w, r.Data[field.Name])
	s.note(role, field.Type.Name(), value)
	if value == nil {
		return "NOT_FOUND"
	}
	if root == schema.Mutation {
		if refusal := decode[payload](s.w, r.Data[field.Name]).refusal(); refusal != "" {
			return refusal
		}
	}
	return "allowed"
}

// selectAll selects every field, and goes round no cycle more than once.
func selectAll(typeName string, path []string) string {
	var selection string
	for _, field := range ownFields(schema.Types[typeName]) {
		switch inner := field.Type.Name(); {
		case inner == "Order" && slices.Contains(path, inner):
			selection += " " + field.Name + " { userId code }"
		case !slices.Contains(path, inner) || inner == "Money":
			selection += " " + field.Name + selectAll(inner, append(path, typeName))
		}
	}
	if selection == "" {
		return ""
	}
	return " {" + selection + " }"
}

func (s *survey) note(role, typeName string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.note(role, typeName, item)
		}
	case object:
		if typeName == "Order" && value["userId"] != s.owner {
			return
		}
		for name, inner := range value {
			if key := typeName + "." + name; inner != nil && !slices.Contains(s.seenBy[key], role) {
				s.seenBy[key] = append(s.seenBy[key], role)
			}
			s.note(role, schema.Types[typeName].Fields.ForName(name).Type.Name(), inner)
		}
	}
}

func (s *survey) compareWithRules() {
	want := map[string][]string{}
	for _, rule := range fieldRules {
		for field := range strings.FieldsSeq(rule.fields) {
			want[rule.typeName+"."+field] = slices.Sorted(strings.FieldsSeq(rule.seenBy))
		}
	}
	for _, definition := range schema.Types {
		for _, field := range ownFields(definition) {
			key := definition.Name + "." + field.Name
			if _, root := rootRules[key]; !root && definition.Kind == ast.Object && want[key] == nil {
				s.w.Errorf("%s has no entry in fieldRules", key)
			}
		}
	}
	for roles := range maps.Values(s.seenBy) {
		slices.Sort(roles)
	}
	equal(s.w, "who got a value from each field", s.seenBy, want)
}
