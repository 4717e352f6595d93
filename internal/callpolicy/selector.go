package callpolicy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Target is what a call is about.
type Target struct {
	Provider urn.URN
	// Type is the token of a resource or of a function. A function has no Resource.
	Type     string
	Resource urn.URN
}

// names lists what the patterns under a selector's key may match.
func (t Target) names(key string) []string {
	switch {
	case key == "package":
		return []string{urn.Package(t.Provider.Type())}
	case key == "provider" && t.Provider.IsDefaultProvider():
		return []string{"default"}
	case key == "provider":
		return []string{t.Provider.Name()}
	case key == "type":
		return schema.Spellings(t.Type)
	case t.Resource == "":
		return nil
	}
	return []string{t.Resource.Name(), string(t.Resource)}
}

// Selector picks the targets that match one pattern under each of its keys. With no keys, it picks all.
type Selector struct {
	Pos  diag.Pos
	keys [][]pattern
}

type pattern struct {
	key, text  string
	expression *regexp.Regexp
}

func (p pattern) matches(target Target) bool {
	return slices.ContainsFunc(target.names(p.key), p.expression.MatchString)
}

// SelectorKeys are the keys that ParseSelector reads.
func SelectorKeys() []string { return []string{"package", "provider", "type", "resource"} }

// ParseSelector is like ParseRetry.
func ParseSelector(declared value.Value) (selector Selector, problems diag.List) {
	f := fields{of: declared}
	for _, key := range SelectorKeys() {
		flags := "(?s)"
		if key == "type" {
			flags = "(?i)"
		}
		var patterns []pattern
		for _, text := range f.texts(key) {
			expression, err := regexp.Compile(flags + "^" + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") + "$")
			if err != nil {
				f.refuse(key, "%q is not a pattern", text)
				continue
			}
			patterns = append(patterns, pattern{key, text, expression})
		}
		if patterns != nil {
			selector.keys = append(selector.keys, patterns)
		}
	}
	return selector, f.problems
}

// Selects reports whether the selector picks a target.
func (s Selector) Selects(target Target) bool {
	for _, patterns := range s.keys {
		if !slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(target) }) {
			return false
		}
	}
	return true
}

func unmatched[T any](section string, entries []Entry[T], targets []Target) (warnings diag.List) {
	for _, entry := range entries {
		// A pattern that matches nothing by itself is the likelier mistake, and explains the rest.
		var alone, together diag.List
		for _, p := range slices.Concat(entry.keys...) {
			if !slices.ContainsFunc(targets, p.matches) {
				var names []string
				for _, target := range targets {
					names = append(names, target.names(p.key)...)
				}
				alone = append(alone, diag.Warningf(entry.Pos, "%s: the %s %q matches nothing in this stack", section, p.key, p.text).
					WithHint("%s", diag.Suggest(p.text, names)))
			} else if !slices.ContainsFunc(targets, func(target Target) bool { return p.matches(target) && entry.Selects(target) }) {
				together = append(together, diag.Warningf(entry.Pos, "%s: the %s %q matches nothing that the entry's other keys select", section, p.key, p.text))
			}
		}
		if alone == nil {
			alone = together
		}
		warnings = append(warnings, alone...)
	}
	return warnings
}
