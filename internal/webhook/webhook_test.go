package webhook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/voucherd/voucherd/ent"
	"github.com/voucherd/voucherd/service"
)

const secret = "whsec_c2lnbnMgb25seSB0aGUgZGVsaXZlcmllcyBvZiB0ZXN0cw=="

var purchase = []*service.Event{{
	Kind: "PURCHASED", At: time.Date(2030, 1, 1, 8, 0, 0, 0, time.FixedZone("", 8*60*60)),
	Order: &service.Order{Order: &ent.Order{VoucherID: "tea", UserID: "ann", CodeBits: new(int64(42))}, Voucher: &service.Voucher{Voucher: &ent.Voucher{}}},
}}

func deliverTo(t *testing.T, receiver http.HandlerFunc) error {
	t.Helper()
	server := httptest.NewServer(receiver)
	defer server.Close()
	sender, err := NewSender(server.URL+"/hook?key=hunter2", secret)
	if err != nil {
		t.Fatal(err)
	}
	return sender.Deliver(t.Context(), purchase)
}

func TestMessageIsSignedAndHasAFixedIDAndBody(t *testing.T) {
	const id = "00000000-0000-0000-0000-000000000000"
	const want = `{"type":"order.events","timestamp":"2030-01-01T00:00:00Z","data":{"events":[{"id":"` + id + `","kind":"PURCHASED",` +
		`"at":"2030-01-01T00:00:00Z","orderId":"` + id + `","voucherId":"tea","shopId":null,"userId":"ann","amount":null,"paymentReference":null}]}}`
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	err = deliverTo(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil || string(body) != want || r.Header.Get("Webhook-Id") != "msg_"+id+"_1" {
			t.Errorf("got %s with %v: %v", body, r.Header, err)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestOnlyA2xxAnswerIsADelivery(t *testing.T) {
	for name, receiver := range map[string]http.HandlerFunc{
		"status 410": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) },
		"status 302": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hook" {
				http.Redirect(w, r, "/sign-in", http.StatusFound)
			}
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		if err := deliverTo(t, receiver); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBadSettingIsNamedAndNotQuoted(t *testing.T) {
	for _, c := range []struct{ url, secret, flag string }{
		{"127.0.0.1/hunter2", secret, "--webhook-url"},
		{"ftp://ann:hunter2@127.0.0.1", secret, "--webhook-url"},
		{"http://127.0.0.1", "hunter2", "--webhook-secret"},
		{"http://127.0.0.1", "whsec_hunter2=", "--webhook-secret"},
	} {
		if _, err := NewSender(c.url, c.secret); err == nil || !strings.HasPrefix(err.Error(), c.flag) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
