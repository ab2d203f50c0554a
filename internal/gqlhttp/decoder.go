package gqlhttp

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"sync"
)

// A decoder reads a request's JSON in one pass. It refuses repeated names and
// invalid UTF-8, which json.Unmarshal would settle silently, and keeps numbers
// as json.Number so that no amount is rounded.
type decoder struct {
	body   io.LimitedReader
	text   bytes.Buffer
	tokens jsontext.Decoder
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func borrowDecoder() *decoder { return decoders.Get().(*decoder) }

func (d *decoder) release() {
	d.body.R = nil
	d.text.Reset()
	decoders.Put(d)
}

// request reads the text as a whole request.
func (d *decoder) request() (req request, err error) {
	d.tokens.Reset(&d.text)
	switch opening, err := d.tokens.ReadToken(); {
	case err != nil:
		return req, err
	case opening.Kind() != '{':
		return req, malformed(http.StatusBadRequest, `request body must be one JSON object, such as {"query": "{ now }"}; batches are not supported`)
	}
	for d.tokens.PeekKind() != '}' {
		name, err := d.tokens.ReadToken()
		if err != nil {
			return req, err
		}
		switch name.String() {
		case "query":
			req.query, err = d.optionalString("query")
		case "operationName":
			req.operationName, err = d.optionalString("operationName")
		case "variables":
			req.variables, err = d.optionalObject("variables")
		case "extensions":
			req.extensions, err = d.optionalObject("extensions")
		default:
			_, err = d.value()
		}
		if err != nil {
			return req, err
		}
	}
	if _, err := d.tokens.ReadToken(); err != nil {
		return req, err
	}
	return req, d.end()
}

// loneObject reads the text as one parameter.
func (d *decoder) loneObject(name string) (map[string]any, error) {
	d.tokens.Reset(&d.text)
	object, err := d.optionalObject(name)
	if err != nil {
		return nil, err
	}
	return object, d.end()
}

func (d *decoder) end() error {
	if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after its end")
	}
	return nil
}

func (d *decoder) optionalString(name string) (string, error) {
	switch token, err := d.tokens.ReadToken(); {
	case err != nil || token.Kind() == 'n':
		return "", err
	case token.Kind() == '"':
		return token.String(), nil
	}
	return "", malformed(http.StatusBadRequest, "%s must be a string", name)
}

func (d *decoder) optionalObject(name string) (map[string]any, error) {
	value, err := d.value()
	object, ok := value.(map[string]any)
	if err == nil && value != nil && !ok {
		err = malformed(http.StatusBadRequest, "%s must be a JSON object", name)
	}
	return object, err
}

func (d *decoder) value() (any, error) {
	token, err := d.tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	if d.tokens.StackDepth() > nestingLimit.max {
		return nil, nestingLimit.exceeded()
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '{':
		return d.members()
	case '[':
		return d.elements()
	default:
		return nil, nil
	}
}

func (d *decoder) members() (map[string]any, error) {
	object := map[string]any{}
	for {
		token, err := d.tokens.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if object[name], err = d.value(); err != nil {
			return nil, err
		}
	}
}

func (d *decoder) elements() ([]any, error) {
	list := []any{}
	for d.tokens.PeekKind() != ']' {
		element, err := d.value()
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	_, err := d.tokens.ReadToken()
	return list, err
}

// explainJSON turns a decoder's error into a refusal that says where the fault is.
func explainJSON(subject string, err error) error {
	if _, explained := errors.AsType[*Error](err); err == nil || explained {
		return err
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return malformed(http.StatusBadRequest, "%s is not valid UTF-8 JSON at byte %d: %v", subject, syntax.ByteOffset, syntax.Err)
	}
	if errors.Is(err, io.EOF) {
		return malformed(http.StatusBadRequest, "%s is empty", subject)
	}
	return malformed(http.StatusBadRequest, "%s is not valid JSON: %v", subject, err)
}
