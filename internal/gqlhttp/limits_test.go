package gqlhttp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// times joins n copies of text, with # standing for the copy's number and @ for the next.
func times(n int, text string) string {
	var joined strings.Builder
	for i := range n {
		joined.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1)).Replace(text))
	}
	return joined.String()
}

func nested(n int, opening, inner, closing string) string {
	return strings.Repeat(opening, n) + inner + strings.Repeat(closing, n)
}

func TestEachLimitAllowsItsMaximumAndNoMore(t *testing.T) {
	for l, query := range map[limit]func(n int) string{
		tokenLimit: func(n int) string { return "{me}" + strings.Repeat("#\n", n-3) },
		nameLimit:  func(n int) string { return "{" + strings.Repeat("a", n) + ": me}" },
		depthLimit: func(n int) string {
			return "{voucher(id: 1) {...F}} fragment F on Voucher {" + nested(n-2, "parent {", "id", "}") + "}"
		},
		repeatLimit: func(n int) string {
			return "{v: voucher(id: 1) {id} v: voucher(id: 1) {...F}} fragment F on Voucher {" + times(n-1, "a#: id ") + "}"
		},
		complexityLimit: func(n int) string { return fmt.Sprintf("{vouchers(first: %d) {nodes {id}}}", n-2) },
	} {
		t.Run(l.name, func(t *testing.T) {
			api := newAPI(t, Config{})
			api.post(query(l.max), "").wantSuccess()
			api.post(query(l.max+1), "").wantLimit(l)
		})
	}
}

func TestSpreadsOnOneObjectAreBounded(t *testing.T) {
	api := newAPI(t, Config{})
	query := func(n int) string {
		fields := []string{"me", "__typename", "voucher(id: 1) {id}", "vouchers {__typename}"}
		text := "{" + times(n, "...F# ") + "}"
		for i := range n {
			text += fmt.Sprintf(" fragment F%d on Query {%s}", i, fields[i%len(fields)])
		}
		return text
	}
	api.post(query(spreadLimit.max), "").wantSuccess()
	api.post(query(spreadLimit.max+1), "").wantLimit(spreadLimit)
}

func TestBodyLimitHoldsWithOrWithoutALength(t *testing.T) {
	api := newAPI(t, Config{})
	full := fmt.Sprintf("%*s", bodyLimit.max, `{"query":"{me}"}`)
	api.postBody(full).wantSuccess()
	api.postBody(full+" ").wantRefusal(413, BadUserInput, "limit of 65536 bytes")

	stream := strings.NewReader(full + full)
	api.do(httptest.NewRequest(http.MethodPost, "/", io.MultiReader(stream))).wantRefusal(413, BadUserInput, "limit of 65536 bytes")
	if stream.Len() < bodyLimit.max-1 {
		t.Error("read on past the limit")
	}
}

func TestNestedValuesAreBounded(t *testing.T) {
	api := newAPI(t, Config{})
	api.post("{me}", `{"x":`+nested(nestingLimit.max-2, "[", "", "]")+"}").wantSuccess()
	api.post("{me}", `{"x":`+nested(nestingLimit.max-1, "[", "", "]")+"}").wantLimit(nestingLimit)
	api.post("{voucher(id: "+nested(900, "[", "1", "]")+") {id}}", "").wantLimit(nestingLimit)
}

// bombs are short queries that would take exponential or quadratic work.
var bombs = map[string]string{
	"doubling fragments": "{...F0} " + times(200, "fragment F# on Query {...F@ ...F@} "),
	"doubling fields":    "{voucher(id: 1) {...F0}} " + times(13, "fragment F# on Voucher {a: parent {...F@} b: parent {...F@}} "),
	"unused fragments":   "{me} " + times(200, "fragment F# on Query {...F@ ...F@} "),
	"chain of fragments": "{...F0} " + times(600, "fragment F# on Query {...F@} "),
	"inline fragments":   "{" + nested(900, "... {", times(30, "voucher(id: 1) {id} "), "}") + "}",
	"shared long value":  times(300, "query Q# {...F} ") + "fragment F on Query {voucher(id: [" + times(2000, "1 ") + "]) {id}}",
}

func TestFragmentBombsAreRefused(t *testing.T) {
	for name, query := range bombs {
		want := expansionLimit
		if strings.Contains(query, "on Query {...F1") { // these pile their spreads on one object
			want = spreadLimit
		}
		t.Run(name, func(t *testing.T) { newAPI(t, Config{}).post(query, "").wantLimit(want) })
	}
}

func TestValidationStopsAfterAFewErrors(t *testing.T) {
	a := newAPI(t, Config{}).post("{"+times(2000, "x# ")+"}", "").wantRefusal(200, validationFailed, "x0")
	if len(a.Errors) != maxValidationErrors {
		t.Errorf("%d errors", len(a.Errors))
	}
}

func TestComplexityFollowsFirstHoweverItIsGiven(t *testing.T) {
	api := newAPI(t, Config{})
	const rest = " {vouchers(first: $n) {...Page}} fragment Page on VoucherPage {nodes {id title}}"
	api.post("query($n: Int!)"+rest, `{"n":100}`).wantSuccess()
	for _, variables := range []string{`{"n":10000}`, `{"n":"10000"}`, `{"n":9223372036854775807}`} {
		api.post("query($n: Int!)"+rest, variables).wantLimit(complexityLimit)
	}
	api.post("query($n: Int = 10000)"+rest, "").wantLimit(complexityLimit)

	wide := "{nodes {" + nested(5, "related {", "id", "}") + "}}"
	api.post("{vouchers(first: 1) "+wide+"}", "").wantSuccess()
	api.post("{vouchers "+wide+"}", "").wantLimit(complexityLimit)
	api.post("query($n: Int) {vouchers(first: $n) "+wide+"}", "").wantLimit(complexityLimit)
	api.post("{vouchers "+wide+" a: vouchers(first: -1000) "+wide+"}", "").wantLimit(complexityLimit)
	api.post("{vouchers(first: 100) {nodes {"+times(20, "a#: title ")+"}}}", "").wantLimit(complexityLimit)
}

func TestToolsMayIntrospectEverythingButNotInCircles(t *testing.T) {
	api := newAPI(t, Config{})
	a := api.post(`{__schema {
		queryType {name} mutationType {name} subscriptionType {name}
		directives {name description locations isRepeatable args {...Input}}
		types {
			kind name description specifiedByURL interfaces {...Ref} possibleTypes {...Ref} inputFields {...Input}
			enumValues(includeDeprecated: true) {name description isDeprecated deprecationReason}
			fields(includeDeprecated: true) {name description isDeprecated deprecationReason type {...Ref} args {...Input}}
		}}}
		fragment Input on __InputValue {name description defaultValue isDeprecated deprecationReason type {...Ref}}
		fragment Ref on __Type {`+nested(20, "kind name ofType {", "name", "}")+`}`, "").wantSuccess()
	if !strings.Contains(string(a.Data), `"purchaseVoucher"`) {
		t.Error("the schema is not in the answer")
	}
	api.post("{__schema {types {"+nested(3, "fields {type {", "name", "}}")+"}}}", "").wantRefusal(200, validationFailed, "introspection depth")
	api.post("{__schema {"+times(25, "t#: types {...T} ")+"}} fragment T on __Type {"+times(25, "f#: fields {name} ")+"}", "").
		wantLimit(complexityLimit)
}

func TestPurchaseMustBeTheOnlyMutation(t *testing.T) {
	api := newAPI(t, Config{})
	const buy = "purchaseVoucher(voucherId: 1) {outcome} "
	for _, fields := range []string{"a: " + buy + "b: " + buy, buy + "cancelOrder(id: 1)", "cancelOrder(id: 1) ... {... {" + buy + "}}"} {
		api.post("mutation {"+fields+"}", "").wantRefusal(400, BadUserInput, "purchaseVoucher must be the only mutation")
	}
	api.post("mutation {__typename "+buy+"... {"+buy+"}}", "").wantSuccess()
	if api.mutations.Load() != 1 {
		t.Errorf("%d mutations ran, want 1", api.mutations.Load())
	}
	api.post("mutation {a: cancelOrder(id: 1) b: cancelOrder(id: 2)}", "").wantSuccess()
}

func TestCachesStayWithinTheirBytesOnTheHeap(t *testing.T) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties sync.Pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const budget = 1 << 20
	for name, flood := range map[string]struct {
		copies int
		query  string
	}{
		"tiny":       {3000, "{me}"},
		"fields":     {15, "{" + times(20, "v#: voucher(id: 1) {"+times(20, "id title ")+"} ") + "}"},
		"operations": {30, times(100, "query Q# {me} ")},
		"text":       {100, `{voucher(id: "\t` + strings.Repeat("x", 20_000) + `") {title}}`},
	} {
		api := newAPI(t, Config{})
		api.documents, api.persisted = newCache[*document](budget), newCache[string](budget/4)
		before := live()
		for i := range flood.copies {
			text := fmt.Sprint(flood.query, "#", i)
			extensions := must(readURLObject(map[string][]string{"e": {persisted(text)}}, "e"))
			must(api.document(request{query: text, extensions: extensions}))
		}
		if grown := live() - before; grown > budget*5/4 {
			t.Errorf("%s: caches of %d bytes hold %d", name, budget*5/4, grown)
		}
		runtime.KeepAlive(api)
	}
}

func TestAnyQueryGetsAnAnswerThatIsNotInternal(t *testing.T) {
	api := newAPI(t, Config{})
	selections := rapid.SliceOfN(rapid.SampledFrom([]string{
		"me", "a: me", "__typename", "...F", "...G", "... {me}", "... @defer {me}", "me @skip(if: $b)", "me @include(if: null)",
		"voucher(id: $v) {id}", "vouchers(first: $n) {nodes {__typename}}", "echo(price: {amount: $v})", "echo(price: $v)",
		"echo(price: {amount: 1e999})", `__type(name: "None") {name}`, "{", "}",
	}), 1, 2)
	values := rapid.SampledFrom([]string{"null", "1", "1e999", `"x"`, "true", "[null]", `{"amount":[]}`})
	rapid.Check(t, func(t *rapid.T) {
		query := "{" + strings.Join(selections.Draw(t, "root"), " ") + "}"
		if strings.Contains(query, "...F") {
			query += " fragment F on Query {" + strings.Join(selections.Draw(t, "F"), " ") + "}"
		}
		declared := ""
		for _, variable := range []string{"$b: Boolean = true", "$n: Int", "$v: " + rapid.SampledFrom([]string{"ID!", "Amount!", "Price!"}).Draw(t, "type")} {
			if strings.Contains(query, variable[:2]) {
				declared += variable + " "
			}
		}
		if declared != "" {
			query = "query(" + declared + ")" + query
		}
		a := api.post(query, fmt.Sprintf(`{"b":%s,"n":%s,"v":%s}`, values.Draw(t, "b"), values.Draw(t, "n"), values.Draw(t, "v")))
		if strings.Contains(a.Body.String(), string(Internal)) {
			t.Fatalf("%s gave %s", query, a.Body)
		}
	})
}
