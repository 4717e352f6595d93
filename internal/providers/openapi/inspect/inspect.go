// Package inspect reports what was made of a specification, and why.
package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Report is a package's resources and functions. Operations read METHOD PATH.
type Report struct {
	Package    string     `json:"package"`
	Title      string     `json:"title,omitempty"`
	APIVersion string     `json:"apiVersion,omitempty"`
	BaseURL    string     `json:"baseUrl,omitempty"`
	Resources  []Resource `json:"resources"`
	Functions  []Function `json:"functions"`
	LeftOut    []Omission `json:"leftOut"`
}

// Resource is a type. Update and Delete are empty if the API has none.
type Resource struct {
	Type string `json:"type"`
	// ID is the form that an import takes.
	ID      string   `json:"id"`
	Creates []string `json:"create"`
	Read    string   `json:"read"`
	Update  string   `json:"update,omitempty"`
	Delete  string   `json:"delete,omitempty"`
	// InPlace names the inputs that an update changes.
	InPlace  []string      `json:"inPlace"`
	Replaces []Replacement `json:"replaces"`
}

// Replacement is a field whose change replaces the object.
type Replacement struct {
	Field string `json:"field"`
	Why   string `json:"why"`
	// NeedsConfirming says that the change is refused until the overlay or --replace confirms it.
	NeedsConfirming bool `json:"needsConfirming"`
}

// Function is a GET.
type Function struct {
	Name      string `json:"name"`
	Operation string `json:"operation"`
	Paged     bool   `json:"paged"`
}

// Omission is an operation that nothing uses.
type Omission struct {
	Operation string `json:"operation"`
	Reason    string `json:"reason"`
}

// Source is a model that knows what it lacks.
type Source interface {
	model.Source
	Omitted() ([]model.Omission, error)
}

// Describe reports on a whole package, or on the one type or function that only names.
func Describe(source Source, only string) (*Report, error) {
	header := source.Header()
	report := &Report{header.Name, header.Title, header.Version, header.BaseURL, []Resource{}, []Function{}, []Omission{}}
	resources, functions := source.ResourceTokens(), source.FunctionTokens()
	if only != "" {
		var names []string
		other := func(token string) bool {
			name := token[strings.LastIndex(token, ":")+1:]
			names = append(names, name)
			return !slices.Contains([]string{strings.ToLower(token), strings.ToLower(schema.ShortToken(token)), strings.ToLower(name)}, strings.ToLower(only))
		}
		if resources, functions = slices.DeleteFunc(resources, other), slices.DeleteFunc(functions, other); len(resources)+len(functions) == 0 {
			hint := diag.Suggest(only[strings.LastIndex(only, ":")+1:], names) + " With no type, the report says what was left out, and why."
			return nil, diag.Diagnostic{Message: fmt.Sprintf("the package %s has no type or function %q", header.Name, only), Hint: strings.TrimSpace(hint)}
		}
	}
	for _, token := range resources {
		r, err := source.Resource(token)
		if err != nil {
			return nil, err
		}
		report.Resources = append(report.Resources, describeResource(r, header.Dialect))
	}
	for _, token := range functions {
		f, err := source.Function(token)
		if err != nil {
			return nil, err
		}
		report.Functions = append(report.Functions, Function{schema.ShortToken(token), spell(f.Operation), f.Paging != nil})
	}
	if only != "" {
		return report, nil
	}
	omitted, err := source.Omitted()
	for _, each := range omitted {
		report.LeftOut = append(report.LeftOut, Omission{strings.TrimSpace(each.Method + " " + each.Path), each.Reason})
	}
	return report, err
}

func spell(operation *api.Operation) string {
	if operation == nil {
		return ""
	}
	return operation.String()
}

func describeResource(r *model.Resource, dialect api.Dialect) Resource {
	described := Resource{
		Type: schema.ShortToken(r.Token), ID: idForm(r, dialect), Read: spell(r.Get), Update: spell(r.Update), Delete: spell(r.Delete),
		InPlace: []string{}, Replaces: []Replacement{},
	}
	for _, create := range r.Creates {
		described.Creates = append(described.Creates, spell(create))
	}
	for _, in := range r.Inputs {
		if in.Change == model.InPlace {
			described.InPlace, described.Replaces = append(described.InPlace, in.Name), append(described.Replaces, immutableWithin(in)...)
		} else {
			described.Replaces = append(described.Replaces, Replacement{in.Name, in.Why, in.Change == model.Unconfirmed})
		}
	}
	return described
}

func idForm(r *model.Resource, dialect api.Dialect) string {
	if id := dialect.IDAt(r.Get.Path); id != "" {
		return id
	} else if len(r.Keys) == 0 {
		return r.Get.Path
	}
	var keys []string
	for _, key := range r.Keys {
		keys = append(keys, "{"+key.Param.Name+"}")
	}
	return strings.Join(keys, "/")
}

// immutableWithin names each shape's fields once, by the shortest way to them, since shapes can recur.
func immutableWithin(in *model.Input) (found []Replacement) {
	type place struct {
		path  string
		shape *api.Shape
	}
	seen := map[*api.Shape]bool{nil: true}
	for queue := []place{{in.Name, in.Shape}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if seen[at.shape] {
			continue
		}
		seen[at.shape], queue = true, append(queue, place{at.path + "[*]", at.shape.Elem})
		for _, field := range at.shape.Fields {
			switch path := at.path + "." + field.Name; {
			case field.ReadOnly:
			case field.Immutable != "":
				found = append(found, Replacement{Field: path, Why: field.Immutable})
			default:
				queue = append(queue, place{path, field.Shape})
			}
		}
	}
	return found
}
