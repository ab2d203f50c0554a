package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service/access"
)

// A client is one caller, talking to one replica.
type client struct {
	w       *world
	id      string
	token   string
	replica int
}

// object is JSON on its way to the server.
type object = map[string]any

type response struct {
	Data   map[string]json.RawMessage
	Errors []graphQLError

	status int
	body   string
}

type graphQLError struct {
	Message    string
	Extensions struct {
		Code         string
		RetryAfterMs int
	}
}

// code is that of the first error, if there is one.
func (r response) code() string {
	if len(r.Errors) == 0 {
		return ""
	}
	return r.Errors[0].Extensions.Code
}

var httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

func (w *world) as(caller access.Caller) client {
	token, err := auth.Sign([]byte(jwtSecret), caller, time.Hour)
	must(w, err)
	return client{w: w, id: caller.ID, token: token}
}

// via picks a replica. Counting up takes them in turn.
func (c client) via(n int) client {
	c.replica = n % 2
	return c
}

func (c client) post(accept, query string, variables object) *http.Response {
	c.w.Helper()
	body, err := json.Marshal(object{"query": query, "variables": variables})
	must(c.w, err)
	request, err := http.NewRequest(http.MethodPost, c.w.replicas[c.replica].URL+"/graphql", bytes.NewReader(body))
	must(c.w, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := httpClient.Do(request)
	must(c.w, err)
	return reply
}

// sendOnce makes one request.
func (c client) sendOnce(query string, variables object) response {
	c.w.Helper()
	reply := c.post("application/json", query, variables)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(c.w, err)
	r := decode[response](c.w, body)
	r.status, r.body = reply.StatusCode, string(body)
	return r
}

// subscribe returns the first answer to a subscription.
func (c client) subscribe(query string) response {
	c.w.Helper()
	reply := c.post("text/event-stream", query, nil)
	defer reply.Body.Close()
	for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			return decode[response](c.w, data)
		}
	}
	c.w.Fatalf("%s: status %d and no event", query, reply.StatusCode)
	return response{}
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// send repeats a request that is UNAVAILABLE, as callers are told to. A starved
// machine can make any request so.
func (c client) send(query string, variables object) (r response) {
	c.w.Helper()
	eventually(c.w, "the server is available", func() bool {
		r = c.sendOnce(query, variables)
		return r.code() != "UNAVAILABLE"
	})
	return r
}

// ask returns the only field of an answer that must have no errors.
func ask[T any](c client, query string, variables object) (field T) {
	c.w.Helper()
	r := c.send(query, variables)
	if len(r.Errors) > 0 || len(r.Data) != 1 {
		c.w.Fatalf("%.60s with %v: %s", query, variables, r.body)
	}
	for _, value := range r.Data {
		field = decode[T](c.w, value)
	}
	return field
}
