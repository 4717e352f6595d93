package codegen

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// Additions are what an SDK adds to each declaration of a type, as JSON for its run-time part.
type Additions struct {
	// Constants are pairs of an input's name and its value.
	Constants        [][2]any `json:"constants,omitempty"`
	FormerTypes      []string `json:"formerTypes,omitempty"`
	ReplaceOnChanges []string `json:"replaceOnChanges,omitempty"`
	SecretInputs     []string `json:"secretInputs,omitempty"`
	SecretOutputs    []string `json:"secretOutputs,omitempty"`
}

// Additions collects what the schema implies for the type.
func (r *Resource) Additions() Additions {
	a := Additions{FormerTypes: r.Implied.FormerTypes, SecretOutputs: r.Implied.SecretOutputs}
	for _, constant := range r.Implied.Constants {
		a.Constants = append(a.Constants, [2]any{constant.Key, constant.Value.Plain()})
	}
	for _, path := range r.Implied.ReplaceOnChanges {
		a.ReplaceOnChanges = append(a.ReplaceOnChanges, path.String())
	}
	for _, p := range r.Inputs {
		if p.Secret {
			a.SecretInputs = append(a.SecretInputs, p.Name)
		}
	}
	return a
}

// SettableInputs are the Inputs, with the constants made optional.
func (r *Resource) SettableInputs() []*Property {
	inputs := slices.Clone(r.Inputs)
	for i, p := range inputs {
		if slices.ContainsFunc(r.Implied.Constants, func(constant value.Field) bool { return constant.Key == p.Name }) {
			optional := *p
			optional.Required, inputs[i] = false, &optional
		}
	}
	return inputs
}

// Declaration is what a project has under `packages:` to be served by the implementation that was
// described. It is empty for a built-in package, which needs none.
func (p *Package) Declaration() string {
	folder, isFolder := strings.CutPrefix(p.Source, "path:")
	switch {
	case p.Source == providers.BuiltinSource:
		return ""
	case isFolder && !strings.HasPrefix(folder, "/") && !strings.HasPrefix(folder, "../"):
		return "./" + folder
	case isFolder:
		return folder
	}
	return p.Source
}

// Doc is the description with the Notes after it.
func (p *Property) Doc(input bool) string {
	if notes := p.Notes(input); len(notes) > 0 {
		return strings.TrimSpace(p.Description + "\n\n(" + strings.Join(notes, "; ") + ")")
	}
	return p.Description
}
