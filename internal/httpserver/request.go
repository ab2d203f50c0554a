package httpserver

import (
	"bytes"
	"errors"
	"io"
	"net/url"

	"github.com/valyala/fasthttp"
)

var (
	errTooManyFields = errors.New("too many header fields")
	// fasthttp lets these pass, and a proxy may differ from it on where such a request ends.
	errAmbiguous = errors.New("a field's name has a space, or the transfer coding is not chunked")
)

type field struct {
	name  string
	value [1]string
}

// translate fills in p.request. What is the same as in the connection's last
// request is not copied again.
func (p *peer) translate(from *fasthttp.Request) (err error) {
	clear(p.header)
	n := 0
	for name, value := range from.Header.AllInOrder() { // All would parse the cookies
		if n == maxHeaderFields {
			return errTooManyFields
		}
		if bytes.IndexByte(name, ' ') >= 0 || string(name) == "Transfer-Encoding" && !bytes.EqualFold(value, []byte("chunked")) {
			return errAmbiguous
		}
		if n == len(p.fields) {
			p.fields = append(p.fields, field{})
		}
		f := &p.fields[n]
		n++
		f.name, f.value[0] = reuse(f.name, name), reuse(f.value[0], value)
		if earlier := p.header[f.name]; earlier != nil {
			p.header[f.name] = append(earlier, f.value[0])
		} else {
			p.header[f.name] = f.value[:]
		}
	}
	clear(p.fields[n:])

	r := &p.request
	method, host := reuse(r.Method, from.Header.Method()), reuse(r.Host, from.Header.Host())
	target, parsed := reuse(r.RequestURI, from.Header.RequestURI()), r.URL
	if target != r.RequestURI {
		if parsed, err = url.ParseRequestURI(target); err != nil {
			return err
		}
	}
	*r = *p.blank
	r.Method, r.Host, r.RequestURI, r.URL, r.Header = method, host, target, parsed, p.header
	r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/1.1", 1, 1
	if !from.Header.IsHTTP11() {
		r.Proto, r.ProtoMinor = "HTTP/1.0", 0
	}
	if from.IsBodyStream() {
		r.ContentLength = int64(from.Header.ContentLength())
	}
	r.Body = &p.body
	p.body.begin(from.BodyStream(), r.ContentLength)
	return nil
}

func reuse(last string, text []byte) string {
	if last == string(text) {
		return last
	}
	return string(text)
}

// A body starts the watch for a hang-up once it has been read, since until then
// the connection has another reader.
type body struct {
	stream io.Reader
	// left is negative until the end of a body of unknown length.
	left  int64
	watch *hangUpWatch
}

func (b *body) begin(stream io.Reader, length int64) {
	b.stream, b.left = stream, length
	if length == 0 {
		b.watch.start()
	}
}

func (b *body) Read(buffer []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	n, err := b.stream.Read(buffer)
	b.left -= int64(n)
	switch ended := errors.Is(err, io.EOF); {
	case ended && b.left > 0:
		err = io.ErrUnexpectedEOF
	case ended || b.left == 0:
		b.left = 0
		b.watch.start()
	}
	return n, err
}

func (*body) Close() error { return nil }
