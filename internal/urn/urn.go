// Package urn names resources, in Pulumi's spelling:
// urn:pulumi:STACK::PROJECT::PARENTTYPES$TYPE::NAME.
package urn

import (
	"fmt"
	"strings"
)

// URN identifies one declared resource. The empty URN means "none".
type URN string

const (
	prefix    = "urn:pulumi:"
	separator = "::"

	// StackType is the type of the root resource, which holds a stack's outputs.
	StackType = "pulumi:pulumi:Stack"
	// StackReferenceType is the type that reads another stack's outputs.
	StackReferenceType = "pulumi:pulumi:StackReference"
	// StashType keeps a value in the state.
	StashType = "pulumi:index:Stash"

	providerTypePrefix = "pulumi:providers:"
)

// New builds a URN. The root stack never joins the chain of parent types.
func New(stack, project string, parent URN, typ, name string) URN {
	if parent != "" && parent.Type() != StackType {
		typ = parent.QualifiedType() + "$" + typ
	}
	return join(stack, project, typ, name)
}

// Root is the URN of a stack's root resource.
func Root(stack, project string) URN {
	return join(stack, project, StackType, project+"-"+stack)
}

func join(stack, project, qualifiedType, name string) URN {
	return URN(prefix + stack + separator + project + separator + qualifiedType + separator + name)
}

// Parse checks that text is a URN.
func Parse(text string) (URN, error) {
	u := URN(text)
	if !strings.HasPrefix(text, prefix) || strings.Count(text, separator) < 3 ||
		u.Stack() == "" || u.Project() == "" || u.QualifiedType() == "" {
		return "", fmt.Errorf("%q is not a URN (urn:pulumi:STACK::PROJECT::TYPE::NAME)", text)
	}
	return u, nil
}

func (u URN) part(index int) string {
	rest := strings.TrimPrefix(string(u), prefix)
	for range index {
		_, rest, _ = strings.Cut(rest, separator)
	}
	if index < 3 { // a name may itself hold the separator
		rest, _, _ = strings.Cut(rest, separator)
	}
	return rest
}

// Stack is the stack's name.
func (u URN) Stack() string { return u.part(0) }

// Project is the project's name.
func (u URN) Project() string { return u.part(1) }

// QualifiedType is the type, preceded by the types of its ancestors.
func (u URN) QualifiedType() string { return u.part(2) }

// Name is the resource's name.
func (u URN) Name() string { return u.part(3) }

// Type is the resource's own type token.
func (u URN) Type() string {
	qualified := u.QualifiedType()
	return qualified[strings.LastIndexByte(qualified, '$')+1:]
}

// WithName returns the URN under another name.
func (u URN) WithName(name string) URN {
	return join(u.Stack(), u.Project(), u.QualifiedType(), name)
}

// WithType returns the URN with another own type, under the same ancestors.
func (u URN) WithType(typ string) URN {
	return join(u.Stack(), u.Project(), strings.TrimSuffix(u.QualifiedType(), u.Type())+typ, u.Name())
}

// InStack returns the URN as it reads in another stack or project.
func (u URN) InStack(stack, project string) URN {
	if u == Root(u.Stack(), u.Project()) {
		return Root(stack, project)
	}
	return join(stack, project, u.QualifiedType(), u.Name())
}

// ProviderType is the type of a package's provider resources.
func ProviderType(pkg string) string { return providerTypePrefix + pkg }

// IsProviderType reports whether typ is the type of a provider resource.
func IsProviderType(typ string) bool { return strings.HasPrefix(typ, providerTypePrefix) }

// Package is the package that serves a type or function token.
func Package(token string) string {
	if pkg, ok := strings.CutPrefix(token, providerTypePrefix); ok {
		pkg, _, _ = strings.Cut(pkg, "/") // a provider's method
		return pkg
	}
	pkg, _, _ := strings.Cut(token, ":")
	return pkg
}

// IsDefaultProvider reports whether the engine, not the program, declared this provider.
func (u URN) IsDefaultProvider() bool {
	name := u.Name()
	return IsProviderType(u.Type()) && (name == "default" || strings.HasPrefix(name, "default_"))
}

// ProviderRef names one provider object. A replaced provider keeps its URN and gets a new ID.
type ProviderRef struct {
	URN URN
	ID  string
}

// ParseProviderRef reads URN::ID. The empty text is the zero reference.
func ParseProviderRef(text string) (ProviderRef, error) {
	if text == "" {
		return ProviderRef{}, nil
	}
	if at := strings.LastIndex(text, separator); at >= 0 {
		if u, err := Parse(text[:at]); err == nil && IsProviderType(u.Type()) {
			return ProviderRef{URN: u, ID: text[at+len(separator):]}, nil
		}
	}
	return ProviderRef{}, fmt.Errorf("%q is not a provider reference (URN::ID)", text)
}

func (r ProviderRef) String() string {
	if r.URN == "" {
		return ""
	}
	return string(r.URN) + separator + r.ID
}

// Within reports whether u could be a descendant of ancestor. URNs hold ancestors' types only.
func (u URN) Within(ancestor URN) bool {
	return strings.HasPrefix(u.QualifiedType(), ancestor.QualifiedType()+"$")
}
