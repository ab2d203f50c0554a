package httpserver

import (
	"bufio"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
)

// A reply is the http.ResponseWriter of a bridge. It gathers the response for
// fasthttp to send, unless the handler flushes or hijacks: from then on the
// socket is the handler's, and the response ends when that closes.
type reply struct {
	peer     *peer
	header   http.Header
	response *fasthttp.Response

	headerWritten, direct bool
}

func (w *reply) begin(response *fasthttp.Response) {
	clear(w.header)
	w.response, w.headerWritten = response, false
}

func (w *reply) Header() http.Header { return w.header }

func (w *reply) WriteHeader(status int) {
	if w.headerWritten {
		return
	}
	w.headerWritten = true
	w.response.SetStatusCode(status)
	for name, values := range w.header {
		for _, value := range values {
			w.response.Header.Add(name, value)
		}
	}
}

func (w *reply) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.direct {
		return w.peer.connection.Write(data)
	}
	w.response.AppendBody(data)
	return len(data), nil
}

func (w *reply) WriteString(text string) (int, error) {
	if w.direct {
		return w.Write([]byte(text))
	}
	w.WriteHeader(http.StatusOK)
	w.response.AppendBodyString(text)
	return len(text), nil
}

// FlushError serves http.ResponseController, as SetWriteDeadline and Hijack do.
func (w *reply) FlushError() error {
	if w.direct {
		return nil
	}
	w.WriteHeader(http.StatusOK)
	if w.response.StatusCode() != http.StatusSwitchingProtocols {
		w.response.SetConnectionClose()
	}
	w.direct = true
	_, err := w.peer.connection.Write(append(w.response.Header.AppendBytes(nil), w.response.Body()...))
	return err
}

func (w *reply) SetWriteDeadline(deadline time.Time) error { return w.peer.SetWriteDeadline(deadline) }

// messageBytes has room for a subscription's usual messages.
const messageBytes = 1024

// Hijack first sends the header that the handler has written. What the client
// sent without waiting for that is lost.
func (w *reply) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.peer.watch.stop()
	socket := w.peer.connection
	_ = socket.SetDeadline(time.Now().Add(responseTimeout)) // on a closed socket the write fails too
	if err := w.FlushError(); err != nil {
		return nil, nil, err
	}
	buffers := bufio.NewReadWriter(bufio.NewReaderSize(socket, messageBytes), bufio.NewWriterSize(socket, messageBytes))
	return socket, buffers, socket.SetDeadline(time.Time{})
}
