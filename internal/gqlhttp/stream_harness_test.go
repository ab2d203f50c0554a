package gqlhttp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/voucherd/voucherd/internal/gqlhttp/testschema"
)

const (
	watchTea = `subscription { voucherChanged(id: "tea") { title } }`
	watchFed = `subscription { voucherChanged(id: "fed") { title } }`
)

// A streamAPI is served over pipes, which have no buffer and run on synctest's clock.
type streamAPI struct {
	*testAPI
	t        *testing.T
	client   *http.Client
	shutDown func()
	arrivals chan net.Conn
	// wire is the client's end of the latest connection.
	wire net.Conn
}

func (api *streamAPI) Accept() (net.Conn, error) {
	if conn, ok := <-api.arrivals; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (api *streamAPI) Close() error   { close(api.arrivals); return nil }
func (api *streamAPI) Addr() net.Addr { return &net.TCPAddr{} }

func withStreams(t *testing.T, cfg Config, test func(*testing.T, *streamAPI)) {
	synctest.Test(t, func(t *testing.T) {
		api := &streamAPI{t: t, arrivals: make(chan net.Conn)}
		cfg.Streaming, api.shutDown = context.WithCancel(t.Context())
		if cfg.MaxSubscriptions == 0 {
			cfg.MaxSubscriptions = 100
		}
		api.testAPI = newAPI(t, cfg)
		api.changes = make(chan *testschema.Voucher, 1)
		api.client = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			api.wire = near
			api.arrivals <- far
			return near, nil
		}}}
		server := &http.Server{Handler: api.handler, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
		go func() { _ = server.Serve(api) }()
		test(t, api)
		api.shutDown()
		time.Sleep(time.Minute)
		api.wantOpen(0, 0)
		_ = server.Close()
	})
}

func (api *streamAPI) wantOpen(streams, subscriptions int64) {
	api.t.Helper()
	synctest.Wait()
	if a, b := api.streams.used.Load(), api.subscriptions.used.Load(); a != streams || b != subscriptions {
		api.t.Errorf("%d streams and %d subscriptions are open, want %d and %d", a, b, streams, subscriptions)
	}
}

// A peer is a client of either transport. It reports what it receives as lines of text.
type peer struct {
	t        *testing.T
	conn     *websocket.Conn
	received chan string
	hangUp   func()
}

// dialDeaf opens a socket that nobody reads.
func (api *streamAPI) dialDeaf(protocols ...string) *peer {
	api.t.Helper()
	conn, _, err := websocket.Dial(api.t.Context(), "ws://test/graphql", //nolint:bodyclose // the socket owns it
		&websocket.DialOptions{HTTPClient: api.client, Subprotocols: protocols})
	if err != nil {
		api.t.Fatal(err)
	}
	p := &peer{t: api.t, conn: conn, received: make(chan string, 1000), hangUp: func() { _ = conn.CloseNow() }}
	api.t.Cleanup(p.hangUp)
	return p
}

func (p *peer) listen() *peer {
	go func() {
		for p.readOne() {
		}
	}()
	return p
}

func (p *peer) readOne() bool {
	_, text, err := p.conn.Read(context.Background())
	if err != nil {
		text = fmt.Appendf(nil, "closed %d: %v", websocket.CloseStatus(err), err)
	}
	p.received <- string(text)
	return err == nil
}

func (api *streamAPI) dial() *peer { return api.dialDeaf(socketProtocol).listen() }

func (api *streamAPI) connect() *peer {
	return api.dial().send(`{"type":"connection_init"}`).expect("connection_ack")
}

func (p *peer) send(text string) *peer {
	_ = p.conn.Write(context.Background(), websocket.MessageText, []byte(text)) // expect shows what came of it
	return p
}

func (p *peer) subscribe(id, query string) *peer {
	return p.send(fmt.Sprintf(`{"type":"subscribe","id":%q,"payload":{"query":%s}}`, id, must(json.Marshal(query))))
}

// expect checks that the next thing received has all the fragments.
func (p *peer) expect(fragments ...string) *peer {
	p.t.Helper()
	select {
	case got := <-p.received:
		for _, fragment := range fragments {
			if !strings.Contains(got, fragment) {
				p.t.Fatalf("got %.400s, want %s", got, fragment)
			}
		}
	case <-time.After(3 * time.Hour):
		p.t.Fatalf("got nothing, want %s", fragments)
	}
	return p
}

func (p *peer) expectNothing() {
	p.t.Helper()
	if synctest.Wait(); len(p.received) > 0 {
		p.t.Errorf("got %s, want nothing", <-p.received)
	}
}

func (api *streamAPI) requestEvents(query string, headers ...string) *http.Response {
	r := must(http.NewRequest(http.MethodPost, "http://test/graphql", strings.NewReader(fmt.Sprintf(`{"query":%s}`, must(json.Marshal(query))))))
	for _, header := range append([]string{"Content-Type: application/json", "Accept: text/event-stream"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return must(api.client.Do(r))
}

// events reports the status and type, then each event but pings, then "closed".
func (api *streamAPI) events(query string, headers ...string) *peer {
	response := api.requestEvents(query, headers...) //nolint:bodyclose // hangUp does
	p := &peer{t: api.t, received: make(chan string, 1000), hangUp: func() { _ = response.Body.Close() }}
	p.received <- response.Status + " " + response.Header.Get("Content-Type")
	go func() {
		defer func() { p.received <- "closed" }()
		body := bufio.NewReader(response.Body)
		for event := ""; ; {
			line, err := body.ReadString('\n')
			event += line
			if line == "\n" || err == io.EOF && event != "" {
				if event != eventPing {
					p.received <- event
				}
				event = ""
			}
			if err != nil {
				return
			}
		}
	}()
	return p
}
