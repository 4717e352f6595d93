package codegentest

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// WriteHostileSDK generates Hostile into dir, with one more type, Implying, that has all of schema.Implied.
func WriteHostileSDK(t *testing.T, generate codegen.Generator, dir string) {
	t.Helper()
	pkg, err := codegen.Describe(Hostile(), providers.Implementation{Source: "terraform:example/hostile"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	text := &codegen.Type{Kind: schema.String}
	properties := []*codegen.Property{{Name: "apiKind", Type: text, Required: true}, {Name: "getProvider", Type: text}, {Name: "get_provider", Type: text}}
	pkg.Resources = append(pkg.Resources, &codegen.Resource{
		Member:  codegen.Member{Token: "hostile:index:Implying", Identifier: "Implying", Inputs: properties},
		Outputs: properties,
		Implied: schema.Implied{
			Constants: []value.Field{{Key: "apiKind", Value: value.String("Fixed")}}, FormerTypes: []string{"hostile:index:Former"},
			ReplaceOnChanges: []value.Path{value.KeyPath("apiKind")}, SecretOutputs: []string{"apiKind"},
		},
	})
	files, err := generate(pkg)
	if err == nil {
		err = codegen.Output{Dir: dir, Package: pkg.Name, Files: files}.Write()
	}
	if err != nil {
		t.Fatal(err)
	}
}
