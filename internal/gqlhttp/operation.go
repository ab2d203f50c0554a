package gqlhttp

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/vektah/gqlparser/v2/ast"
)

// An operation is one query, mutation or subscription of a document, with all that its text decides.
type operation struct {
	Operation
	definition   *ast.OperationDefinition
	subscription bool
	// documentBytes estimates the memory that stays in use while the operation runs.
	documentBytes int
	// refusal is why the operation may not run, though others in its document may.
	refusal error
	public  bool
	// complexity holds unless the operation is pagedByVariable.
	complexity      float64
	pagedByVariable bool
	// conditional is set if a directive can make the selected fields differ between requests.
	conditional bool
	// neverNull names the variables that are used where null is not allowed.
	// One may be declared nullable, if a default stands in when it is left out.
	neverNull []string
	// label names the operation in metrics and traces, out of the schema's own names.
	label   string
	latency prometheus.Observer

	// states holds *graphql.OperationContext.
	states sync.Pool
}

func (h *handler) newOperation(text string, query *ast.QueryDocument, definition *ast.OperationDefinition) *operation {
	op := &operation{
		Mutation: definition.Operation == ast.Mutation, Fields: rootFields(definition),
		definition:   definition,
		subscription: definition.Operation == ast.Subscription,
	}
	op.inspect(definition.SelectionSet)
	if !op.pagedByVariable {
		op.complexity = h.complexity(definition, nil)
	}
	op.public = !op.Mutation && len(op.Fields) > 0 &&
		!slices.ContainsFunc(op.Fields, func(name string) bool { return !slices.Contains(h.Public, name) })
	op.refusal = h.refusalOf(op)
	op.label = labelOf(op.Fields)
	op.latency = h.metrics.latency.WithLabelValues(op.label)
	op.states.New = func() any {
		return &graphql.OperationContext{
			RawQuery:               text,
			Doc:                    query,
			Operation:              definition,
			OperationName:          definition.Name,
			RecoverFunc:            recovered,
			ResolverMiddleware:     func(ctx context.Context, next graphql.Resolver) (any, error) { return next(ctx) },
			RootResolverMiddleware: func(ctx context.Context, next graphql.RootResolver) graphql.Marshaler { return next(ctx) },
		}
	}
	return op
}

func (h *handler) refusalOf(op *operation) error {
	if op.subscription && len(op.Fields) != 1 {
		return errOneStream
	}
	for _, name := range op.Fields {
		if op.Mutation && len(op.Fields) > 1 && slices.Contains(h.Solo, name) {
			return &Error{
				Code: BadUserInput, Limit: "solo", Message: name + " must be the only mutation in its request", status: http.StatusBadRequest,
			}
		}
	}
	return nil
}

// borrowState returns gqlgen's state for one execution. A used one remembers
// which fields each selection set collects to, and so saves gqlgen that work.
func (op *operation) borrowState() *graphql.OperationContext {
	return op.states.Get().(*graphql.OperationContext)
}

func (op *operation) returnState(state *graphql.OperationContext) {
	if !op.conditional {
		state.Variables = nil
		op.states.Put(state)
	}
}

// inspect notes what depends on variables, and removes @defer: a server may
// ignore it, whereas gqlgen would hold those fields back for a second response.
func (op *operation) inspect(set ast.SelectionSet) {
	for _, selection := range set {
		var directives *ast.DirectiveList
		switch selection := selection.(type) {
		case *ast.Field:
			directives = &selection.Directives
			if first := selection.Arguments.ForName(pageSizeArgument); first != nil && first.Value.Kind == ast.Variable {
				op.pagedByVariable = true
			}
			op.inspectArguments(selection.Arguments)
			op.inspect(selection.SelectionSet)
		case *ast.InlineFragment:
			directives = &selection.Directives
			op.inspect(selection.SelectionSet)
		case *ast.FragmentSpread:
			directives = &selection.Directives
			op.inspect(selection.Definition.SelectionSet)
		}
		*directives = slices.DeleteFunc(*directives, func(d *ast.Directive) bool { return d.Name == "defer" })
		for _, directive := range *directives {
			op.conditional = true
			op.inspectArguments(directive.Arguments)
		}
	}
}

func (op *operation) inspectArguments(arguments ast.ArgumentList) {
	for _, argument := range arguments {
		op.inspectValue(argument.Value)
	}
}

func (op *operation) inspectValue(value *ast.Value) {
	if value.Kind == ast.Variable && value.ExpectedType != nil && value.ExpectedType.NonNull && !slices.Contains(op.neverNull, value.Raw) {
		op.neverNull = append(op.neverNull, value.Raw)
	}
	for _, child := range value.Children {
		op.inspectValue(child.Value)
	}
}

func rootFields(definition *ast.OperationDefinition) (names []string) {
	aliases := map[string]bool{}
	eachField(definition.SelectionSet, func(field *ast.Field) {
		if field.Name != "__typename" && !aliases[field.Alias] {
			aliases[field.Alias] = true
			names = append(names, field.Definition.Name)
		}
	})
	return names
}

// eachField visits the fields of a validated selection set, through its fragments.
func eachField(set ast.SelectionSet, visit func(*ast.Field)) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			visit(selection)
		case *ast.InlineFragment:
			eachField(selection.SelectionSet, visit)
		case *ast.FragmentSpread:
			eachField(selection.Definition.SelectionSet, visit)
		}
	}
}
