package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// reader takes typed values from a tree, and collects what is wrong with them.
// A null counts as absent.
type reader struct{ problems diag.List }

func (r *reader) report(problem diag.Diagnostic) { r.problems = append(r.problems, problem) }

// is reports whether node is present and of the given kind. Another kind is a problem.
func (r *reader) is(node *yamldoc.Node, kind yamldoc.Kind, what string) bool {
	if !node.IsNull() && node.Kind != kind {
		r.report(diag.Errorf(node.Pos, "%s must be a %s, not a %s", what, kind, node.Kind))
	}
	return node != nil && node.Kind == kind
}

// text is any scalar as it was written, so that `version: 4.10` keeps its zero.
func (r *reader) text(node *yamldoc.Node, what string) string {
	if node.IsScalar() || r.is(node, yamldoc.String, what) {
		return node.Text
	}
	return ""
}

// isMapOf is like is for a map, and refuses keys other than the known ones.
func (r *reader) isMapOf(node *yamldoc.Node, what string, known ...string) bool {
	if !r.is(node, yamldoc.Map, what) {
		return false
	}
	for _, field := range node.Fields {
		if !slices.Contains(known, field.Key) {
			hint := cmp.Or(diag.Suggest(field.Key, known), "It takes: "+strings.Join(known, ", ")+".")
			r.report(diag.Errorf(field.KeyPos, "unknown key %q in %s", field.Key, what).WithHint("%s", hint))
		}
	}
	return true
}
