package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/voucherd/voucherd/graph/generated"
)

var schema = generated.NewExecutableSchema(generated.Config{}).Schema()

// ownFields leaves out what GraphQL itself adds.
func ownFields(definition *ast.Definition) ast.FieldList {
	return slices.DeleteFunc(slices.Clone(definition.Fields), func(field *ast.FieldDefinition) bool {
		return definition.BuiltIn || strings.HasPrefix(field.Name, "__")
	})
}

func TestEveryTypeFieldAndValueIsDescribed(t *testing.T) {
	descriptions := map[string]string{}
	for name, definition := range schema.Types {
		if definition.BuiltIn {
			continue
		}
		descriptions[name] = definition.Description
		for _, field := range ownFields(definition) {
			descriptions[name+"."+field.Name] = field.Description
		}
		for _, value := range definition.EnumValues {
			descriptions[name+"."+value.Name] = value.Description
		}
	}
	for name, description := range descriptions {
		if strings.TrimSpace(description) == "" {
			t.Errorf("%s has no description", name)
		}
	}
}
