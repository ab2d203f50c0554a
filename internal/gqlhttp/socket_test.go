package gqlhttp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/internal/gqlhttp/testschema"
	"github.com/voucherd/voucherd/service/access"
)

func TestSocketCarriesChangesForHoursAndThenCompletes(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		p := api.connect().subscribe(`a"b`, watchFed)
		for _, title := range []string{"one", "two"} {
			api.changes <- &testschema.Voucher{Title: title}
			p.expect(`{"id":"a\"b","type":"next","payload":{"data":{"voucherChanged":{"title":"` + title + `"}}}}`)
			time.Sleep(time.Hour + time.Second) // not on a heartbeat, since a pipe cannot carry pongs both ways at once
		}
		p.send(`{"type":"ping"}`).expect(`{"type":"pong"}`)
		close(api.changes)
		p.expect(`{"id":"a\"b","type":"complete"}`)
		api.wantOpen(1, 0)
	})
}

func TestRequestsAndMessagesAwaitTheirTurn(t *testing.T) {
	var turns atomic.Int64
	withStreams(t, Config{AwaitTurn: func() { turns.Add(1) }}, func(t *testing.T, api *streamAPI) {
		api.connect().subscribe("1", watchTea).expect(`"next"`)
		if got := turns.Load(); got != 3 {
			t.Errorf("the handshake, connection_init and subscribe took %d turns", got)
		}
	})
}

func TestSocketTakesItsTokenFromConnectionInit(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		value := strings.TrimPrefix(bearer("ann"), "Authorization: ")
		for _, payload := range []string{`{"Authorization":%q}`, `{"authorization":%q}`, `{"headers":{"Authorization":%q}}`} {
			api.dial().send(`{"type":"connection_init","payload":`+fmt.Sprintf(payload, value)+`}`).expect("connection_ack").
				subscribe("1", watchTea).expect(`"title":"ann"`)
		}
		api.dial().send(`{"type":"connection_init","payload":null}`).expect("connection_ack").subscribe("1", watchTea).expect(`"title":""`)
	})
}

func TestSocketClosesWhenItsTokenExpires(t *testing.T) {
	withStreams(t, Config{}, func(t *testing.T, api *streamAPI) {
		start := time.Now()
		api.dial().send(`{"type":"connection_init","payload":{"Authorization":"`+strings.TrimPrefix(bearer("ann"), "Authorization: ")+`"}}`).
			expect("connection_ack").expect("closed 4403", "token expired")
		if lasted := time.Since(start); lasted < time.Hour || lasted > time.Hour+time.Minute {
			t.Errorf("a token for an hour lasted %v", lasted)
		}
	})
}

func TestSocketSaysToRetryWhileKeysAreUnavailable(t *testing.T) {
	cfg := Config{Verify: func(string) (access.Caller, error) { return access.Caller{}, auth.ErrKeysUnavailable }}
	withStreams(t, cfg, func(_ *testing.T, api *streamAPI) {
		api.dial().send(`{"type":"connection_init","payload":{"Authorization":"Bearer x"}}`).expect("closed 1013")
	})
}

func TestSocketClosesOnABreachOfTheProtocol(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		api.dialDeaf("graphql-ws").listen().expect("closed 4406", socketProtocol)
		api.dial().expect("closed 4408")
		api.dial().send(`{"type":"ping"}`).expect("pong").expect("closed 4408")
		api.dial().subscribe("1", watchTea).expect("closed 4401")
		api.dial().send(`{"type":"connection_init","payload":{"Authorization":"Bearer x"}}`).expect("closed 4403", "not a JWT")
		api.dial().send(`{"type":"connection_init","payload":{"Authorization":7}}`).expect("closed 4400")
		api.connect().send(`{"type":"connection_init"}`).expect("closed 4429")
		api.connect().send(`hello`).expect("closed 4400")
		api.connect().send(`{"type":"start"}`).expect("closed 4400")
		api.connect().subscribe("", watchTea).expect("closed 4400")
		api.connect().subscribe(strings.Repeat("x", maxIDBytes+1), watchTea).expect("closed 4400")
		api.connect().subscribe("1", watchTea).expect("next").subscribe("1", watchTea).expect("closed 4409")
		api.connect().subscribe("1", strings.Repeat(" ", bodyLimit.max)).expect("closed")

		hasty := api.connect()
		for range messageBurst {
			hasty.send(`{"type":"pong"}`)
		}
		hasty.expect("closed 1008")
		time.Sleep(2 * closeTimeout)
		api.wantOpen(0, 0)
	})
}

func TestSocketRefusesWhatHTTPWouldAndStaysOpen(t *testing.T) {
	cfg := Config{Admit: func(_ context.Context, _ access.Caller, op Operation) error {
		if op.Mutation {
			t.Error("a mutation came as far as Admit")
		}
		return nil
	}}
	withStreams(t, cfg, func(t *testing.T, api *streamAPI) {
		p := api.connect()
		tea := func(fields string) string { return `subscription { voucherChanged(id: "tea") { ` + fields + ` } }` }
		for query, want := range map[string]string{
			`mutation { purchaseVoucher(voucherId: "tea") { outcome } }`: "only subscriptions",
			`{ me }`:         "only subscriptions",
			`subscription {`: string(parseFailed),
			tea("colour"):    string(validationFailed),
			tea(strings.Repeat("parent { ", 20) + "id" + strings.Repeat("}", 20)):                  `"limit":"depth"`,
			tea(strings.Repeat("related { ", 8) + "id" + strings.Repeat("}", 8)):                   `"limit":"complexity"`,
			`subscription { a: voucherChanged(id: "a") { id } b: voucherChanged(id: "b") { id } }`: string(validationFailed),
			`subscription { voucherChanged(id: "a") @skip(if: true) { id } }`:                      string(validationFailed),
			`subscription { __typename }`:                                                          string(validationFailed),
			`subscription($id: ID!) { voucherChanged(id: $id) { id } }`:                            "variable $id",
			`subscription { voucherChanged(id: "broken") { id } }`:                                 `"message":"internal error"`,
		} {
			p.subscribe("1", query).expect(`{"id":"1","type":"error","payload":[{`, want)
		}
		p.send(`{"type":"subscribe","id":"1"}`).expect("payload is empty")
		p.subscribe("1", watchTea).expect("next").expectNothing()
		if api.mutations.Load() != 0 || strings.Count(api.log.String(), "request failed") != 1 {
			t.Errorf("%d mutations ran, and the log is %s", api.mutations.Load(), &api.log)
		}
	})
}

func TestSubscribingIsSubjectToAdmit(t *testing.T) {
	cfg := Config{Admit: func(context.Context, access.Caller, Operation) error {
		return &Error{Code: RateLimited, Message: "slow down", RetryAfter: time.Second}
	}}
	withStreams(t, cfg, func(_ *testing.T, api *streamAPI) {
		api.connect().subscribe("1", watchTea).expect(`"type":"error"`, `"retryAfterMs":1000`)
		api.events(watchTea).expect("429", "application/json").expect("slow down")
	})
}

func TestSocketHasALimitOfSubscriptionsAndCompleteFreesOne(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		p := api.connect()
		for id := range perSocketLimit.max {
			p.subscribe(strconv.Itoa(id), watchTea).expect("next")
		}
		p.subscribe("more", watchTea).expect(`"limit":"socket_subscriptions"`)
		p.send(`{"type":"complete","id":"0"}`).subscribe("0", watchTea).expect(`{"id":"0","type":"next"`)
		p.hangUp()
		api.wantOpen(0, 0)
	})
}

func TestCapCoversBothTransportsAndIdleSockets(t *testing.T) {
	withStreams(t, Config{MaxSubscriptions: 2}, func(t *testing.T, api *streamAPI) {
		p := api.connect().subscribe("1", watchTea).expect("next").subscribe("2", watchTea).expect("next")
		p.subscribe("3", watchTea).expect(`"limit":"subscriptions"`, "retryAfterMs")
		api.events(watchTea).expect("503").expect(`"limit":"subscriptions"`)

		api.wantOpen(1, 2)
		api.connect()
		_, response, err := websocket.Dial(t.Context(), "ws://test/graphql", &websocket.DialOptions{HTTPClient: api.client}) //nolint:bodyclose // Dial does
		if err == nil || response.StatusCode != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" {
			t.Errorf("a third socket got %v, %v", response, err)
		}
		api.post(`{ me }`, "").wantSuccess()

		p.hangUp()
		api.wantOpen(1, 0)
		api.events(watchTea).expect("200").expect("event: next")
	})
}

func TestLongSubscriptionTakesSeveralPlacesUnderTheCap(t *testing.T) {
	withStreams(t, Config{MaxSubscriptions: 20}, func(_ *testing.T, api *streamAPI) {
		long := watchTea + strings.Repeat("#\n", 2000)
		p := api.connect().subscribe("1", long).expect("next")
		api.wantOpen(1, 13)
		api.events(long).expect("503").expect(`"limit":"subscriptions"`)
		p.subscribe("2", watchTea).expect("next")
		p.hangUp()
		api.wantOpen(0, 0)
		api.events(long + strings.Repeat("#\n", 2000)).expect("200").expect("event: next")
		api.wantOpen(1, 20)
	})
}

func TestSocketThatStopsReadingIsDropped(t *testing.T) {
	for name, quiet := range map[string]bool{"by a write": false, "by a missing pong": true} {
		t.Run(name, func(t *testing.T) {
			withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
				p := api.dialDeaf(socketProtocol).send(`{"type":"connection_init"}`)
				p.readOne()
				p.subscribe("1", watchFed)
				if quiet {
					go func() { _, _ = io.Copy(io.Discard, api.wire) }() // as a network's buffers take a ping
					time.Sleep(heartbeatInterval)
				} else {
					api.changes <- &testschema.Voucher{}
				}
				api.wantOpen(1, 1)
				time.Sleep(writeTimeout + time.Millisecond)
				api.wantOpen(0, 0)
			})
		})
	}
}

func TestShutdownEndsSubscriptionsSoThatClientsReconnect(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		socket := api.connect().subscribe("1", watchTea).expect("next")
		stream := api.events(watchTea).expect("200").expect("event: next")
		api.dialDeaf(socketProtocol)
		api.shutDown()
		socket.expect("closed 1001")
		stream.expect("closed")
		time.Sleep(closeTimeout + time.Millisecond)
		api.wantOpen(0, 0)
	})
}
