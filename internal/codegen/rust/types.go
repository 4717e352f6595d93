package rust

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Each resource, function and object has two types. NAME has a method for each output, and
// NAME::args() starts a NAMEArgs, which has one for each input. That has a type parameter for each
// required input: missing::INPUT until it is given. Both hold untyped data, so recursion needs no Box.
type writer struct {
	bytes.Buffer
	types   codegen.Namer
	names   map[string]string // by Identifier
	missing map[string]bool
}

func writePackage(pkg *codegen.Package) []byte {
	w := &writer{names: map[string]string{}, missing: map[string]bool{}}
	resources := append([]*codegen.Resource{pkg.Provider}, pkg.Resources...)
	w.types.Reserve("Self", "String")
	for _, r := range resources {
		w.names[r.Identifier] = w.types.Take(r.Identifier)
	}
	for _, f := range pkg.Functions {
		w.names[f.Identifier] = w.types.Take(f.Identifier)
	}
	for _, o := range pkg.Objects {
		w.names[o.Identifier] = w.types.Take(o.Identifier)
	}
	w.line("// %s\n\nuse super::corbel::{self, Input as _Input, Output as _Output};", codegen.Banner)
	for _, r := range resources {
		w.resource(r)
	}
	for _, f := range pkg.Functions {
		w.function(f)
	}
	for _, o := range pkg.Objects {
		w.object(o)
	}
	w.line("\n/// Each of these stands, in the type of some arguments, for a required property that has not been given.\npub mod missing {")
	for _, name := range slices.Sorted(maps.Keys(w.missing)) {
		w.line("    #[derive(Clone)]\n    pub enum %s {}", name)
	}
	w.line("}")
	return w.Bytes()
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) doc(indent, text string) {
	for line := range strings.Lines(text) {
		w.line("%s", strings.TrimRight(indent+"/// "+line, " \n"))
	}
}

func (w *writer) resource(r *codegen.Resource) {
	name, text := w.names[r.Identifier], &codegen.Type{Kind: schema.String}
	identity := []*codegen.Property{{Name: "urn", Type: text, Description: "The resource's URN."}}
	if !r.Component {
		identity = append(identity, &codegen.Property{Name: "id", Type: text, Description: "The provider's ID for the object."})
	}
	w.outputs(name, r.Description, append(identity, r.Outputs...))
	w.line("impl corbel::Resource for %s {}", name)
	args := w.args(name, r.SettableInputs())
	w.line("impl corbel::ResourceArgs for %s {\n    type Resource = %s;\n    const TOKEN: &'static str = %s;\n}", args, name, quote(r.Token))
}

func (w *writer) function(f *codegen.Function) {
	name := w.names[f.Identifier]
	w.line("")
	w.doc("", f.Description)
	w.line("pub enum %s {}", name)
	args := w.args(name, f.Inputs)
	w.line("impl corbel::FunctionArgs for %s {\n    type Result = %s;\n    const TOKEN: &'static str = %s;\n}", args, w.typeOf(f.Result), quote(f.Token))
}

func (w *writer) object(o *codegen.Object) {
	name := w.names[o.Identifier]
	if o.Output {
		w.outputs(name, "", o.Properties)
	} else {
		w.line("\npub enum %s {}\nimpl corbel::Typed for %[1]s {}", name)
	}
	if o.Input {
		w.line("impl _Input<%s> for %s {}", name, w.args(name, o.Properties))
	}
}

// methods starts the names of one type's methods. The reserved ones would be hidden by those of Output, or of a trait.
func methods() *scope {
	return snakeNames("args", "cast", "clone", "clone_from", "clone_into", "deref", "expression", "into", "serialize", "spelling", "to_owned", "try_into")
}

func (w *writer) outputs(name, description string, properties []*codegen.Property) {
	w.line("")
	w.doc("", description)
	w.line("pub struct %s(corbel::Reference);", name)
	w.line("impl corbel::Object for %s {\n    fn at(reference: corbel::Reference) -> Self { Self(reference) }\n}\nimpl %[1]s {", name)
	names := methods()
	for _, p := range properties {
		w.describe(p)
		w.line("    pub fn %s(&self) -> _Output<%s> { self.0.key(%s) }", names.take(p.Name), w.typeOf(p.Type), quote(p.Name))
	}
	w.line("}")
}

// args writes the builder of a type's inputs, and returns its name.
func (w *writer) args(of string, properties []*codegen.Property) string {
	name, names := w.types.Take(of+"Args"), methods()
	setters := make([]string, len(properties))
	var parameters, defaults, unset []string
	for i, p := range properties {
		if setters[i] = names.take(p.Name); p.Required {
			parameter := fmt.Sprint("_", len(parameters))
			parameters, defaults = append(parameters, parameter), append(defaults, parameter+" = corbel::Given")
			unset, w.missing[setters[i]] = append(unset, "missing::"+setters[i]), true
		}
	}
	w.line("impl %s {\n    /// Starts its arguments.\n    pub fn args() -> %s%s { %[2]s(corbel::Fields::default()) }\n}", of, name, generics(unset))
	w.line("/// The arguments of [`%s`].\n#[derive(Clone)]\n#[must_use]", of)
	w.line("pub struct %s%s(corbel::Fields<(%s)>);", name, generics(defaults), strings.Join(append(slices.Clone(parameters), ""), ","))
	w.line("impl%s %s%[1]s {", generics(parameters), name)
	required := 0
	for i, p := range properties {
		result := "Self"
		if p.Required {
			after := slices.Clone(parameters)
			after[required] = "corbel::Given"
			result, required = name+generics(after), required+1
		}
		w.describe(p)
		w.line("    pub fn %s(self, value: impl _Input<%s>) -> %s { %s(self.0.with(%s, value)) }", setters[i], w.typeOf(p.Type), result, name, quote(p.Name))
	}
	w.line("}\nimpl%s corbel::Expression for %s%[1]s {\n    fn expression(&self) -> corbel::Json { corbel::Expression::expression(&self.0) }\n}", generics(parameters), name)
	w.line("impl corbel::serde::Serialize for %s {", name)
	w.line("    fn serialize<_S: corbel::serde::Serializer>(&self, to: _S) -> ::core::result::Result<_S::Ok, _S::Error> { corbel::serialize(self, to) }\n}")
	return name
}

func generics(types []string) string {
	if len(types) == 0 {
		return ""
	}
	return "<" + strings.Join(types, ", ") + ">"
}

func (w *writer) describe(p *codegen.Property) {
	w.doc("    ", p.Description)
	if p.Deprecated != "" {
		w.line("    #[deprecated = %s]", quote(p.Deprecated))
	}
}

func (w *writer) typeOf(t *codegen.Type) string {
	switch t.Kind {
	case schema.Bool:
		return "bool"
	case schema.Number:
		return "f64"
	case schema.Integer:
		return "i64"
	case schema.String:
		return "String"
	case schema.List, schema.Set:
		return "corbel::List<" + w.typeOf(t.Elem) + ">"
	case schema.Map:
		return "corbel::Map<" + w.typeOf(t.Elem) + ">"
	case schema.Object:
		return w.names[t.Object.Identifier]
	case schema.Asset:
		return "corbel::Asset"
	case schema.Archive:
		return "corbel::Archive"
	default:
		return "corbel::Any"
	}
}
