package yamldoc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Reader takes typed values from a tree, and collects what is wrong with them.
// A null counts as absent.
type Reader struct{ Found diag.List }

// Report adds a problem.
func (r *Reader) Report(problem diag.Diagnostic) { r.Found = append(r.Found, problem) }

// Is reports whether node is present and of the given kind. Another kind is a problem.
func (r *Reader) Is(node *Node, kind Kind, what string) bool {
	if !node.IsNull() && node.Kind != kind {
		r.Report(diag.Errorf(node.Pos, "%s must be a %s, not a %s", what, kind, node.Kind))
	}
	return node != nil && node.Kind == kind
}

// Text is any scalar as it was written, so that `version: 4.10` keeps its zero.
func (r *Reader) Text(node *Node, what string) string {
	if node.IsScalar() || r.Is(node, String, what) {
		return node.Text
	}
	return ""
}

// IsMapOf is like Is for a map, and refuses keys other than the known ones.
func (r *Reader) IsMapOf(node *Node, what string, known ...string) bool {
	if !r.Is(node, Map, what) {
		return false
	}
	for _, field := range node.Fields {
		if !slices.Contains(known, field.Key) {
			hint := cmp.Or(diag.Suggest(field.Key, known), "It takes: "+strings.Join(known, ", ")+".")
			r.Report(diag.Errorf(field.KeyPos, "unknown key %q in %s", field.Key, what).WithHint("%s", hint))
		}
	}
	return true
}
