package gqlhttp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service/access"
)

func TestBadTokenIsRefusedRatherThanTakenAsAnonymous(t *testing.T) {
	api := newAPI(t, Config{})
	api.post("{me}", "", strings.Replace(bearer("ann"), "Bearer", "bearer ", 1)).wantData(`{"me":"ann"}`)
	for header, cause := range map[string]string{
		"Authorization: Bearer null":                     "not a JWT",
		"Authorization: Bearer":                          "Bearer <token>",
		"Authorization: ":                                "Bearer <token>",
		strings.Replace(bearer("ann"), "Bearer ", "", 1): "Bearer <token>",
	} {
		api.post("{me}", "", header).wantRefusal(401, Unauthenticated, cause).wantHeader("WWW-Authenticate", "Bearer")
	}
}

func TestProvidersOutageDoesNotSignUsersOut(t *testing.T) {
	api := newAPI(t, Config{Verify: func(string) (access.Caller, error) { return access.Caller{}, auth.ErrKeysUnavailable }})
	api.post("{me}", "", bearer("ann")).wantRefusal(503, Unavailable, "identity provider").wantHeader("Retry-After", "2")
}

func TestInternalErrorsAreLoggedAndNeverShown(t *testing.T) {
	for name, test := range map[string]struct {
		code            Code
		message, logged string
		retryAfterMs    int
	}{
		"forbidden": {Forbidden, "admins only", "", 0},
		"overload":  {Unavailable, "busy", "", 1500},
		"database":  {Internal, "internal error", `error="pq: relation orders is on fire" field=Query.fail`, 0},
		"panic":     {Internal, "internal error", "harness_test.go", 0},
	} {
		t.Run(name, func(t *testing.T) {
			api := newAPI(t, Config{})
			a := api.post(`{me x: fail(name: "`+name+`")}`, "", "Accept: "+modern).wantError(200, test.code, test.message)
			if strings.Contains(a.Body.String(), "fire") || string(a.Data) != `{"me":"","x":null}` ||
				a.Errors[0].Path[0] != "x" || a.Errors[0].Extensions.RetryAfterMs != test.retryAfterMs {
				t.Errorf("got %s", a.Body)
			}
			if log := api.log.String(); !strings.Contains(log, test.logged) || (log == "") != (test.logged == "") {
				t.Errorf("logged %q, want %q", log, test.logged)
			}
		})
	}
}

func TestBadArgumentIsNamedWithItsCause(t *testing.T) {
	api := newAPI(t, Config{})
	api.post(`{echo(price: {amount: true})}`, "").wantError(200, BadUserInput, "price.amount: bool is not")
	a := api.post(`query($p: Price!) {echo(price: $p)}`, `{"p":{"amount":"`+strings.Repeat("茶", 5000)+`"}}`).
		wantError(200, BadUserInput, "price.amount: ")
	if a.Body.Len() > 2*maxMessageBytes || len(a.Errors[0].Path) != 1 || api.log.Len() > 0 {
		t.Errorf("answered %s and logged %q", a.Body, &api.log)
	}
}

func TestAdmitSeesEachRequestOnceAndCanRefuseIt(t *testing.T) {
	var seen []Operation
	api := newAPI(t, Config{Admit: func(ctx context.Context, caller access.Caller, op Operation) error {
		seen = append(seen, op)
		if caller != Caller(ctx) || caller.ID == "" {
			panic("on fire")
		}
		return &Error{Code: RateLimited, Message: "slow down", RetryAfter: 1200 * time.Millisecond}
	}})
	const query = `mutation {__typename a: cancelOrder(id: 1) ...F} fragment F on Mutation {a: cancelOrder(id: 1) b: cancelOrder(id: 2)}`
	api.post(query, "", bearer("ann")).wantRefusal(429, RateLimited, "slow down").wantHeader("Retry-After", "2")
	if want := []Operation{{true, []string{"cancelOrder", "cancelOrder"}}}; !reflect.DeepEqual(seen, want) {
		t.Errorf("Admit saw %v, want %v", seen, want)
	}
	api.post(query, "").wantRefusal(500, Internal, "internal error")
	if api.mutations.Load() > 0 {
		t.Error("a refused mutation ran")
	}
}

func TestClientThatHasGoneIsNotLogged(t *testing.T) {
	api := newAPI(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	api.do(httptest.NewRequestWithContext(ctx, http.MethodGet, "/?query={me}", nil)).wantRefusal(503, Unavailable, "cancelled")
	if api.log.Len() > 0 {
		t.Errorf("logged %s", &api.log)
	}
}
