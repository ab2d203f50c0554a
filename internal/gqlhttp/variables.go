package gqlhttp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator"
)

// coerceVariables checks variables against their declarations and fills in defaults.
func coerceVariables(schema *ast.Schema, op *operation, given map[string]any) (map[string]any, error) {
	// gqlgen would panic on such a null in a directive, and read one in an argument as a value.
	for _, name := range op.neverNull {
		if value, ok := given[name]; ok && value == nil {
			return nil, badVariable(name, "cannot be null")
		}
	}
	for _, declared := range op.definition.VariableDefinitions {
		if text, ok := given[declared.Variable].(string); ok && declared.Definition.Kind == ast.Enum {
			given[declared.Variable] = enumName(declared.Definition, text)
		}
	}
	variables, err := validator.VariableValues(schema, op.definition, given)
	problem, ok := errors.AsType[*gqlerror.Error](err)
	if !ok || len(problem.Path) < 2 {
		return variables, err
	}
	name := problem.Path[1:].String()
	return nil, badVariable(name, cmp.Or(mismatch(locate(schema, op, given, problem.Path[1:])), problem.Message))
}

var underscores = strings.NewReplacer(" ", "_", "-", "_")

// enumName forgives letter case, and spaces or dashes in place of underscores.
func enumName(enum *ast.Definition, text string) string {
	typed := underscores.Replace(strings.TrimSpace(text))
	for _, value := range enum.EnumValues {
		if strings.EqualFold(value.Name, typed) {
			return value.Name
		}
	}
	return text
}

// locate returns the value at a path into the variables, and the name of its
// declared type. The value is nil if the path leaves the declared input objects.
func locate(schema *ast.Schema, op *operation, given map[string]any, path ast.Path) (value any, typeName string) {
	name := path[:1].String()
	value, declared := given[name], op.definition.VariableDefinitions.ForName(name).Type
	for _, step := range path[1:] {
		object, _ := value.(map[string]any)
		name, _ := step.(ast.PathName)
		field := schema.Types[declared.Name()].Fields.ForName(string(name))
		if field == nil {
			return nil, ""
		}
		value, declared = object[field.Name], field.Type
	}
	return value, declared.Name()
}

// mismatch words a value of the wrong type in JSON's terms, where gqlparser
// would use Go's: it calls a number a string, and a list a slice.
func mismatch(value any, typeName string) string {
	var kind string
	switch value.(type) {
	case json.Number:
		if typeName == "Int" {
			return fmt.Sprintf("%s is not an Int: use a 32-bit whole number, with no point or exponent", value)
		}
		kind = "a number"
	case []any:
		kind = "a list"
	case map[string]any:
		kind = "an object"
	default:
		return ""
	}
	return fmt.Sprintf("must be of type %s, not %s", typeName, kind)
}

func badVariable(name, cause string) error {
	return &Error{Code: BadUserInput, Message: fmt.Sprintf("variable $%s: %s", name, cause)}
}
