package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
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

// sendOnce makes one request.
func (c client) sendOnce(query string, variables object) response {
	c.w.Helper()
	body, err := json.Marshal(object{"query": query, "variables": variables})
	must(c.w, err)
	request, err := http.NewRequest(http.MethodPost, c.w.replicas[c.replica].URL+"/graphql", bytes.NewReader(body))
	must(c.w, err)
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := httpClient.Do(request)
	must(c.w, err)
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	must(c.w, err)
	r := response{status: reply.StatusCode, body: string(body)}
	must(c.w, json.Unmarshal(body, &r))
	return r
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
		must(c.w, json.Unmarshal(value, &field))
	}
	return field
}
