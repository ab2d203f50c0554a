package gqlhttp

import "testing"

func TestWrongVariableIsDescribedAsTheClientSentIt(t *testing.T) {
	api := newAPI(t, Config{})
	const query = "query($p: Price!) {echo(price: $p)}"
	for variables, message := range map[string]string{
		`{"p":5}`:                  "variable $p: must be of type Price, not a number",
		`{"p":[]}`:                 "variable $p: must be of type Price, not a list",
		`{"p":{"amount":null}}`:    "variable $p.amount: cannot be null",
		`{"p":{"amount":1,"x":1}}`: "variable $p.x: unknown field",
	} {
		api.post(query, variables).wantRefusal(200, BadUserInput, message)
	}
	api.post("query($id: ID!) {voucher(id: $id) {id}}", `{"id":{}}`).wantRefusal(200, BadUserInput, "must be of type ID, not an object")
}
