package httpserver

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func serving(handler http.HandlerFunc) Config { return Config{GraphQL: handler} }

// describe answers with all that a handler can see of a request.
func describe(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	for _, origin := range r.Header["Origin"] {
		w.Header().Add("X-Seen", origin)
	}
	_, _ = fmt.Fprintf(w, "%s %q %q %s %s %d %x %v", r.Method, r.URL.Path, r.URL.RawQuery, r.Proto, r.Host, r.ContentLength, sha256.Sum256(body), err)
	for _, name := range []string{"Authorization", "Accept", "Origin", "Content-Type"} {
		_, _ = fmt.Fprintf(w, " %s=%q", name, r.Header[name])
	}
}

var rawRequests = rapid.Custom(func(t *rapid.T) string {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	version := pick("version", "HTTP/1.1", "HTTP/1.1", "HTTP/1.0")
	text := fmt.Sprintf("%s %s %s\r\nHost: %s\r\nConnection: keep-alive\r\n", pick("method", "GET", "POST", "HEAD", "OPTIONS"),
		pick("target", "/graphql", "/graphql/", "/graphql?query=%7Bnow%7D&a=b+c", "/graph%71l?"), version, pick("host", "a", "b:81"))
	text += pick("type", "", "content-type: application/json\r\n")
	for range rapid.IntRange(0, 5).Draw(t, "fields") {
		text += pick("name", "Authorization", "authorization", "ACCEPT", "Origin", "Cookie") + ":" +
			rapid.StringMatching(`[ a-c:,é]{0,6}`).Draw(t, "value") + "\r\n"
	}
	body := strings.Repeat("xy", rapid.SampledFrom([]int{0, 1, 50, 20_000}).Draw(t, "length"))
	switch framing := pick("framing", "none", "length", "chunks"); {
	case framing == "none":
		return text + "\r\n"
	case framing == "chunks" && version == "HTTP/1.1":
		return text + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n1\r\n[\r\n%x\r\n%s]\r\n0\r\n\r\n", len(body)+1, body)
	}
	return text + fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body)
})

// converse sends requests on one connection, and describes each response.
func converse(t *rapid.T, address string, requests []string) (seen []string) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go func() { _, _ = io.WriteString(conn, strings.Join(requests, "")) }()
	answers := bufio.NewReader(conn)
	for _, request := range requests {
		method, _, _ := strings.Cut(request, " ")
		response, err := http.ReadResponse(answers, &http.Request{Method: method})
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		seen = append(seen, fmt.Sprint(response.StatusCode, response.Header["X-Seen"], string(body), err, response.Body.Close()))
	}
	return seen
}

func TestHandlerSeesEachRequestOfAConnectionAsNetHTTPWouldShowIt(t *testing.T) {
	ours := listen(t, func(ctx context.Context, l net.Listener) error { return Serve(ctx, l, serving(describe)) })
	reference := httptest.NewServer(http.HandlerFunc(describe))
	defer reference.Close()
	rapid.Check(t, func(t *rapid.T) {
		requests := rapid.SliceOfN(rawRequests, 1, 6).Draw(t, "requests")
		want := converse(t, reference.Listener.Addr().String(), requests)
		if got := converse(t, ours, requests); !slices.Equal(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}

func TestHangingUpEndsTheRequestsContext(t *testing.T) {
	for name, request := range map[string]string{
		"no body": "GET /graphql HTTP/1.1\r\nHost: test\r\n\r\n",
		"length":  "POST /graphql HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\nhi",
		"chunks":  "POST /graphql HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			var ended time.Time
			withServer(t, serving(func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.ReadAll(r.Body)
				<-r.Context().Done()
				ended = time.Now()
			}), func(t *testing.T, s *testServer) {
				c := s.connect().write(request)
				time.Sleep(2 * requestTimeout)
				_ = c.conn.Close()
				if synctest.Wait(); !ended.Equal(time.Now()) {
					t.Errorf("the client left at %v, and the context ended at %v", time.Now(), ended)
				}
			})
		})
	}
}

func TestRequestSentDuringASlowOneIsWholeAndDelaysNoAnswer(t *testing.T) {
	withServer(t, Config{}, func(t *testing.T, s *testServer) {
		start := time.Now()
		c := s.connect().send("POST /graphql?1s")
		time.Sleep(2 * hangUpDelay)
		c.send("GET /healthz").expect(200, "hi")
		c.expect(200, "ok")

		c.write("GET /graphql HTTP/1.1\r\nHost: test\r\n\r\nGET /graphql?5s HTTP/1.1\r\nHost: test\r\n\r\n").expect(200, "")
		if took := time.Since(start); took != time.Second {
			t.Errorf("three answers took %v, want 1s", took)
		}
		c.expect(200, "")
	})
}

func TestBodyThatIsCutShortIsAnError(t *testing.T) {
	var err error
	withServer(t, serving(func(_ http.ResponseWriter, r *http.Request) { _, err = io.ReadAll(r.Body) }), func(t *testing.T, s *testServer) {
		_ = s.connect().write("POST /graphql HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\n{}").conn.Close()
		if synctest.Wait(); err == nil {
			t.Error("two bytes of nine passed for the body")
		}
	})
}

func TestFlushedResponseArrivesAtOnceAndEndsWithItsConnection(t *testing.T) {
	withServer(t, serving(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "first,")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(2 * idleTimeout)
		_, _ = io.WriteString(w, "last")
	}), func(t *testing.T, s *testServer) {
		start := time.Now()
		response, err := http.ReadResponse(s.connect().send("GET /graphql").answers, nil)
		if err != nil || time.Since(start) > 0 {
			t.Fatalf("the header came after %v, with error %v", time.Since(start), err)
		}
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); string(body) != "first,last" || err != nil {
			t.Errorf("got %q, %v", body, err)
		}
	})
}

const upgrade = "GET /graphql HTTP/1.1\r\nHost: test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

func TestRefusedUpgradeGetsOneAnswer(t *testing.T) {
	withServer(t, serving(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "full", http.StatusServiceUnavailable) }),
		func(t *testing.T, s *testServer) {
			c := s.connect().write(upgrade)
			c.expect(503, "full")
			if rest, err := io.ReadAll(c.answers); len(rest) > 0 || err != nil {
				t.Errorf("then came %q, %v", rest, err)
			}
		})
}

func TestHijackedConnectionIsFreeOfTheServersTimeouts(t *testing.T) {
	withServer(t, serving(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusSwitchingProtocols)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			time.Sleep(2 * hangUpDelay)
			_, _ = io.CopyN(conn, conn, 4)
		}
	}), func(t *testing.T, s *testServer) {
		c := s.connect().write(upgrade)
		c.expect(101, "")
		time.Sleep(2 * idleTimeout)
		if rest, err := io.ReadAll(c.write("ping").answers); string(rest) != "ping" || err != nil {
			t.Errorf("got %q, %v", rest, err)
		}
	})
}

func TestPanicCostsOnlyItsConnection(t *testing.T) {
	withServer(t, serving(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half an answer")
		panic("on fire")
	}), func(t *testing.T, s *testServer) {
		if sent, _ := io.ReadAll(s.connect().send("GET /graphql").answers); len(sent) > 0 {
			t.Errorf("the client was sent %q", sent)
		}
		s.connect().send("GET /healthz").expect(200, "ok")
	})
}

func TestRefusalReachesAClientThatIsStillSending(t *testing.T) {
	address := listen(t, func(ctx context.Context, l net.Listener) error {
		return Serve(ctx, l, serving(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) }))
	})
	for range 20 {
		response, err := http.Post("http://"+address+"/graphql", "application/json", strings.NewReader(strings.Repeat("x", 16<<20)))
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusRequestEntityTooLarge {
			t.Fatalf("got %v, %v", response, err)
		}
	}
}

func TestConnectionKeepsLittleOfItsLargestMessages(t *testing.T) {
	long := func(position int) string {
		return strings.Repeat("A: b\r\n", position) + "A: " + strings.Repeat("b", 12<<10) + "\r\n"
	}
	for name, exchange := range map[string]func(c *client, position int){
		"response": func(c *client, position int) { c.send(fmt.Sprint("GET /graphql?", position<<12)) },
		"cookies":  func(c *client, _ int) { c.send("GET /graphql", "Cookie: "+strings.Repeat("a;", 7500)) },
		"header": func(c *client, position int) {
			c.write("GET /graphql HTTP/1.1\r\nHost: test\r\n" + long(position) + "\r\n")
		},
		"trailer": func(c *client, position int) {
			c.write("POST /graphql HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + long(position) + "\r\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, serving(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				size, _ := strconv.Atoi(r.URL.RawQuery)
				_, _ = w.Write(make([]byte, size))
			}), func(t *testing.T, s *testServer) {
				c, before := s.connect(), memoryInUse()
				for position := 120; position > 0; position -= 2 {
					exchange(c, position)
					c.expect(200, "")
				}
				if kept := memoryInUse() - before; kept > 300<<10 {
					t.Errorf("the connection keeps %d bytes", kept)
				}
			})
		})
	}
}
