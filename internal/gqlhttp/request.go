package gqlhttp

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// A request holds the parameters of a GraphQL request, however they were sent.
type request struct {
	query         string
	operationName string
	variables     map[string]any
	extensions    map[string]any
}

func readRequest(r *http.Request) (request, error) {
	switch r.Method {
	case http.MethodPost:
		return readBody(r)
	case http.MethodGet:
		return readURL(r.URL.RawQuery)
	default:
		return request{}, malformed(http.StatusMethodNotAllowed, "send GraphQL with POST, or with GET for a query")
	}
}

var errBodyTooLarge = &Error{
	Code: BadUserInput, Limit: bodyLimit.name, Message: bodyLimit.message(), status: http.StatusRequestEntityTooLarge,
}

func readBody(r *http.Request) (request, error) {
	// Insisting on JSON also stops other sites' forms, which cannot send it.
	if contentType := r.Header["Content-Type"]; len(contentType) == 0 || !isJSON(contentType[0]) {
		return request{}, malformed(http.StatusUnsupportedMediaType, "Content-Type must be application/json, in UTF-8")
	}
	if encoding := r.Header["Content-Encoding"]; len(encoding) > 0 && !strings.EqualFold(encoding[0], "identity") {
		return request{}, malformed(http.StatusUnsupportedMediaType, "Content-Encoding is not supported: send the body uncompressed")
	}
	if r.ContentLength > int64(bodyLimit.max) {
		return request{}, errBodyTooLarge
	}

	d := borrowDecoder()
	defer d.release()
	d.body = io.LimitedReader{R: r.Body, N: int64(bodyLimit.max) + 1}
	switch _, err := d.text.ReadFrom(&d.body); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return request{}, &Error{
			Code: BadUserInput, Limit: "read_timeout", Message: "request body did not arrive in time", status: http.StatusRequestTimeout,
		}
	case err != nil:
		return request{}, malformed(http.StatusBadRequest, "request body was cut short")
	case d.text.Len() > bodyLimit.max:
		return request{}, errBodyTooLarge
	}
	if mark := []byte("\uFEFF"); bytes.HasPrefix(d.text.Bytes(), mark) { // Windows editors start files with it
		d.text.Next(len(mark))
	}
	req, err := d.request()
	return req, explainJSON("request body", err)
}

func readURL(rawQuery string) (request, error) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return request{}, malformed(http.StatusBadRequest, "URL parameters are not properly encoded: %v", err)
	}
	for _, name := range []string{"query", "operationName", "variables", "extensions"} {
		if len(values[name]) > 1 { // a cache might go by another copy than this server does
			return request{}, malformed(http.StatusBadRequest, "URL parameter %s is given more than once", name)
		}
	}
	req := request{query: values.Get("query"), operationName: values.Get("operationName")}
	if req.variables, err = readURLObject(values, "variables"); err != nil {
		return request{}, err
	}
	req.extensions, err = readURLObject(values, "extensions")
	return req, err
}

func readURLObject(values url.Values, name string) (map[string]any, error) {
	if values.Get(name) == "" {
		return nil, nil
	}
	d := borrowDecoder()
	defer d.release()
	d.text.WriteString(values.Get(name))
	object, err := d.loneObject(name)
	return object, explainJSON(name, err)
}

// isJSON reports whether a Content-Type is JSON in UTF-8.
func isJSON(contentType string) bool {
	if contentType == "application/json" || contentType == plainJSON.contentType[0] {
		return true
	}
	name, parameters, err := mime.ParseMediaType(contentType)
	charset := strings.ToLower(parameters["charset"])
	return err == nil && name == "application/json" && (charset == "" || charset == "utf-8" || charset == "utf8")
}
