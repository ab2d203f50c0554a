package gqlhttp

import (
	"encoding/json"
	"errors"
	"fmt"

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
	variables, err := validator.VariableValues(schema, op.definition, given)
	problem, ok := errors.AsType[*gqlerror.Error](err)
	if !ok || len(problem.Path) < 2 {
		return variables, err
	}
	name := problem.Path[1:].String()
	// gqlparser's own message quotes the number as 0.
	if number, ok := given[name].(json.Number); ok {
		if declared := op.definition.VariableDefinitions.ForName(name); declared != nil && declared.Type.NamedType == "Int" {
			return nil, badVariable(name, fmt.Sprintf("%s is not an Int: use a 32-bit whole number, with no point or exponent", number))
		}
	}
	return nil, badVariable(name, problem.Message)
}

func badVariable(name, cause string) error {
	return &Error{Code: BadUserInput, Message: fmt.Sprintf("variable $%s: %s", name, cause)}
}
