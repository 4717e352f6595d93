// Package schema describes the resources and functions of a package, whoever implements it.
package schema

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/value"
)

// Kind is the shape that a Type asks for.
type Kind uint8

// The kinds of type.
const (
	Any Kind = iota
	Bool
	Number
	Integer
	String
	List
	Set // a list whose order means nothing
	Map
	Object
	Asset // an asset or an archive
	Archive
)

func (k Kind) String() string {
	return [...]string{"any value", "boolean", "number", "integer", "string", "list", "set", "map", "object", "asset", "archive"}[k]
}

// Type describes a value. A nil *Type accepts anything. Types may be recursive.
type Type struct {
	Kind       Kind
	Elem       *Type       // of a List, Set or Map
	Properties []*Property // of an Object
	// Name is what the package calls an Object, if it has a name for it.
	Name string
	// Enum, if set, lists a scalar's values, for generated code and documentation. Conform does not hold a value to it.
	Enum []value.Value
	// Single marks an Object that may also be written as a list of at most one element.
	Single bool
	// Verbatim says that the provider does its own conversions: Conform checks a value, and
	// leaves its scalars as they are.
	Verbatim bool
}

// Property is one named part of an Object.
type Property struct {
	Name string
	// Alias is another spelling that is accepted as input, such as Terraform's.
	Alias       string
	Type        *Type
	Required    bool
	Secret      bool
	WriteOnly   bool
	Deprecated  string // why, if it is
	Description string
	// Computed says that the provider gives it a value if the program gives none.
	Computed bool
	// Replaces says that a change to it takes a new object. Few schemas tell.
	Replaces bool
}

// Resource describes a resource type. Inputs and Outputs are Objects.
type Resource struct {
	Token       string
	Description string
	Inputs      *Type
	Outputs     *Type
	// Version is the newest schema version of a recorded state that the provider can read.
	Version int64
	// Component marks a type whose provider declares other resources instead of managing an object.
	Component bool
	Implied   Implied
}

// Implied is what a generated SDK adds to every declaration of a type.
type Implied struct {
	Constants        []value.Field // inputs
	FormerTypes      []string
	ReplaceOnChanges []value.Path
	SecretOutputs    []string
}

// Function describes a function or data source. Inputs is an Object.
type Function struct {
	Token       string
	Description string
	Inputs      *Type
	Outputs     *Type
	// Wrapped says that the result, of type Outputs, arrives as the only entry of a map.
	Wrapped bool
}

// Package gives access to one package's schema. Implementations decode a type when it is
// first asked for, and are safe for concurrent use.
type Package interface {
	Name() string
	// Config describes the provider's configuration, as an Object.
	Config() *Type
	// Resources and Functions list the canonical tokens.
	Resources() []string
	Functions() []string
	// Resource and Function find a token under its canonical spelling, or one that only this
	// package knows. For one they lack, they return a *NotFoundError. Users' spellings go
	// through ResolveResource and ResolveFunction.
	Resource(token string) (*Resource, error)
	Function(token string) (*Function, error)
}

// Property finds an Object's property by name or alias.
func (t *Type) Property(name string) *Property {
	if t == nil {
		return nil
	}
	at := slices.IndexFunc(t.Properties, func(p *Property) bool { return p.Name == name })
	if at < 0 && name != "" {
		at = slices.IndexFunc(t.Properties, func(p *Property) bool { return p.Alias == name })
	}
	if at < 0 {
		return nil
	}
	return t.Properties[at]
}

// PropertyNames lists an Object's properties.
func (t *Type) PropertyNames() []string {
	if t == nil {
		return nil
	}
	names := make([]string, len(t.Properties))
	for i, p := range t.Properties {
		names[i] = p.Name
	}
	return names
}

// Canonical respells path with property names in place of aliases, and gives the type at its
// end. It reports false if no value of this type has such a path.
func (t *Type) Canonical(path value.Path) (value.Path, *Type, bool) {
	canonical := make(value.Path, 0, len(path))
	for i, step := range path {
		switch {
		case t == nil || t.Kind == Any || (t.Kind == Object && !t.Single && step.Kind == value.StepWildcard):
			return append(canonical, path[i:]...), nil, true
		case t.Kind == Object && t.Single && step.Kind != value.StepKey && step.Index == 0:
			continue
		case t.Kind == Object && step.Kind == value.StepKey && t.Property(step.Key) != nil:
			property := t.Property(step.Key)
			step.Key, t = property.Name, property.Type
		case t.Kind == Map && step.Kind != value.StepIndex, (t.Kind == List || t.Kind == Set) && step.Kind != value.StepKey:
			t = t.Elem
		default:
			return path, nil, false
		}
		canonical = append(canonical, step)
	}
	return canonical, t, true
}
