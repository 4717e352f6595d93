// Package autonaming reads the `pulumi:autonaming` setting, which says how providers name
// objects that a program leaves unnamed.
package autonaming

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const configKey = "pulumi:autonaming"

// Mode says what a provider does with a Choice.
type Mode uint8

// The modes.
const (
	// Default leaves the name to the provider.
	Default Mode = iota
	// Propose gives a name that the provider may adapt to its rules.
	Propose
	// Enforce gives the exact name.
	Enforce
	// Disable makes a missing name an error.
	Disable
)

// Choice is how to name one object.
type Choice struct {
	Mode Mode
	Name string
	// DeleteFirst says that a replacement would get the same name.
	DeleteFirst bool
	// Insist says that a provider that cannot follow the choice deserves a warning.
	Insist bool
}

// Stack is what patterns can refer to. Config maps each NAMESPACE:KEY to its value.
type Stack struct {
	Organization, Project, Name string
	Config                      value.Value
}

// Rules are a stack's settings. The zero Rules leave every name to its provider.
type Rules struct {
	all              rule
	packages, tokens map[string]rule
}

type rule struct {
	mode    Mode
	pattern pattern
	insist  bool
}

// For chooses a resource's name. One seed always gives the same name.
func (r Rules) For(resource urn.URN, seed []byte) Choice {
	chosen, found := r.tokens[resource.Type()]
	if !found {
		chosen, found = r.packages[urn.Package(resource.Type())]
	}
	if !found {
		chosen = r.all
	}
	if chosen.mode == Default {
		return Choice{}
	}
	name, random := chosen.pattern.expand(resource.Name(), seed)
	return Choice{Mode: chosen.mode, Name: name, DeleteFirst: !random, Insist: found || chosen.insist}
}

// Parse reads the setting from a stack's config. Its error lists every problem.
func Parse(stack Stack) (Rules, error) {
	setting := stack.Config.Get(configKey)
	if setting.IsNull() {
		return Rules{}, nil
	}
	if parsed, err := value.ParseJSON([]byte(setting.Text())); err == nil {
		setting = parsed
	}
	p := parser{stack: stack}
	rules := Rules{packages: map[string]rule{}, tokens: map[string]rule{}}
	rules.all, _ = p.rule(nil, setting, "providers")
	for _, pkg := range p.entries(value.KeyPath("providers"), setting.Get("providers")) {
		at := value.KeyPath("providers", pkg.Key)
		own, set := p.rule(at, pkg.Value, "resources")
		if !set {
			own = rules.all
		}
		rules.packages[pkg.Key] = own
		for _, token := range p.entries(at.Key("resources"), pkg.Value.Get("resources")) {
			at := at.Key("resources").Key(token.Key)
			if rules.tokens[token.Key], set = p.rule(at, token.Value); !set {
				p.refuse(at, "it needs a `mode` or a `pattern`")
			} else if urn.Package(token.Key) != pkg.Key {
				p.refuse(at, "it is not a type of the package %s", pkg.Key)
			}
		}
	}
	return rules, p.problems.Err()
}

type parser struct {
	stack    Stack
	problems diag.List
}

func (p *parser) refuse(at value.Path, format string, args ...any) {
	subject := configKey
	if len(at) > 0 {
		subject += " at " + at.String()
	}
	p.problems = append(p.problems, diag.Diagnostic{Message: fmt.Sprintf("the config value %s: %s", subject, fmt.Sprintf(format, args...))})
}

func (p *parser) entries(at value.Path, v value.Value) []value.Field {
	if !v.IsNull() && v.Kind() != value.KindMap {
		p.refuse(at, "it must be a map")
	}
	return v.Fields()
}

// rule reads one level, which may also have the keys in nested.
func (p *parser) rule(at value.Path, v value.Value, nested ...string) (_ rule, set bool) {
	keys := append([]string{"mode", "pattern", "enforce"}, nested...)
	for _, field := range p.entries(at, v) {
		if !slices.Contains(keys, field.Key) {
			p.refuse(at, "it has no key %q", field.Key)
			p.problems[len(p.problems)-1].Hint = diag.Suggest(field.Key, keys)
		}
	}
	mode, text, enforce := v.Get("mode"), v.Get("pattern"), v.Get("enforce")
	switch {
	case !mode.IsNull() && (!text.IsNull() || !enforce.IsNull()):
		p.refuse(at, "`mode` cannot be combined with `pattern` or `enforce`")
	case !enforce.IsNull() && enforce.Kind() != value.KindBool:
		p.refuse(at, "`enforce` must be true or false")
	case !text.IsNull():
		parsed, err := parsePattern(text, p.stack)
		if err != nil {
			p.refuse(at.Key("pattern"), "%v", err)
		}
		if enforce.Bool() {
			return rule{mode: Enforce, pattern: parsed, insist: true}, true
		}
		return rule{mode: Propose, pattern: parsed}, true
	case !enforce.IsNull():
		p.refuse(at, "`enforce` needs a `pattern`")
	case mode.IsNull():
		return rule{}, false
	case mode.Text() == "verbatim":
		return rule{mode: Enforce, pattern: pattern{{kind: resourceName}}}, true
	case mode.Text() == "disabled":
		return rule{mode: Disable}, true
	case mode.Text() != "default":
		p.refuse(at, "`mode` must be default, verbatim or disabled, and is %s", mode)
	}
	return rule{}, true
}
