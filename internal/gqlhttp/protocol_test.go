package gqlhttp

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestAcceptChoosesTheMediaType(t *testing.T) {
	api := newAPI(t, Config{})
	for accept, want := range map[string]string{
		"":                                   "application/json",
		"*/*":                                "application/json",
		"text/html,*/*;q=0.8":                "application/json",
		"application/json, " + modern:        "application/json",
		modern + ";q=0, application/*":       "application/json",
		modern + ", application/json":        modern,
		"application/json; Q=0.9, " + modern: modern,
		strings.ToUpper(modern) + ";charset=utf-8": modern,
	} {
		api.post("{me}", "", "Accept: "+accept).wantData(`{"me":""}`).wantHeader("Content-Type", want+"; charset=utf-8")
	}
	api.post("{me}", "", "Accept: text/html").wantRefusal(406, BadUserInput, "Accept")
}

func TestInvalidQueryIs400OnlyUnderTheGraphQLMediaType(t *testing.T) {
	api := newAPI(t, Config{})
	for _, test := range []struct {
		query, variables string
		code             Code
		cause            string
	}{
		{`{me`, "", parseFailed, "Expected Name"},
		{`{me "`, "", parseFailed, "Unterminated string"},
		{"{fail(name: \"茶\")\u00a0me}", "", parseFailed, "U+00A0"},
		{`{fail(name: “x”)}`, "", parseFailed, "U+201C '“'"},
		{`{fail(name: "茶`, "", parseFailed, "Unterminated string"},
		{`{mee}`, "", validationFailed, `Did you mean "me"`},
		{`{a: me a: voucher(id: 1) {id}}`, "", validationFailed, "conflict"},
		{`# nothing`, "", validationFailed, "no operation"},
		{`query A {me} query B {me}`, "", validationFailed, "set operationName"},
		{`{...A} fragment A on Query {...B} fragment B on Query {...A}`, "", validationFailed, "within itself"},
		{`{...A}`, "", validationFailed, "Unknown fragment"},
		{`{vouchers(first: 99999999999999999999) {nodes {id}}}`, "", validationFailed, "99999999999999999999"},
		{`{echo(price: {amount: 99999999999999999999})}`, "", validationFailed, "99999999999999999999"},
		{`subscription { voucherChanged(id: 1) { id } }`, "", validationFailed, "subscription"},
		{`query($b: Boolean = true) {me @skip(if: $b)}`, `{"b":null}`, BadUserInput, "variable $b: cannot be null"},
		{`query($a: Amount = 1) {echo(price: {amount: $a})}`, `{"a":null}`, BadUserInput, "variable $a: cannot be null"},
		{purchase, "", BadUserInput, "variable $id: must be defined"},
		{`query($p: Price!) {echo(price: $p)}`, `{"p":{"amont":1}}`, BadUserInput, "variable $p.amont: unknown field"},
		{`query($n: Int!) {vouchers(first: $n) {nodes {id}}}`, `{"n":1.5}`, BadUserInput, "variable $n: 1.5 is not an Int"},
	} {
		api.post(test.query, test.variables).wantRefusal(200, test.code, test.cause)
		api.post(test.query, test.variables, "Accept: "+modern).wantRefusal(400, test.code, test.cause)
	}
}

func TestMalformedRequestIsRefusedWithItsCause(t *testing.T) {
	api := newAPI(t, Config{})
	for body, cause := range map[string]string{
		``:                                  "request body is empty",
		`{me}`:                              "not valid UTF-8 JSON at byte 1",
		`{"query":"{me}"`:                   "not valid",
		`{"query":"{me}"} {}`:               "more after its end",
		`[{"query":"{me}"}]`:                "batches are not supported",
		`{"Query":"{me}"}`:                  "query is missing",
		`{"query":7}`:                       "query must be a string",
		`{"query":"{me}","variables":"{}"}`: "variables must be a JSON object",
		`{"query":"{me}","query":"{me}"}`:   "duplicate",
		"{\"query\":\"{me}#\xe9\"}":         "invalid UTF-8",
	} {
		api.postBody(body).wantRefusal(400, BadUserInput, cause)
	}
	api.get(url.Values{}).wantRefusal(400, BadUserInput, "query is missing")
	api.get(url.Values{"query": {"{me}", "{me}"}}).wantRefusal(400, BadUserInput, "more than once")
	api.get(url.Values{"query": {"{me}"}, "variables": {"{"}}).wantRefusal(400, BadUserInput, "variables is not valid")
	api.do(httptest.NewRequest(http.MethodPut, "/", nil)).wantRefusal(405, BadUserInput, "POST").wantHeader("Allow", "GET, POST")
	for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded", "application/json; charset=gbk"} {
		api.post("{me}", "", "Content-Type: "+contentType).wantRefusal(415, BadUserInput, "Content-Type must be application/json")
	}
	api.post("{me}", "", "Content-Encoding: gzip").wantRefusal(415, BadUserInput, "uncompressed")
	api.do(httptest.NewRequest(http.MethodPost, "/", iotest.ErrReader(os.ErrDeadlineExceeded))).wantRefusal(408, BadUserInput, "in time")
	api.do(httptest.NewRequest(http.MethodPost, "/", iotest.ErrReader(io.ErrUnexpectedEOF))).wantRefusal(400, BadUserInput, "cut short")
}

func TestRequestsAsRealClientsWriteThem(t *testing.T) {
	api := newAPI(t, Config{})
	api.postBody("\uFEFF{\r\n \"query\": \"{me}\", \"operationName\": null, \"id\": [1], \"extensions\": {}\r\n}\r\n",
		"Content-Type: Application/JSON;charset=UTF-8").wantData(`{"me":""}`)
	api.postBody(`{"query":"query A {a: me} query B {b: me}","operationName":"B"}`).wantData(`{"b":""}`)
	api.postBody(`{"query":"query A {me}","operationName":"B"}`).wantRefusal(200, validationFailed, `no operation named "B"`)
	api.get(url.Values{"query": {`query($id: ID!) {voucher(id: $id) {id}}`}, "variables": {`{"id":"茶"}`}}).wantData(`{"voucher":{"id":"茶"}}`)
	api.post(`query($p: Price!) {echo(price: $p)}`, `{"p":{"amount":9007199254740993}}`).wantData(`{"echo":9007199254740993}`)
}

func TestVariablesDecodeAsWithEncodingJSON(t *testing.T) {
	var values *rapid.Generator[any]
	inner := rapid.Deferred(func() *rapid.Generator[any] { return values })
	values = rapid.OneOf(rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), rapid.Int64().AsAny(),
		rapid.Float64Range(-1e30, 1e30).AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 2).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		text := must(json.Marshal(rapid.MapOfN(rapid.String(), values, 0, 4).Draw(t, "variables")))
		var want map[string]any
		reference := json.NewDecoder(bytes.NewReader(text))
		reference.UseNumber()
		if err := reference.Decode(&want); err != nil {
			t.Fatal(err)
		}
		got, err := readURLObject(url.Values{"variables": {string(text)}}, "variables")
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestGETNeverRunsAMutation(t *testing.T) {
	api := newAPI(t, Config{})
	const query = `query A {me} mutation B {cancelOrder(id: 1)}`
	api.get(url.Values{"query": {query}, "operationName": {"A"}}).wantSuccess()
	api.get(url.Values{"query": {query}, "operationName": {"B"}}).wantRefusal(405, BadUserInput, "POST")
	if api.mutations.Load() > 0 {
		t.Error("the mutation ran")
	}
}

func TestOnlyAnonymousPublicReadsMayBeCached(t *testing.T) {
	api := newAPI(t, Config{})
	const public = `{__typename ... {voucher(id: 1) {id}} vouchers {nodes {id}}}`
	api.get(url.Values{"query": {public}}).wantHeader("Cache-Control", "public, max-age=1").wantHeader("Vary", "Accept, Authorization")

	api.get(url.Values{"query": {public}}, bearer("ann")).wantSuccess().wantHeader("Cache-Control", "no-store")
	api.post(public, "").wantSuccess().wantHeader("Cache-Control", "no-store")
	for _, query := range []string{`{voucher(id: "broken") {id}}`, `{voucher: me}`, `{voucher(id: 1) {id} ... {me}}`, `{__typename}`} {
		api.get(url.Values{"query": {query}}).wantHeader("Cache-Control", "no-store")
	}
}

func persisted(query string) string {
	return fmt.Sprintf(`{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(query)))
}

func TestHashStandsForItsQueryOnceSentWithIt(t *testing.T) {
	api := newAPI(t, Config{})
	byHash := url.Values{"extensions": {persisted("{me}")}}
	api.get(byHash).wantRefusal(200, persistedNotFound, "PersistedQueryNotFound")
	api.postBody(`{"query":"{other: me}","extensions":`+persisted("{me}")+`}`).wantRefusal(400, BadUserInput, "not the SHA-256")
	api.get(byHash, "Accept: "+modern).wantRefusal(404, persistedNotFound, "PersistedQueryNotFound")

	api.postBody(`{"query":"{me}","extensions":` + persisted("{me}") + `}`).wantData(`{"me":""}`)
	api.get(byHash, bearer("ann")).wantData(`{"me":"ann"}`)
	api.postBody(`{"extensions":{"persistedQuery":{"version":2}}}`).wantRefusal(400, BadUserInput, "version 1")
}

func TestDeferredFieldsComeWithTheRest(t *testing.T) {
	newAPI(t, Config{}).post(`{voucher(id: 1) {id ... @defer {title}} ... @defer(label: "x") {me}}`, "").
		wantData(`{"voucher":{"id":"1","title":"Tea"},"me":""}`)
}

func TestCachedQueryKeepsNothingOfEarlierRequests(t *testing.T) {
	api := newAPI(t, Config{})
	var crowd sync.WaitGroup
	for user := range 8 {
		crowd.Go(func() {
			signedIn := bearer(fmt.Sprint(user))
			for i := range 50 {
				api.post(purchase, fmt.Sprintf(`{"id":%d}`, i), signedIn).
					wantData(fmt.Sprintf(`{"purchaseVoucher":{"outcome":"PURCHASED","order":{"id":"%d","userId":"%d"}}}`, i, user))
				api.post(`query($long: Boolean!) {voucher(id: 1) {...F}} fragment F on Voucher {id title @include(if: $long)}`, fmt.Sprintf(`{"long":%v}`, i%2 == 1)).
					wantData([]string{`{"voucher":{"id":"1"}}`, `{"voucher":{"id":"1","title":"Tea"}}`}[i%2])
			}
		})
	}
	crowd.Wait()
}
