// Package plan decides what steps a run takes and in which order. It does no I/O.
package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Selection limits a run. Each pattern is a resource's name or URN, in which * stands for
// any text without a colon and ** for any text. Every limit applies: none overrides another.
type Selection struct {
	Targets  []string `json:"targets,omitempty"`
	Excludes []string `json:"excludes,omitempty"`
	// Replace forces replacements, and limits nothing.
	Replace           []string `json:"replace,omitempty"`
	TargetDependents  bool     `json:"targetDependents,omitempty"`
	ExcludeDependents bool     `json:"excludeDependents,omitempty"`
	ExcludeProtected  bool     `json:"excludeProtected,omitempty"`
	// Left is excluded too, by URN, and need not exist.
	Left []urn.URN `json:"-"`
	// Vetted says that an earlier run has matched every pattern, so that none need match now.
	Vetted bool `json:"-"`
}

// Tidied returns the selection in a form that is the same for the same patterns.
func (s Selection) Tidied() Selection {
	for _, list := range []*[]string{&s.Targets, &s.Excludes, &s.Replace} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	return s
}

type pattern struct {
	flag, text string
	expression *regexp.Regexp
	matched    bool
}

type patterns []*pattern

func compile(flag string, texts []string) patterns {
	wildcards := strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^:]*`)
	compiled := make(patterns, len(texts))
	for i, text := range texts {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
		compiled[i] = &pattern{flag: flag, text: text, expression: regexp.MustCompile("(?s)^" + wildcards.Replace(quoted) + "$")}
	}
	return compiled
}

func (p *pattern) matches(u urn.URN) bool {
	return p.expression.MatchString(string(u)) || (!u.IsDefaultProvider() && p.expression.MatchString(u.Name()))
}

// Matcher reports whether a resource has any of the patterns. It is safe for concurrent use.
func Matcher(texts []string) func(identities ...urn.URN) bool {
	compiled := compile("", texts)
	return func(identities ...urn.URN) bool {
		return slices.ContainsFunc(compiled, func(p *pattern) bool { return slices.ContainsFunc(identities, p.matches) })
	}
}

func (ps patterns) match(identities ...urn.URN) (found bool) {
	for _, p := range ps {
		for _, u := range identities {
			if p.matches(u) {
				p.matched, found = true, true
			}
		}
	}
	return found
}

// Scope is a Selection applied to one run. It is not safe for concurrent use.
type Scope struct {
	selection                   Selection
	targets, excludes, replaces patterns
	targeted, excluded          map[urn.URN]bool
	names                       []string
}

// NewScope applies a selection to what the state holds. Admit adds what the program declares.
func NewScope(selection Selection, current *state.State) *Scope {
	s := &Scope{
		selection: selection, targeted: map[urn.URN]bool{}, excluded: map[urn.URN]bool{},
		targets: compile("--target", selection.Targets), excludes: compile("--exclude", selection.Excludes),
		replaces: compile("--replace", selection.Replace),
	}
	for _, u := range selection.Left {
		s.excluded[u] = true
	}
	if s.Limited() {
		for _, record := range current.Ordered() {
			s.Admit([]urn.URN{record.URN}, record.Needs())
		}
		for _, operation := range current.Pending() {
			s.Admit([]urn.URN{operation.Record.URN}, operation.Record.Needs())
		}
	}
	return s
}

// Limited reports whether anything can be left out.
func (s Selection) Limited() bool {
	return len(s.Targets)+len(s.Excludes)+len(s.Left) > 0 || s.ExcludeProtected
}

// Limited is that of its selection.
func (s *Scope) Limited() bool { return s.selection.Limited() }

// Admit places a resource, known under any of its identities, after those that it needs.
func (s *Scope) Admit(identities, needs []urn.URN) {
	if !s.Limited() && len(s.replaces) == 0 {
		return
	}
	s.names = append(s.names, identities[0].Name())
	within := func(ps patterns, set map[urn.URN]bool, dependents bool) {
		has := func(u urn.URN) bool { return set[u] }
		if ps.match(identities...) || slices.ContainsFunc(identities, has) || (dependents && slices.ContainsFunc(needs, has)) {
			for _, u := range identities {
				set[u] = true
			}
		}
	}
	within(s.targets, s.targeted, s.selection.TargetDependents)
	within(s.excludes, s.excluded, s.selection.ExcludeDependents)
}

// Targets reports whether an admitted resource was asked for with --target.
func (s *Scope) Targets(u urn.URN) bool { return s.targeted[u] }

// Excludes reports whether an admitted resource, with its record if it has one, was ruled out.
func (s *Scope) Excludes(u urn.URN, record *state.Record) bool {
	return s.excluded[u] || (s.selection.ExcludeProtected && record != nil && record.Protect)
}

// Selects reports whether the run may touch an admitted resource.
func (s *Scope) Selects(u urn.URN, record *state.Record) bool {
	return (len(s.targets) == 0 || s.targeted[u]) && !s.Excludes(u, record)
}

// Replaces reports whether a resource's replacement was asked for.
func (s *Scope) Replaces(identities ...urn.URN) bool { return s.replaces.match(identities...) }

// Unmatched reports the patterns that matched nothing: a misspelt exclusion must not lead to
// the very change that it was meant to prevent.
func (s *Scope) Unmatched() (problems diag.List) {
	for _, p := range slices.Concat(s.targets, s.excludes, s.replaces) {
		if !p.matched && !s.selection.Vetted {
			hint := diag.Suggest(p.text[strings.LastIndex(p.text, ":")+1:], s.names)
			if p.flag == "--replace" && slices.Contains(s.names, p.text) {
				hint = "It has no object to replace."
			} else if slices.ContainsFunc(s.names, func(name string) bool { return strings.HasPrefix(name, p.text+"-") }) {
				hint = "For every instance of a forEach, write '" + p.text + "-*'."
			}
			problems = append(problems, diag.Errorf(diag.Pos{}, "%s %s matches no resource", p.flag, p.text).
				WithHint("%s", strings.TrimSpace(hint+" `corbel stack --show-urns` lists the resources.")))
		}
	}
	return problems
}
