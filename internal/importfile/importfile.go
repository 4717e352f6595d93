// Package importfile reads Pulumi's list of objects to import.
package importfile

import (
	"cmp"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// File is what to import.
type File struct {
	// NameTable gives the URN of each resource of the stack that Resources name, by its variable in the program.
	NameTable map[string]string
	Resources []Resource
}

// Resource is an object, or a component to put objects under.
type Resource struct {
	Type, ID string
	// Name is its variable in code, and LogicalName its name in the stack. Each defaults to the other.
	Name, LogicalName string
	// Parent is the Name of another Resource or a key of the NameTable. Provider is such a key.
	Parent, Provider           string
	Version, PluginDownloadURL string
	// Properties, if any, are the only inputs to declare.
	Properties []string
	Component  bool
	// Pos is where it is written, if anywhere.
	Pos diag.Pos
}

type reader struct{ problems diag.List }

// Read reports every problem with the form of the file at path, which positions call name.
func Read(path, name string) (file File, err error) {
	root, problems := yamldoc.Read(path, name)
	if root == nil {
		return file, problems.Err()
	}
	r := &reader{problems}
	file.NameTable = map[string]string{}
	for _, field := range r.of(root, yamldoc.Map, "an import file").Fields {
		switch field.Key {
		case "nameTable":
			for _, entry := range r.of(field.Value, yamldoc.Map, field.Key).Fields {
				file.NameTable[entry.Key] = r.of(entry.Value, yamldoc.String, "a URN").Text
			}
		case "resources":
			for _, item := range r.of(field.Value, yamldoc.List, field.Key).Items {
				file.Resources = append(file.Resources, r.resource(item))
			}
		default:
			r.refuse(field, []string{"nameTable", "resources"}, "providerInputs")
		}
	}
	return file, r.problems.Err()
}

// of returns a node if it is of a kind, and otherwise an empty one. Null is as good as absent.
func (r *reader) of(node *yamldoc.Node, kind yamldoc.Kind, what string) *yamldoc.Node {
	if node.Kind == kind {
		return node
	} else if !node.IsNull() {
		r.problems = append(r.problems, diag.Errorf(node.Pos, "%s must be a %s, not a %s", what, kind, node.Kind))
	}
	return &yamldoc.Node{}
}

func (r *reader) resource(node *yamldoc.Node) Resource {
	found := Resource{Pos: node.Pos}
	texts := map[string]*string{
		"type": &found.Type, "id": &found.ID, "name": &found.Name, "logicalName": &found.LogicalName,
		"parent": &found.Parent, "provider": &found.Provider, "version": &found.Version, "pluginDownloadUrl": &found.PluginDownloadURL,
	}
	for _, field := range r.of(node, yamldoc.Map, "a resource").Fields {
		switch {
		case texts[field.Key] != nil:
			*texts[field.Key] = r.of(field.Value, yamldoc.String, field.Key).Text
		case field.Key == "component":
			found.Component = r.of(field.Value, yamldoc.Bool, field.Key).Value().Bool()
		case field.Key == "properties":
			for _, item := range r.of(field.Value, yamldoc.List, field.Key).Items {
				found.Properties = append(found.Properties, r.of(item, yamldoc.String, "a property's name").Text)
			}
		default:
			known := []string{"type", "id", "name", "logicalName", "parent", "provider", "version", "pluginDownloadUrl", "component", "properties"}
			r.refuse(field, known, "remote", "inputs", "outputs", "parameterization", "extension")
		}
	}
	return found
}

// refuse reports an unknown key, or one of Pulumi's that Corbel lacks and that asks for something.
func (r *reader) refuse(field yamldoc.Field, known []string, unsupported ...string) {
	if !slices.Contains(unsupported, field.Key) {
		r.problems = append(r.problems, diag.Errorf(field.KeyPos, "an import file has no key %q here", field.Key).WithHint("%s", diag.Suggest(field.Key, known)))
	} else if text := field.Value.Value().String(); !slices.Contains([]string{"null", "false", "{}"}, text) {
		r.problems = append(r.problems, diag.Errorf(field.KeyPos, "Corbel does not support `%s` in an import file", field.Key))
	}
}

// Variable is what a program calls the resource.
func (r Resource) Variable() string { return cmp.Or(r.Name, r.LogicalName) }
