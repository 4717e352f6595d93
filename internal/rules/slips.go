package rules

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// A slip is a rule that is sound by itself, and would let pass what it was clearly meant to stop.

// conditionSlips finds the comparisons that cannot hold for a type that the rule sees.
func (r *rule) conditionSlips(token string, config value.Value) (problems diag.List) {
	at := r.Condition.Pos
	if texts := r.compared["resource.type"]; !slices.Contains(texts, token) {
		for _, text := range texts {
			if f, err := newFilter(project.Text{Text: text}); err == nil && f.spells(token) {
				problems = append(problems, diag.Errorf(at, "the rule %q: resource.type is never %q", r.Name, text).
					WithHint("Write it in full, as %q, or use the rule's `type`.", token))
			}
		}
	}
	for _, path := range r.paths {
		if len(path) != 3 || !value.KeyPath("run", "config").Covers(path) {
			continue
		}
		key := path[2].Key
		if set, found := config.Lookup(key); !found {
			var keys []string
			for _, field := range config.Fields() {
				if strings.Contains(field.Key, ":") == strings.Contains(key, ":") {
					keys = append(keys, field.Key)
				}
			}
			if hint := diag.Suggest(key, keys); hint != "" {
				problems = append(problems, diag.Warningf(at, "the rule %q: %s is not set", r.Name, path).WithHint("%s", hint))
			}
		} else if set.Kind() == value.KindString && r.nonText[path.String()] && len(r.compared[path.String()]) == 0 {
			problems = append(problems, diag.Errorf(at, "the rule %q: %s is a string, and never equals a boolean or a number", r.Name, path).
				WithHint("Declare its type under `config` in the project file, or compare it with a string."))
		}
	}
	return problems
}

// filterSlips finds the filters that would name a type, but for a letter or two of its package.
func (r *rule) filterSlips(token string) (problems diag.List) {
	pkg := urn.Package(token)
	for _, f := range r.filters {
		if f.pkg == "" || f.pkg == pkg || strings.Contains(f.written.Text, "*") || diag.Suggest(f.pkg, []string{pkg}) == "" {
			continue
		}
		if meant, err := newFilter(project.Text{Text: pkg + strings.TrimPrefix(f.written.Text, f.pkg)}); err == nil && meant.spells(token) {
			problems = append(problems, diag.Warningf(f.written.Pos, "the rule %q is for %s, and does not see %s", r.Name, f.written.Text, meant.written.Text))
		}
	}
	return problems
}
