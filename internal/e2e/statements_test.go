package e2e

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// A recorder stands between the replicas and PostgreSQL, and notes each statement.
type recorder struct {
	mu         sync.Mutex
	statements []string
}

// launchRecorded starts the replicas behind a recorder.
func (w *world) launchRecorded() *recorder {
	w.Helper()
	address, err := url.Parse(w.database)
	must(w, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(w, err)
	w.Cleanup(func() { must(w, listener.Close()) })
	r, server := &recorder{}, address.Host
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.relay(conn, server)
		}
	}()
	address.Host = listener.Addr().String()
	w.launch("--database=" + address.String())
	return r
}

func (r *recorder) relay(replica net.Conn, address string) {
	defer replica.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(replica, server) }()

	// Each message but the first has a type before its length. A Query or a
	// Bind runs a statement, and a Parse gives the text for a Bind.
	prepared := map[string]string{}
	for header := make([]byte, 4); ; header = make([]byte, 5) {
		if _, err := io.ReadFull(replica, header); err != nil {
			return
		}
		body := make([]byte, binary.BigEndian.Uint32(header[len(header)-4:])-4)
		if _, err := io.ReadFull(replica, body); err != nil {
			return
		}
		switch texts := bytes.SplitN(body, []byte{0}, 3); header[0] {
		case 'Q':
			r.note(string(texts[0]))
		case 'P':
			prepared[string(texts[0])] = string(texts[1])
		case 'B':
			r.note(prepared[string(texts[1])])
		}
		if _, err := server.Write(slices.Concat(header, body)); err != nil {
			return
		}
	}
}

func (r *recorder) note(statement string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.Contains(statement, "tcp_keepalives") || strings.Contains(statement, "pg_stat_activity") {
		return // a pool is setting up a connection
	}
	// The look for orders to expire, and the reading of the clock just before
	// it, go on whatever callers do.
	if !strings.Contains(statement, `"expires_at" <=`) {
		r.statements = append(r.statements, statement)
		return
	}
	for i, earlier := range slices.Backward(r.statements) {
		if earlier == "SELECT clock_timestamp()" {
			r.statements = slices.Delete(r.statements, i, i+1)
			return
		}
	}
}

// during returns the statements that act caused, give or take a reading of the
// clock for each replica.
func (r *recorder) during(act func()) []string {
	r.take()
	act()
	return r.take()
}

func (r *recorder) take() (statements []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	statements, r.statements = r.statements, nil
	return statements
}
