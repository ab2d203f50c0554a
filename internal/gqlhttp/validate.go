package gqlhttp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"
)

const maxValidationErrors = 5

// The rule on overlapping fields compares them in pairs, so it runs last, on a
// query whose fields are known to exist.
var linearRules, pairwiseRules = func() (linear, pairwise []validator.RuleFunc) {
	all := rules.NewDefaultRules().GetInner()
	overlap := rules.OverlappingFieldsCanBeMergedRule
	delete(all, overlap.Name)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		linear = append(linear, all[name])
	}
	return linear, []validator.RuleFunc{overlap.RuleFunc}
}()

// validate applies the specification's rules, and links the query to the schema.
func validate(schema *ast.Schema, query *ast.QueryDocument) gqlerror.List {
	if problems := applyRules(schema, query, linearRules); len(problems) > 0 {
		return problems
	}
	return applyRules(schema, query, pairwiseRules)
}

// applyRules stops after a few errors, each of which costs a search for
// spelling suggestions. A panic is the only way out of gqlparser's walk.
func applyRules(schema *ast.Schema, query *ast.QueryDocument, ruleFuncs []validator.RuleFunc) (problems gqlerror.List) {
	reports := 0
	defer func() {
		if reports == maxValidationErrors {
			_ = recover()
		}
	}()
	report := func(options ...validator.ErrorOption) {
		problem := &gqlerror.Error{}
		for _, option := range options {
			option(problem)
		}
		// A fragment is walked once per use, and its faults are reported each time.
		if !slices.ContainsFunc(problems, func(known *gqlerror.Error) bool { return known.Error() == problem.Error() }) {
			problems = append(problems, problem)
		}
		if reports++; reports == maxValidationErrors {
			panic("enough validation errors")
		}
	}
	events := &validator.Events{}
	for _, rule := range ruleFuncs {
		rule(events, report)
	}
	validator.Walk(schema, query, events)
	return problems
}

// coerceVariables checks variables against their declarations and fills in defaults.
func coerceVariables(schema *ast.Schema, op *ast.OperationDefinition, given map[string]any) (map[string]any, error) {
	variables, err := validator.VariableValues(schema, op, given)
	problem, ok := errors.AsType[*gqlerror.Error](err)
	if !ok || len(problem.Path) < 2 {
		return variables, err
	}
	name, cause := problem.Path[1:].String(), problem.Message
	// gqlparser's own message quotes the number as 0.
	if number, ok := given[name].(json.Number); ok && op.VariableDefinitions.ForName(name).Type.NamedType == "Int" {
		cause = fmt.Sprintf("%s is not an Int: use a 32-bit whole number, with no point or exponent", number)
	}
	return nil, &Error{Code: BadUserInput, Message: fmt.Sprintf("variable $%s: %s", name, cause)}
}
