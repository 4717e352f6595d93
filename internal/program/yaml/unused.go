package yaml

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// unused warns of the variables and config values that nothing refers to.
func (p *parser) unused(options Options) (problems diag.List) {
	packages, hasComponents := []string{pulumiName}, false
	for ref := range p.catalog.packages {
		packages = append(packages, ref.Name)
	}
	for _, d := range p.declarations {
		hasComponents = hasComponents || (d.resource != nil && d.resource.component)
	}
	for _, d := range p.declarations {
		key := d.name
		if !strings.Contains(key, ":") {
			key = p.project.Name + ":" + key
		}
		namespace, _, _ := strings.Cut(key, ":")
		switch {
		case d.referenced:
		case d.kind == variableKind:
			problems = append(problems, diag.Warningf(d.pos, "the variable %q is never used", d.name))
		// A provider takes its namespace. Components and compilers can read any key.
		case d.kind != configKind, slices.Contains(packages, namespace), hasComponents, p.project.Runtime.Compiler != "", options.ConfigIsRead(key):
		case d.pos != diag.Pos{}:
			problems = append(problems, diag.Warningf(d.pos, "the config value %q is declared, but never used", d.name))
		default:
			problems = append(problems, diag.Warningf(options.ConfigPos(key), "the config value %q is set, but never used", d.name).
				WithHint("%s", diag.Suggest(d.name, p.usedConfig())))
		}
	}
	return problems
}

func (p *parser) usedConfig() (names []string) {
	for _, d := range p.declarations {
		if d.kind == configKind && d.referenced {
			names = append(names, d.name)
		}
	}
	return names
}
