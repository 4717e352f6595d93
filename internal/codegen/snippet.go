package codegen

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Snippet is resources to declare in a program, each after its parent.
type Snippet struct {
	Declarations []Declaration
	// Variables names the resources that the program has already, and gains the Declarations'.
	Variables map[urn.URN]string
	// SecretKey names the config value that is to hold a secret.
	SecretKey func(secret value.Value, at value.Path) string

	names Namer
	err   error
}

// Declaration is one resource of a Snippet.
type Declaration struct {
	URN urn.URN
	// Variable is the name that is wanted for it.
	Variable string
	// SDK and Resource are nil for a component.
	SDK      *SDK
	Resource *Resource
	Inputs   value.Value

	Parent, Provider     urn.URN
	Version, DownloadURL string
	Protect              bool
}

// SDK says how a program reaches a package.
type SDK struct {
	// Package is its name, and Path what the program imports.
	Package, Path string
	// Published marks an SDK from Pulumi's generator, not Corbel's.
	Published bool
}

// Class is the path from an SDK to the declaration's class.
func (d Declaration) Class() []string {
	if !d.SDK.Published {
		return []string{d.Resource.Identifier}
	}
	return append(strings.FieldsFunc(strings.ToLower(d.Resource.Module), func(r rune) bool { return r == '/' || r == '.' }), d.Resource.Local)
}

// Name gives each declaration a variable, spelt by spell, and returns the SDKs in use.
func (s *Snippet) Name(spell, alias func(string) string, reserved ...string) (sdks []*SDK) {
	s.names.Reserve(reserved...)
	for u, name := range s.Variables {
		if strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			s.Variables[u] = spell(name)
		}
		s.names.Reserve(s.Variables[u])
	}
	for _, d := range s.Declarations {
		if d.SDK != nil && !slices.Contains(sdks, d.SDK) {
			sdks = append(sdks, d.SDK)
			s.names.Reserve(alias(d.SDK.Package))
		}
	}
	for _, d := range s.Declarations {
		s.Variables[d.URN] = s.names.Take(spell(d.Variable))
	}
	return sdks
}

// Camel is Pascal with a small first letter.
func Camel(name string) string {
	name = Pascal(name)
	return strings.ToLower(name[:1]) + name[1:]
}

// Syntax is how a language spells values.
type Syntax struct {
	Indent, Null, True, False string
	// List and Map are the brackets that open and close one.
	List, Map [2]string
	Quote     func(string) string
	// Key spells a key of a map, or of an object if that is not nil.
	Key func(name string, of *Object) string
	// Secret reads a config value.
	Secret func(key string, kind value.Kind) string
}

// Inputs spells a declaration's inputs, a line each. head spells what comes before a value.
func (s *Snippet) Inputs(d Declaration, syntax Syntax, head func(name string) string) string {
	var out strings.Builder
	for _, field := range d.Inputs.Fields() {
		spelt := s.spell(field.Value, typeOfProperty(d.Resource.Inputs, field.Key), syntax, syntax.Indent, value.KeyPath(d.URN.Name(), field.Key))
		out.WriteString(syntax.Indent + head(field.Key) + spelt + ",\n")
	}
	return out.String()
}

// Err names the values that could not be spelt.
func (s *Snippet) Err() error { return s.err }

func typeOfProperty(properties []*Property, name string) *Type {
	if at := slices.IndexFunc(properties, func(p *Property) bool { return p.Name == name }); at >= 0 {
		return properties[at].Type
	}
	return &Type{Kind: schema.Any}
}

func (s *Snippet) spell(v value.Value, t *Type, syntax Syntax, indent string, at value.Path) string {
	inner, elem := indent+syntax.Indent, t.Elem
	if elem == nil {
		elem = t
	}
	var lines string
	enclose := func(brackets [2]string) string {
		if lines == "" {
			return brackets[0] + brackets[1]
		}
		return brackets[0] + "\n" + lines + indent + brackets[1]
	}
	switch kind := v.Kind(); {
	case v.IsNull():
		return syntax.Null
	case v.IsSecret():
		return syntax.Secret(s.SecretKey(v, at), kind)
	case kind == value.KindBool && v.Bool():
		return syntax.True
	case kind == value.KindBool:
		return syntax.False
	case kind == value.KindNumber:
		if _, exact := v.Float64(); exact || !v.IsInteger() {
			return v.String()
		}
		return syntax.Quote(v.String()) // a float would round it
	case kind == value.KindString && utf8.ValidString(v.Text()):
		return syntax.Quote(v.Text())
	case kind == value.KindList:
		for i, item := range v.Items() {
			lines += inner + s.spell(item, elem, syntax, inner, at.Index(i)) + ",\n"
		}
		return enclose(syntax.List)
	case kind == value.KindMap:
		for _, field := range v.Fields() {
			if t.Object != nil {
				elem = typeOfProperty(t.Object.Properties, field.Key)
			}
			lines += inner + syntax.Key(field.Key, t.Object) + ": " + s.spell(field.Value, elem, syntax, inner, at.Key(field.Key)) + ",\n"
		}
		return enclose(syntax.Map)
	}
	s.err = errors.Join(s.err, fmt.Errorf("%s is an asset, an archive or bytes that are not text, which cannot be written as code", at))
	return syntax.Null
}

// Options spells the options that a declaration has, each by its format, with commas between.
func (s *Snippet) Options(d Declaration, syntax Syntax, parent, provider, version, downloadURL, protect string) string {
	var options []string
	add := func(has bool, format, text string) {
		if has {
			options = append(options, fmt.Sprintf(format, text))
		}
	}
	add(d.Parent != "", parent, s.Variables[d.Parent])
	add(d.Provider != "", provider, s.Variables[d.Provider])
	add(d.Version != "", version, syntax.Quote(d.Version))
	add(d.DownloadURL != "", downloadURL, syntax.Quote(d.DownloadURL))
	add(d.Protect, protect, syntax.True)
	return strings.Join(options, ", ")
}
