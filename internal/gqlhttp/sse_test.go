package gqlhttp

import (
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/voucherd/voucherd/internal/gqlhttp/testschema"
)

func TestEventStreamOutlivesTheServersTimeoutsAndThenCompletes(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		api.changes <- &testschema.Voucher{Title: "one"}
		p := api.events(watchFed).expect("200", "text/event-stream").
			expect("event: next\ndata: {\"data\":{\"voucherChanged\":{\"title\":\"one\"}}}\n\n")
		time.Sleep(time.Hour)
		api.changes <- &testschema.Voucher{Title: "two\n\nevent: complete"}
		p.expect(`"title":"two\n\nevent: complete"`)
		close(api.changes)
		p.expect("event: complete\ndata:\n\n").expect("closed")
	})
}

func TestEventSourceCanSubscribeWithGET(t *testing.T) {
	withStreams(t, Config{}, func(t *testing.T, api *streamAPI) {
		r := must(http.NewRequest(http.MethodGet, "http://test/graphql?query="+url.QueryEscape(watchTea), nil))
		r.Header.Set("Accept", "text/event-stream")
		response, err := api.client.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		opening := must(io.ReadAll(io.LimitReader(response.Body, int64(len(eventOpening)))))
		if string(opening) != eventOpening || response.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("got %q with %v", opening, response.Header)
		}
		_ = response.Body.Close()
		time.Sleep(time.Second) // Go's client reads on for a moment before it hangs up
		api.wantOpen(0, 0)
	})
}

func TestSubscriptionIsStreamedWheneverAcceptAllowsIt(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		const either = "Accept: application/graphql-response+json, application/json, text/event-stream"
		api.events(watchTea, either, bearer("ann")).expect("text/event-stream").expect(`"title":"ann"`)
		api.post(`{ me }`, "", either).wantSuccess()
		api.post(watchTea, "", "Accept: "+modern).wantRefusal(http.StatusBadRequest, validationFailed, "text/event-stream")
	})
}

func TestSingleResultsAndQueryErrorsComeAsEvents(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		for query, want := range map[string]string{
			`{ me }`:         `data: {"data":{"me":""}}`,
			`subscription {`: string(parseFailed),
			`subscription { voucherChanged(id: "broken") { id } }`: `"message":"internal error"`,
		} {
			api.events(query).expect("200", "text/event-stream").expect("event: next", want).expect("event: complete").expect("closed")
		}
		api.events(watchTea, "Authorization: Bearer x").expect("401", "application/json").expect("UNAUTHENTICATED")
	})
}

func TestEventStreamIsCutWhenItsTokenExpires(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		p := api.events(watchTea, bearer("ann")).expect("200").expect("event: next")
		time.Sleep(time.Hour)
		p.expectNothing()
		p.expect("closed")
	})
}

func TestEventStreamThatIsNotReadIsDropped(t *testing.T) {
	withStreams(t, Config{}, func(_ *testing.T, api *streamAPI) {
		defer api.requestEvents(watchTea).Body.Close()
		api.wantOpen(1, 1)
		time.Sleep(heartbeatInterval + writeTimeout + time.Millisecond)
		api.wantOpen(0, 0)
	})
}
