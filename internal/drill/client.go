package drill

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service"
	"github.com/voucherd/voucherd/service/access"
)

const (
	maxReplyBytes = 1 << 20
	// tokenLifetime need only cover a difference between clocks: each call has a new token.
	tokenLifetime = 10 * time.Minute
)

// A client is one connection to one server. It uses no proxy and follows no
// redirect, so tokens go only where the operator said.
type client struct {
	url       string
	secret    []byte
	transport *http.Transport
	reply     bytes.Buffer
}

func newClient(url string, secret []byte) *client {
	return &client{url: url, secret: secret, transport: &http.Transport{MaxConnsPerHost: 1, DisableCompression: true}}
}

func (c *client) hangUp() { c.transport.CloseIdleConnections() }

type request struct {
	Query     string    `json:"query"`
	Variables variables `json:"variables"`
}

// variables are those of all the drill's operations.
type variables struct {
	ID        string    `json:"id,omitzero"`
	RequestID string    `json:"requestId,omitzero"`
	Units     int       `json:"units,omitzero"`
	StartsAt  time.Time `json:"startsAt,omitzero"`
	EndsAt    time.Time `json:"endsAt,omitzero"`
	After     string    `json:"after,omitzero"`
}

// A replyError is a reply that has no data. Any other error is a failure to get a reply.
type replyError struct {
	Message    string
	Extensions struct {
		Code         service.ErrorCode
		RetryAfterMs int32
	}
}

func (r *replyError) Error() string { return fmt.Sprintf("the server said %.200q", r.Message) }

// temporary reports whether the same call is worth repeating.
func (r *replyError) temporary() bool {
	return r.Extensions.Code == service.CodeUnavailable || r.Extensions.Code == service.CodeRateLimited
}

// post runs one operation as the caller.
func (c *client) post[Data any](ctx context.Context, caller access.Caller, operation request) (*Data, error) {
	status, err := c.exchange(ctx, caller, operation)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Data   *Data
		Errors []replyError
	}
	err = json.Unmarshal(c.reply.Bytes(), &reply)
	switch {
	case err == nil && len(reply.Errors) > 0:
		return nil, &reply.Errors[0]
	case err == nil && reply.Data != nil:
		return reply.Data, nil
	case status == http.StatusTooManyRequests, status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return nil, fmt.Errorf("a gateway answered with HTTP status %d", status)
	}
	return nil, &replyError{Message: fmt.Sprintf("HTTP %d, with no GraphQL response", status)}
}

// exchange leaves the response's body in c.reply.
func (c *client) exchange(ctx context.Context, caller access.Caller, operation request) (status int, err error) {
	token, err := auth.Sign(c.secret, caller, tokenLifetime)
	if err != nil {
		return 0, err
	}
	body, err := json.Marshal(operation)
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}, "User-Agent": {"voucherd-drill"}}
	response, err := c.transport.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	c.reply.Reset()
	_, err = c.reply.ReadFrom(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, err
}
