package rig

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service/access"
)

// Purchase is the mutation that a Load sends unless it is given another.
const Purchase = `mutation Buy($voucher: ID!, $request: String) { purchaseVoucher(voucherId: $voucher, requestId: $request) { outcome retryAfterMs order { id } } }`

// Buyers are signed tokens, made beforehand so that the load costs little to send.
type Buyers []string

// BuyerID names the nth buyer. The ids are scattered, as real ones are, so that
// no index gets them in order.
func BuyerID(n int) string {
	hash := fnv.New64a()
	fmt.Fprint(hash, n, "-buyer")
	return fmt.Sprintf("u%016x", hash.Sum64())
}

// NewBuyers signs tokens for n buyers.
func NewBuyers(n int) (buyers Buyers, err error) {
	buyers = make(Buyers, n)
	for i := 0; i < n && err == nil; i++ {
		buyers[i], err = auth.Sign([]byte(Secret), access.Caller{ID: BuyerID(i)}, 24*time.Hour)
	}
	return buyers, err
}

// A Load is a stream of purchases, each by a new buyer with a requestId. It ends
// when its time is up or its buyers have run out.
type Load struct {
	// Servers and Vouchers are taken in turn.
	Servers     []*Server
	Vouchers    []string
	Buyers      Buyers
	Connections int
	Duration    time.Duration
	// PerSecond paces the requests. With zero, each connection sends again at once.
	PerSecond int
	// Query is one line with the variables of Purchase, and its outcome selected.
	Query string
	// Persisted sends the query's hash, and its text only the first time on each connection.
	Persisted bool
}

// Result is what a Load saw.
type Result struct {
	Elapsed time.Duration
	// Latencies has an entry for each answer, by outcome. When the load is
	// paced, they run from the time that the request was due.
	Latencies map[string][]time.Duration
}

// Answers counts the answers of every outcome.
func (r Result) Answers() (n int) {
	for _, latencies := range r.Latencies {
		n += len(latencies)
	}
	return n
}

// Run opens the connections, and then starts the clock.
func (l Load) Run() (Result, error) {
	conns := make([]net.Conn, l.Connections)
	for i := range conns {
		var err error
		if conns[i], err = net.Dial("tcp", strings.TrimPrefix(l.Servers[i%len(l.Servers)].URL, "http://")); err != nil {
			return Result{}, err
		}
		defer conns[i].Close()
	}
	var (
		next    atomic.Int64
		sending sync.WaitGroup
		start   = time.Now()
		seen    = make([]map[string][]time.Duration, len(conns))
		errs    = make([]error, len(conns))
	)
	for i, conn := range conns {
		sending.Go(func() { seen[i], errs[i] = l.send(conn, start, &next) })
	}
	sending.Wait()

	result := Result{Elapsed: time.Since(start), Latencies: map[string][]time.Duration{}}
	for _, outcomes := range seen {
		for outcome, latencies := range outcomes {
			result.Latencies[outcome] = append(result.Latencies[outcome], latencies...)
		}
	}
	return result, cmp.Or(errs...)
}

// send speaks HTTP by hand, since net/http's client would take about as much of
// the machine as the server that is being measured.
func (l Load) send(conn net.Conn, start time.Time, next *atomic.Int64) (map[string][]time.Duration, error) {
	seen := map[string][]time.Duration{}
	reader := bufio.NewReaderSize(conn, 2048)
	operation, later := l.operations()
	var request, body []byte
	if err := conn.SetDeadline(start.Add(l.Duration + 30*time.Second)); err != nil {
		return nil, err
	}
	for {
		n, due := int(next.Add(1)-1), time.Now()
		if l.PerSecond > 0 {
			due = start.Add(time.Duration(n) * time.Second / time.Duration(l.PerSecond))
		}
		if n >= len(l.Buyers) || due.Sub(start) >= l.Duration {
			return seen, nil
		}
		time.Sleep(time.Until(due))

		token := l.Buyers[n]
		body = appendAll(body[:0], "{", operation, `,"variables":{"voucher":"`, l.Vouchers[n%len(l.Vouchers)],
			`","request":"`, token[len(token)-36:], `"}}`) // as long and as random as a UUID
		request = appendAll(request[:0], "POST /graphql HTTP/1.1\r\nHost: voucherd\r\nContent-Type: application/json\r\nAuthorization: Bearer ",
			token, "\r\nContent-Length: ", strconv.Itoa(len(body)), "\r\n\r\n")
		request, operation = append(request, body...), later
		if _, err := conn.Write(request); err != nil {
			return nil, err
		}
		outcome, err := readOutcome(reader)
		if err != nil {
			return nil, err
		}
		seen[outcome] = append(seen[outcome], time.Since(due))
	}
}

// operations returns how a connection's first request names the query, and how the rest do.
func (l Load) operations() (first, later string) {
	query := cmp.Or(l.Query, Purchase)
	text := `"query":"` + query + `"`
	if !l.Persisted {
		return text, text
	}
	hash := fmt.Sprintf(`"extensions":{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(query)))
	return text + "," + hash, hash
}

func appendAll(to []byte, parts ...string) []byte {
	for _, part := range parts {
		to = append(to, part...)
	}
	return to
}

func readOutcome(reader *bufio.Reader) (string, error) {
	length := 0
	for {
		line, err := reader.ReadSlice('\n')
		if err != nil {
			return "", err
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			break
		}
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(digits))
		}
	}
	body, err := reader.Peek(length)
	if err != nil {
		return "", err
	}
	_, rest, found := bytes.Cut(body, []byte(`"outcome":"`))
	if !found {
		return "", errors.New("an answer has no outcome: " + string(body))
	}
	outcome := string(rest[:bytes.IndexByte(rest, '"')])
	_, err = reader.Discard(length)
	return outcome, err
}
