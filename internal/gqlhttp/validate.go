package gqlhttp

import (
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
