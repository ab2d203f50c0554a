package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	webhookSecret = "whsec_c2lnbnMgb25seSB0aGUgZGVsaXZlcmllcyBvZiB0ZXN0cw=="
	// webhookPath stands for a key in the receiver's URL.
	webhookPath = "/events/key-in-the-path"
)

type deliveredEvent struct {
	ID, Kind, OrderID, VoucherID, ShopID, UserID, PaymentReference string
	At                                                             time.Time
	Amount                                                         money
}

// A receiver takes webhooks, and fails the test if one is not properly signed.
type receiver struct {
	w   *world
	url string

	mu       sync.Mutex
	answer   func(*http.Request, []deliveredEvent) (status int)
	offers   int
	accepted []deliveredEvent
	text     strings.Builder
}

func (w *world) newReceiver() *receiver {
	r := &receiver{w: w}
	r.accept()
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	must(w, err)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // a replica stopped while sending
		}
		var message struct {
			Data struct{ Events []deliveredEvent }
		}
		if err := verifier.Verify(body, request.Header); err != nil || json.Unmarshal(body, &message) != nil {
			w.Errorf("bad delivery (%v): %s", err, body)
		}
		reply.WriteHeader(r.receive(request, body, message.Data.Events))
	}))
	w.Cleanup(server.Close)
	r.url = server.URL + webhookPath
	return r
}

func (r *receiver) receive(request *http.Request, body []byte, events []deliveredEvent) int {
	r.mu.Lock()
	r.offers++
	r.text.Write(body)
	answer := r.answer
	r.mu.Unlock()

	status := answer(request, events)
	if status/100 == 2 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.accepted = append(r.accepted, events...)
	}
	return status
}

func (r *receiver) flags() []string {
	return []string{"--webhook-url=" + r.url, "--webhook-secret=" + webhookSecret}
}

func (r *receiver) answerWith(answer func(*http.Request, []deliveredEvent) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *receiver) accept() {
	r.answerWith(func(*http.Request, []deliveredEvent) int { return http.StatusNoContent })
}

func (r *receiver) state() (offers int, accepted []deliveredEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.offers, slices.Clone(r.accepted)
}

func (r *receiver) bodies() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

func (r *receiver) waitForOffers(n int) {
	r.w.Helper()
	eventually(r.w, "deliveries are tried", func() bool {
		offers, _ := r.state()
		return offers >= n
	})
}

// waitFor returns the events accepted, without repeats, once there are n.
func (r *receiver) waitFor(n int) (events []deliveredEvent) {
	r.w.Helper()
	eventually(r.w, "the events are delivered", func() bool {
		_, events = r.state()
		seen := map[string]bool{}
		events = slices.DeleteFunc(events, func(e deliveredEvent) (repeat bool) {
			repeat, seen[e.ID] = seen[e.ID], true
			return repeat
		})
		return len(events) >= n
	})
	return events
}

func deliveredIDs(events []deliveredEvent) []string {
	return each(events, func(e deliveredEvent) string { return e.ID })
}
