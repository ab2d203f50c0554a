package httpserver

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// hangUpDelay is how long a handler runs before anyone looks whether its client
// is still there. Looking takes a goroutine and a system call, and most requests
// are answered sooner than a person could give up on them.
const hangUpDelay = 100 * time.Millisecond

// A hangUpWatch reads from a connection while a handler runs, to learn of its
// end. All its methods but look belong to the goroutine that serves the connection.
type hangUpWatch struct {
	conn   net.Conn
	hungUp func()
	timer  *time.Timer
	looked chan struct{}
	// early is the first byte of a pipelined request, if look has come upon one.
	early []byte

	// mu orders the two changes to the read deadline.
	mu      sync.Mutex
	started bool
}

func (w *hangUpWatch) init(conn net.Conn, hungUp func()) {
	w.conn, w.hungUp, w.looked = conn, hungUp, make(chan struct{}, 1)
}

func (w *hangUpWatch) start() {
	w.started = true
	if w.timer == nil {
		w.timer = time.AfterFunc(hangUpDelay, w.look)
	} else {
		w.timer.Reset(hangUpDelay)
	}
}

// stop returns once the connection has no other reader.
func (w *hangUpWatch) stop() {
	if !w.started || w.timer.Stop() {
		w.started = false
		return
	}
	w.mu.Lock()
	w.started = false
	_ = w.conn.SetReadDeadline(time.Unix(1, 0)) // fails only if the read does
	w.mu.Unlock()
	<-w.looked
}

func (w *hangUpWatch) look() {
	defer func() { w.looked <- struct{}{} }()
	w.mu.Lock()
	if w.started {
		_ = w.conn.SetReadDeadline(time.Time{})
	}
	w.mu.Unlock()

	var next [1]byte
	n, err := w.conn.Read(next[:])
	w.early = append(w.early, next[:n]...)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.hungUp()
	}
}

// read reads from the connection, starting with what look has taken from it.
func (w *hangUpWatch) read(buffer []byte) (int, error) {
	if len(w.early) == 0 {
		return w.conn.Read(buffer)
	}
	n := copy(buffer, w.early)
	w.early = w.early[n:]
	return n, nil
}
