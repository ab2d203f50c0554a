package gqlhttp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/gqlhttp/testschema"
	"github.com/voucherd/voucherd/service/access"
)

const (
	modern   = "application/graphql-response+json"
	purchase = `mutation Buy($id: ID!, $request: String) { purchaseVoucher(voucherId: $id, requestId: $request) { outcome order { id userId } } }`
)

var (
	secret      = []byte("0123456789abcdef0123456789abcdef")
	errDatabase = errors.New("pq: relation orders is on fire")
	errOverload = errors.New("queue is full")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bearer(user string) string {
	return "Authorization: Bearer " + must(auth.Sign(secret, access.Caller{ID: user}, time.Hour))
}

type resolvers struct {
	mutations atomic.Int32
	changes   chan *testschema.Voucher
}

func (r *resolvers) Query() testschema.QueryResolver               { return r }
func (r *resolvers) Mutation() testschema.MutationResolver         { return r }
func (r *resolvers) Subscription() testschema.SubscriptionResolver { return r }

// VoucherChanged sends a voucher whose title is the caller, or for the id fed, r.changes.
func (r *resolvers) VoucherChanged(ctx context.Context, id string) (<-chan *testschema.Voucher, error) {
	switch id {
	case "broken":
		return nil, errDatabase
	case "fed":
		return r.changes, nil
	}
	first := make(chan *testschema.Voucher, 1)
	first <- &testschema.Voucher{ID: id, Title: Caller(ctx).ID}
	return first, nil
}

func (*resolvers) Me(ctx context.Context) (string, error) { return Caller(ctx).ID, nil }

func (*resolvers) Voucher(_ context.Context, id string) (*testschema.Voucher, error) {
	if id == "broken" {
		return nil, errDatabase
	}
	return &testschema.Voucher{ID: id, Title: "Tea"}, nil
}

func (*resolvers) Vouchers(context.Context, int32) (*testschema.VoucherPage, error) {
	return &testschema.VoucherPage{}, nil
}

func (*resolvers) Echo(_ context.Context, price testschema.Price) (*int64, error) {
	return &price.Amount, nil
}

func (*resolvers) Fail(_ context.Context, name string) (*string, error) {
	switch name {
	case "database":
		return nil, errDatabase
	case "overload":
		return nil, fmt.Errorf("on fire: %w", errOverload)
	case "forbidden":
		return nil, fmt.Errorf("on fire: %w", &Error{Code: Forbidden, Message: "admins only"})
	}
	panic("on fire")
}

func (r *resolvers) PurchaseVoucher(ctx context.Context, voucherID string, _ *string) (*testschema.Purchase, error) {
	r.mutations.Add(1)
	return &testschema.Purchase{Outcome: "PURCHASED", Order: &testschema.Order{ID: voucherID, UserID: Caller(ctx).ID}}, nil
}

func (r *resolvers) CancelOrder(context.Context, string) (bool, error) {
	r.mutations.Add(1)
	return true, nil
}

type testAPI struct {
	*handler
	resolvers
	tb  testing.TB
	log bytes.Buffer
}

// newAPI fills in what cfg leaves out.
func newAPI(tb testing.TB, cfg Config) *testAPI {
	api := &testAPI{tb: tb}
	if cfg.Verify == nil {
		cfg.Verify = must(auth.NewVerifier(tb.Context(), auth.Config{Secret: secret})).Verify
	}
	cfg.Solo, cfg.Public = []string{"purchaseVoucher"}, []string{"voucher", "vouchers"}
	cfg.Logger = slog.New(slog.NewTextHandler(&api.log, nil))
	cfg.Present = func(err error) *Error {
		if errors.Is(err, errOverload) {
			return &Error{Code: Unavailable, Message: "busy", RetryAfter: 1500 * time.Millisecond}
		}
		return nil
	}
	api.handler = New(testschema.NewExecutableSchema(testschema.Config{Resolvers: &api.resolvers}), cfg).(*handler)
	return api
}

type answer struct {
	*httptest.ResponseRecorder
	tb     testing.TB
	Data   json.RawMessage
	Errors []struct {
		Message    string
		Path       []any
		Extensions struct {
			Code         Code
			Limit        string
			RetryAfterMs int
		}
	}
}

// do sends a request with headers written as "Name: value".
func (api *testAPI) do(r *http.Request, headers ...string) answer {
	api.tb.Helper()
	r.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	a := answer{ResponseRecorder: httptest.NewRecorder(), tb: api.tb}
	api.ServeHTTP(a.ResponseRecorder, r)
	if err := json.Unmarshal(a.Body.Bytes(), &a); err != nil {
		api.tb.Errorf("answer %q is not JSON: %v", a.Body, err)
	}
	return a
}

func (api *testAPI) postBody(body string, headers ...string) answer {
	api.tb.Helper()
	return api.do(httptest.NewRequest(http.MethodPost, "/graphql", strings.NewReader(body)), headers...)
}

// post takes variables as JSON text, or "".
func (api *testAPI) post(query, variables string, headers ...string) answer {
	api.tb.Helper()
	if variables == "" {
		variables = "null"
	}
	return api.postBody(fmt.Sprintf(`{"query":%s,"variables":%s}`, must(json.Marshal(query)), variables), headers...)
}

func (api *testAPI) get(parameters url.Values, headers ...string) answer {
	api.tb.Helper()
	return api.do(httptest.NewRequest(http.MethodGet, "/graphql?"+parameters.Encode(), nil), headers...)
}

func (a answer) wantData(data string) answer {
	a.tb.Helper()
	if a.Code != http.StatusOK || len(a.Errors) > 0 || string(a.Data) != data {
		a.tb.Errorf("got %d %.600s, want data %s", a.Code, a.Body, data)
	}
	return a
}

func (a answer) wantSuccess() answer {
	a.tb.Helper()
	return a.wantData(string(a.Data))
}

func (a answer) wantError(status int, code Code, fragment string) answer {
	a.tb.Helper()
	if a.Code != status || len(a.Errors) == 0 || a.Errors[0].Extensions.Code != code || !strings.Contains(a.Errors[0].Message, fragment) {
		a.tb.Fatalf("got %d %.600s, want %d %s with %q", a.Code, a.Body, status, code, fragment)
	}
	return a
}

// wantRefusal is wantError for a request that must not have been executed.
func (a answer) wantRefusal(status int, code Code, fragment string) answer {
	a.tb.Helper()
	if a.Data != nil {
		a.tb.Errorf("refusal %.600s has data", a.Body)
	}
	return a.wantError(status, code, fragment).wantHeader("Cache-Control", "no-store")
}

func (a answer) wantLimit(l limit) {
	a.tb.Helper()
	if a.wantRefusal(http.StatusBadRequest, BadUserInput, l.message()).Errors[0].Extensions.Limit != l.name {
		a.tb.Errorf("%s does not name the limit %s", a.Body, l.name)
	}
}

func (a answer) wantHeader(name, value string) answer {
	a.tb.Helper()
	if got := a.Header().Get(name); got != value {
		a.tb.Errorf("%s is %q, want %q", name, got, value)
	}
	return a
}
