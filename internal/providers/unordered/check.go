package unordered

import (
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// check holds the rules that name the package against its schema, once. Without a schema it finds nothing.
func (p pkg) check(ctx context.Context) (problems diag.List) {
	rules := slices.DeleteFunc(slices.Clone(p.loader.rules), func(r rule) bool { return urn.Package(r.Type) != p.name })
	if _, done := p.loader.checked.LoadOrStore(p.name, true); done || len(rules) == 0 {
		return nil
	}
	described, err := p.Schema(ctx)
	if err != nil || len(described.Resources()) == 0 {
		return nil
	}
	for _, r := range rules {
		problems = append(problems, r.check(described)...)
	}
	return problems
}

func (r rule) check(described schema.Package) diag.List {
	tokens := slices.DeleteFunc(slices.Clone(described.Resources()), func(token string) bool { return !r.covers(token) })
	if len(tokens) == 0 {
		if _, err := schema.ResolveResource(described, r.Type); err != nil {
			return diag.List{diag.Warningf(r.Pos, "unordered: %s matches no type", r.Type).WithHint("%s", diag.From(err)[0].Hint)}
		}
		tokens = []string{r.Type} // an SDK's name for a Terraform provider's type
	}
	warning := r.noList()
	for _, token := range tokens {
		resource, err := schema.ResolveResource(described, token)
		if err != nil || hasList(resource, r.Path) {
			return nil
		}
		if names := resource.Inputs.PropertyNames(); len(tokens) == 1 && len(r.Path) > 0 && !slices.Contains(names, r.Path[0].Key) {
			warning.Hint = diag.Suggest(r.Path[0].Key, names)
		}
	}
	return diag.List{warning}
}

func (r rule) noList() diag.Diagnostic {
	return diag.Warningf(r.Pos, "unordered: %s is not a list in %s", r.Path, r.Type)
}

func hasList(resource *schema.Resource, path value.Path) bool {
	_, t, found := resource.Inputs.Canonical(path)
	if !found {
		_, t, found = resource.Outputs.Canonical(path)
	}
	return found && (t == nil || slices.Contains([]schema.Kind{schema.Any, schema.List, schema.Set}, t.Kind))
}

// Strays warns of the declarations that name none of a project's packages.
func Strays(declared []project.Unordered, packages []string) (problems diag.List) {
	for _, d := range declared {
		if name := urn.Package(d.Type); name != "" && !strings.Contains(name, "*") && !slices.Contains(packages, name) {
			problems = append(problems, diag.Warningf(d.Pos, "unordered: this project uses no package %s", name).WithHint("%s", diag.Suggest(name, packages)))
		}
	}
	return problems
}
