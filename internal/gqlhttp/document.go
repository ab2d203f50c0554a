package gqlhttp

import (
	"errors"
	"strings"
	"unicode"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
)

// bytesPerToken is a ceiling on the memory of a parsed query.
const bytesPerToken = 400

// A document is a valid query within the limits. It never changes, so requests share it.
type document struct {
	text       string
	operations []*operation
}

func (h *handler) compileOnce(text string) (*document, error) {
	if doc, ok := h.documents.get(text); ok {
		return doc, nil
	}
	text = strings.Clone(text) // or it might keep a whole URL in memory
	source := &ast.Source{Input: text}
	tokens, err := countTokens(source)
	if err != nil {
		return nil, err
	}
	// Strings with escapes are copied out of the text, so it counts again beside the cache's key.
	size := len(text) + tokens*bytesPerToken
	doc, err := h.compile(source, size)
	if err == nil {
		h.documents.add(text, doc, size)
	}
	return doc, err
}

// compile checks the limits before it validates, since validation can take
// far longer than a query's length suggests.
func (h *handler) compile(source *ast.Source, size int) (*document, error) {
	parsed, err := parser.ParseQuery(source)
	if err != nil {
		return nil, syntaxError(err)
	}
	if len(parsed.Operations) == 0 {
		return nil, invalidDocument("query has no operation")
	}
	if err := checkShape(parsed); err != nil {
		return nil, err
	}
	if problems := validate(h.schema, parsed); len(problems) > 0 {
		return nil, &documentError{validationFailed, problems}
	}
	doc := &document{text: source.Input}
	for _, definition := range parsed.Operations {
		op := h.newOperation(doc.text, parsed, definition)
		op.documentBytes = size
		doc.operations = append(doc.operations, op)
	}
	return doc, nil
}

func countTokens(source *ast.Source) (int, error) {
	tokens := lexer.New(source)
	for count := 0; count <= tokenLimit.max; count++ {
		switch token, err := tokens.ReadToken(); {
		case err != nil:
			return 0, syntaxError(nameStrayCharacter(source, token, err))
		case token.Kind == lexer.EOF:
			return count, nil
		case token.Kind == lexer.Name && len(token.Value) > nameLimit.max:
			return 0, nameLimit.exceeded()
		}
	}
	return 0, tokenLimit.exceeded()
}

// nameStrayCharacter rewords the lexer's error for a character outside ASCII,
// such as a curly quote or a no-break space in a query pasted from a document.
// The lexer would show only the character's first byte, as some other character.
func nameStrayCharacter(source *ast.Source, at lexer.Token, err error) error {
	text := []rune(source.Input)
	if at.Pos.End != at.Pos.Start || at.Pos.Start >= len(text) || text[at.Pos.Start] <= unicode.MaxASCII {
		return err
	}
	return gqlerror.ErrorPosf(&at.Pos, "Unexpected character %#U: outside strings, use plain ASCII spaces and quotes.", text[at.Pos.Start])
}

func syntaxError(err error) error {
	if located, ok := errors.AsType[*gqlerror.Error](err); ok {
		return &documentError{parseFailed, gqlerror.List{located}}
	}
	return err
}

// pick returns the operation that a request names, if it may run.
func (d *document) pick(name string) (*operation, error) {
	if name == "" && len(d.operations) > 1 {
		return nil, invalidDocument("query has several operations: set operationName to the one to run")
	}
	for _, op := range d.operations {
		if name == "" || name == op.definition.Name {
			return op, op.refusal
		}
	}
	return nil, invalidDocument("query has no operation named %q", name)
}
