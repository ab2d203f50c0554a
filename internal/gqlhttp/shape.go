package gqlhttp

import (
	"github.com/vektah/gqlparser/v2/ast"
)

// checkShape holds a query that has not been validated to the limits on depth,
// repeats, spreads and expansion. It writes fragments out as it goes and stops at the
// expansion limit, so its work is bounded whatever the fragments multiply to.
// A fragment, named or inline, also counts once on its own, because the
// validator checks it that way too.
func checkShape(query *ast.QueryDocument) error {
	s := shape{fragments: map[string]*ast.FragmentDefinition{}, entered: map[string]bool{}}
	for _, fragment := range query.Fragments {
		if s.fragments[fragment.Name] != nil {
			return invalidDocument("there can be only one fragment named %q", fragment.Name)
		}
		s.fragments[fragment.Name] = fragment
	}
	for _, op := range query.Operations {
		for _, variable := range op.VariableDefinitions {
			s.value(variable.DefaultValue, 1)
			s.directives(variable.Directives)
		}
		s.directives(op.Directives)
		s.selections(op.SelectionSet, &object{}, 1)
	}
	for _, fragment := range query.Fragments {
		s.spread(fragment.Name, &object{}, 1)
	}
	return s.err
}

// shape is the state of that walk. After the first error, nothing descends further.
type shape struct {
	fragments map[string]*ast.FragmentDefinition
	entered   map[string]bool
	// inline is the number of inline fragments around the current node.
	inline int
	nodes  int
	err    error
}

// An object is one place in the response, where selections from anywhere in the query merge.
type object struct {
	timesSelected map[string]int
	byAlias       map[string]*object
	// spreads is limited because the validator compares them in pairs.
	spreads int
}

// within reports whether the walk may go on, given a measure and its limit.
func (s *shape) within(l limit, measure int) bool {
	if s.err == nil && measure > l.max {
		s.err = l.exceeded()
	}
	return s.err == nil
}

func (s *shape) countNode() bool {
	s.nodes += 1 + s.inline
	return s.within(expansionLimit, s.nodes)
}

func (s *shape) selections(set ast.SelectionSet, parent *object, depth int) {
	for _, selection := range set {
		if !s.countNode() {
			return
		}
		switch selection := selection.(type) {
		case *ast.Field:
			s.field(selection, parent, depth)
		case *ast.InlineFragment:
			s.directives(selection.Directives)
			s.inline++
			s.selections(selection.SelectionSet, parent, depth)
			s.inline--
		case *ast.FragmentSpread:
			s.directives(selection.Directives)
			s.spread(selection.Name, parent, depth)
		}
	}
}

func (s *shape) field(field *ast.Field, parent *object, depth int) {
	if parent.timesSelected == nil {
		parent.timesSelected, parent.byAlias = map[string]int{}, map[string]*object{}
	}
	parent.timesSelected[field.Name]++
	if !s.within(depthLimit, depth) || !s.within(repeatLimit, parent.timesSelected[field.Name]) {
		return
	}
	s.arguments(field.Arguments)
	s.directives(field.Directives)
	if len(field.SelectionSet) == 0 {
		return
	}
	if parent.byAlias[field.Alias] == nil {
		parent.byAlias[field.Alias] = &object{}
	}
	// Tools ask for long chains of ofType, which cost nothing: they soon reach null.
	if field.Name != "ofType" {
		depth++
	}
	s.selections(field.SelectionSet, parent.byAlias[field.Alias], depth)
}

func (s *shape) spread(name string, parent *object, depth int) {
	fragment := s.fragments[name]
	parent.spreads++
	switch {
	case fragment == nil || !s.within(spreadLimit, parent.spreads): // validation reports an unknown one
	case s.entered[name]:
		s.err = invalidDocument("cannot spread fragment %q within itself", name)
	default:
		s.entered[name] = true
		s.directives(fragment.Directives)
		s.selections(fragment.SelectionSet, parent, depth)
		s.entered[name] = false
	}
}

func (s *shape) directives(directives ast.DirectiveList) {
	for _, directive := range directives {
		if s.countNode() {
			s.arguments(directive.Arguments)
		}
	}
}

func (s *shape) arguments(arguments ast.ArgumentList) {
	for _, argument := range arguments {
		s.value(argument.Value, 1)
	}
}

func (s *shape) value(value *ast.Value, nesting int) {
	if value == nil || !s.countNode() || !s.within(nestingLimit, nesting) {
		return
	}
	for _, child := range value.Children {
		s.value(child.Value, nesting+1)
	}
}
