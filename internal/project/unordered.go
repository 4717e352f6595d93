package project

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Unordered declares that a list in some types of resource is a set.
type Unordered struct {
	// Type is a type token, in which * stands for any text.
	Type string
	Path value.Path
	Pos  diag.Pos
}

func (r *reader) unordered(node *yamldoc.Node) (declared []Unordered) {
	const example = `For example: unordered: {"aws:ec2:SecurityGroup": [ingress, "ingress[*].cidrBlocks"]}`
	if !r.Is(node, yamldoc.Map, "unordered") {
		return nil
	}
	for _, field := range node.Fields {
		if !strings.ContainsAny(field.Key, ":*") {
			r.Report(diag.Errorf(field.KeyPos, "unordered: %q is not a resource type", field.Key).WithHint(example))
		}
		if field.Value.Kind != yamldoc.List {
			r.Report(diag.Errorf(field.Value.Pos, "unordered: %s needs a list of property paths", field.Key).WithHint(example))
		}
		for _, item := range field.Value.Items {
			path, err := value.ParsePath(item.Text)
			switch {
			case item.Kind != yamldoc.String:
				r.Report(diag.Errorf(item.Pos, "unordered: a property path must be a string, not a %s", item.Kind).WithHint(example))
			case err != nil:
				r.Report(diag.Errorf(item.Pos, "unordered: %v", err))
			case slices.ContainsFunc(path, func(step value.Step) bool { return step.Kind == value.StepIndex }):
				r.Report(diag.Errorf(item.Pos, "unordered: %s picks an element by its position", path).WithHint("Write [*] for every element."))
			default:
				declared = append(declared, Unordered{Type: field.Key, Path: path, Pos: item.Pos})
			}
		}
	}
	return declared
}
