package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
)

// A filter is one of a rule's type patterns.
type filter struct {
	written project.Text
	// pkg is empty if the pattern spans packages.
	pkg     string
	pattern *regexp.Regexp
}

func newFilter(written project.Text) (filter, error) {
	f := filter{written: written, pkg: urn.Package(written.Text)}
	if written.Text != "*" && (!strings.Contains(written.Text, ":") || f.pkg == "") {
		return f, diag.Errorf(written.Pos, "%q is not a type", written.Text).WithHint("Write PACKAGE:NAME or PACKAGE:MODULE:NAME, with * for any text.")
	}
	if strings.Contains(f.pkg, "*") {
		f.pkg = ""
	}
	var err error
	f.pattern, err = regexp.Compile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(written.Text), `\*`, ".*") + "$")
	return f, err
}

// spells reports whether the pattern is one of a canonical token's spellings, as far as the token shows them.
func (f filter) spells(token string) bool {
	return slices.ContainsFunc(schema.Spellings(token), f.pattern.MatchString)
}

// tokensIn lists the types of its own package that the filter names, and fails if there are none.
func (f filter) tokensIn(pkg schema.Package) ([]string, error) {
	text := f.written.Text
	if urn.IsProviderType(text) {
		return []string{text}, nil
	}
	if !strings.Contains(text, "*") {
		found, err := schema.ResolveResource(pkg, text)
		if err != nil {
			return nil, err
		}
		return []string{found.Token}, nil
	}
	tokens := slices.DeleteFunc(slices.Clone(pkg.Resources()), func(token string) bool { return !f.spells(token) })
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%q matches no type of the package %s", text, f.pkg)
	}
	return tokens, nil
}

// describe finds a type's schema. It is nil if there is none.
func describe(pkg schema.Package, token string) *schema.Resource {
	switch {
	case pkg == nil:
		return nil
	case urn.IsProviderType(token):
		return &schema.Resource{Token: token, Inputs: pkg.Config(), Outputs: pkg.Config()}
	}
	found, _ := schema.ResolveResource(pkg, token) // a program's own component has none
	return found
}
