package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vektah/gqlparser/v2"

	"github.com/voucherd/voucherd/service/access"
)

// An example is a graphql block. A json block straight after it is its answer,
// where "…" stands for any text.
type example struct{ query, answer string }

var exampleBlocks = regexp.MustCompile("(?s)```graphql\n(.*?)```\\s*(?:```json\n(.*?)```)?")

func examplesIn(t testing.TB, path string) []example {
	text, err := os.ReadFile(path)
	must(t, err)
	return each(exampleBlocks.FindAllStringSubmatch(string(text), -1), func(parts []string) example { return example{parts[1], parts[2]} })
}

func TestEveryExampleInTheDocsFitsTheSchema(t *testing.T) {
	for _, pattern := range []string{"../../*.md", "../../docs/*.md"} {
		paths, err := filepath.Glob(pattern)
		must(t, err)
		for _, path := range paths {
			for _, e := range examplesIn(t, path) {
				if _, problems := gqlparser.LoadQueryWithRules(schema, e.query, nil); len(problems) > 0 {
					t.Errorf("%s: %v in:\n%s", path, problems, e.query)
				}
			}
		}
	}
}

func TestGuidesWorkFromTopToBottom(t *testing.T) {
	anyText := cmp.Comparer(func(a, b string) bool { return a == b || a == "…" || b == "…" })
	private(t, bothDatabases, func(w *world) {
		w.launch()
		buyer := w.newBuyer()
		callers := map[string]client{
			"# As anyone": w.anonymous(), "# As a buyer": buyer, "# As admin": w.admin, "# As support": w.support, "# As payments": w.payments,
			"# As a cashier": w.as(access.Caller{ID: "till-7", Roles: access.Cashier, Shop: "shop-12"}),
		}
		for _, guide := range []string{"guide-app.md", "guide-payments.md", "guide-till.md", "orders.md"} {
			examples := examplesIn(w, "../../docs/"+guide)
			if len(examples) == 0 {
				w.Errorf("%s has no examples", guide)
			}
			for _, e := range examples {
				heading, _, _ := strings.Cut(e.query, "\n")
				c, known := callers[heading]
				if !known {
					w.Fatalf("%s: an example starts with %q, which names no caller", guide, heading)
				}
				r := c.send(e.query, variablesOf(buyer))
				if r.code() != "" || strings.Contains(r.body, `"userErrors":[{`) || strings.Contains(r.body, `"nodes":[]`) {
					w.Fatalf("%s: %s gave %s", guide, e.query, r.body)
				}
				if got := decode[object](w, []byte(r.body))["data"]; e.answer != "" && !cmp.Equal(got, decode[any](w, []byte(e.answer)), anyText) {
					w.Errorf("%s shows %s but the answer is %s", guide, e.answer, r.body)
				}
			}
		}
	})
}

// variablesOf gives the guides' variables the values of the buyer's order as it now is.
func variablesOf(buyer client) object {
	orders := list[order](buyer, myOrdersQuery, nil)
	if len(orders) == 0 {
		return nil
	}
	o := buyer.order(orders[0].ID)
	return object{"orderId": o.ID, "code": o.Code, "eventId": o.Events[len(o.Events)-1].ID}
}
