// Package webhook posts order events to a receiver, signed as the Standard
// Webhooks specification says.
package webhook

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/voucherd/voucherd/service"
)

// A Sender delivers to one receiver.
type Sender struct {
	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

// NewSender checks the receiver's address and the secret, and quotes neither.
func NewSender(address, secret string) (*Sender, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--webhook-url: must be an https:// or http:// URL")
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New("--webhook-secret: must be 24 to 64 random bytes in base64; `echo whsec_$(openssl rand -base64 32)` makes one")
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	// Following a redirect would turn the POST into a GET whose success means nothing.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Sender{url: u.String(), signer: signer, client: client}, err
}

// Deliver posts the events as one message. Only a 2xx status is a success.
func (s *Sender) Deliver(ctx context.Context, events []*service.Event) error {
	body, err := json.Marshal(newMessage(events))
	if err != nil {
		return err
	}
	// The first event and the count fix the content, so a repeat has the same id.
	id, now := fmt.Sprintf("msg_%s_%d", events[0].ID, len(events)), time.Now()
	signature, err := s.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)

	response, err := s.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the wrapper quotes the URL, which may hold a key
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered with status %d", response.StatusCode)
	}
	return nil
}
