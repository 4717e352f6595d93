package project

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// CorbelOnly lists, sorted, the keys in the project file that Pulumi does not have.
func (p *Project) CorbelOnly() (keys []string) {
	look := func(node *yamldoc.Node, prefix string, candidates ...string) {
		for _, key := range candidates {
			if node.Get(key) != nil {
				keys = append(keys, prefix+key)
			}
		}
	}
	look(p.Document, "", "checks", "rules", "retries", "limits", "timeouts", "unordered")
	look(p.Document.Get("options"), "options.", "rollbackOnFailure")
	if resources := p.Document.Get("resources"); resources != nil {
		for _, resource := range resources.Fields {
			look(resource.Value, "", "forEach", "when")
		}
	}
	// Aliases share nodes, so a tree can be far larger than its file.
	seen := map[*yamldoc.Node]bool{}
	var walk func(*yamldoc.Node)
	walk = func(node *yamldoc.Node) {
		if node == nil || seen[node] {
			return
		}
		seen[node] = true
		look(node, "", "fn::expr")
		for _, item := range node.Items {
			walk(item)
		}
		for _, field := range node.Fields {
			walk(field.Value)
		}
	}
	walk(p.Document)
	slices.Sort(keys)
	return slices.Compact(keys)
}
