package gqlhttp

import (
	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

const (
	pageSizeArgument = "first"
	// unpagedListSize is the length assumed of a list that takes no first.
	unpagedListSize = 5
	// aliasCost is higher than a field's 1, because aliases are the one way to
	// have a long text sent many times over.
	aliasCost = 10
	// maxTypeWrappers is how many times ofType can be other than null, as in [T!]!.
	maxTypeWrappers = 3
)

// listSizes holds the lengths of introspection's lists, by field name.
type listSizes map[string]float64

// introspectionListSizes measures the schema, using averages for the lists that vary.
func introspectionListSizes(schema *ast.Schema) listSizes {
	var fields, arguments, enumValues float64
	for _, definition := range schema.Types {
		fields += float64(len(definition.Fields))
		enumValues += float64(len(definition.EnumValues))
		for _, field := range definition.Fields {
			arguments += float64(len(field.Arguments))
		}
	}
	types := float64(len(schema.Types))
	return listSizes{
		"types":         types,
		"directives":    float64(len(schema.Directives)),
		"fields":        max(fields/types, 1),
		"args":          max(arguments/fields, 1),
		"enumValues":    max(enumValues/types, 1),
		"inputFields":   1,
		"interfaces":    1,
		"possibleTypes": 1,
	}
}

func (h *handler) checkComplexity(op *operation, variables map[string]any) error {
	complexity := op.complexity
	if op.pagedByVariable {
		complexity = h.complexity(op.definition, variables)
	}
	if complexity > float64(complexityLimit.max) {
		return complexityLimit.exceeded()
	}
	return nil
}

// complexity estimates how many values a validated operation returns. It is a
// float so that no product of page sizes can wrap around.
func (h *handler) complexity(op *ast.OperationDefinition, variables map[string]any) float64 {
	return estimator{h.listSizes, variables}.selections(op.SelectionSet, unpagedListSize, 0)
}

type estimator struct {
	introspection listSizes
	variables     map[string]any
}

// selections takes the length of the lists directly in the set, and how many
// ofType fields lead straight to it.
func (e estimator) selections(set ast.SelectionSet, listSize float64, wrappers int) (total float64) {
	eachField(set, func(field *ast.Field) { total += e.field(field, listSize, wrappers) })
	return total
}

func (e estimator) field(field *ast.Field, listSize float64, wrappers int) float64 {
	cost := 1.0
	if field.Alias != field.Name {
		cost = aliasCost
	}
	if field.Name != "ofType" {
		wrappers = 0
	} else if wrappers++; wrappers > maxTypeWrappers {
		return cost
	}

	isList := field.Definition.Type.Elem != nil
	innerListSize := float64(unpagedListSize)
	switch paged := field.Definition.Arguments.ForName(pageSizeArgument) != nil; {
	case paged && isList:
		listSize = e.pageSize(field)
	case paged: // a connection, whose nodes are the list
		innerListSize = e.pageSize(field)
	case field.ObjectDefinition.BuiltIn && e.introspection[field.Name] > 0:
		listSize = e.introspection[field.Name]
	}
	each := e.selections(field.SelectionSet, innerListSize, wrappers)
	switch {
	case isList:
		return cost + listSize*each
	case field.Name == "__type": // it may name a type far larger than the average
		return cost + unpagedListSize*each
	default:
		return cost + each
	}
}

// pageSize reads first as execution will. A value that is out of range is the
// resolver's to refuse, but must not lower the cost of other fields.
func (e estimator) pageSize(field *ast.Field) float64 {
	first, _ := graphql.UnmarshalInt64(field.ArgumentMap(e.variables)[pageSizeArgument])
	return float64(max(first, 1))
}
