// Package python generates an SDK on the pulumi package. Its types are in a stub file, and its
// classes are made from a table when they are first used, so that a large one imports quickly.
package python

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
)

//go:embed runtime.py
var runtimeSource string

const banner = "# " + codegen.Banner + "\n"

// The underscores keep these apart from the package's names: a property may be called str.
const stubHead = `import builtins as _b
import collections.abc as _c
import typing_extensions as _t

import pulumi as _p

class _Object:
    """A dict whose entries are also attributes."""
    def __getitem__(self, key: _b.str) -> _t.Any: ...
`

// resourceNames are a constructor's own parameters and the base classes' members.
var resourceNames = strings.Fields(`self resource_name opts get urn get_provider register_outputs
	pulumi_resource_name pulumi_resource_type translate_input_property translate_output_property`)

// privateNames are attributes that the base class would overwrite with a property of that wire name.
var privateNames = strings.Fields(`_aliases _childResources _name _plugin_download_url _protect _provider _providers _remote _transformations _type _version`)

type generator struct {
	// stub and table go into __init__.pyi and _members.txt.
	stub, table strings.Builder
	names       codegen.Namer
	args        codegen.ArgsNames
	err         error
}

// Generate writes the SDK of a package.
func Generate(pkg *codegen.Package) (codegen.Files, error) {
	g := &generator{}
	g.args = g.names.NameArgs(pkg)

	for _, r := range pkg.AllResources() {
		g.resource(r, g.args.Resources[r], r == pkg.Provider)
	}
	for _, f := range pkg.Functions {
		g.function(f)
	}
	for _, o := range pkg.Objects {
		g.object(o)
	}
	code := fmt.Sprintf("%sfrom ._runtime import Package as _Package\n\n_package = _Package(globals(), %+q, %+q)\n"+
		"__getattr__ = _package.get\n__dir__ = _package.names\n__all__ = _package.names()\n", banner, pkg.Name, pkg.Declaration())
	return codegen.Files{
		"__init__.py":  []byte(code),
		"__init__.pyi": []byte(banner + stubHead + g.stub.String()),
		"_members.txt": []byte(banner + g.table.String()),
		"_runtime.py":  []byte(banner + runtimeSource),
	}, g.err
}

// member is an entry of the table that runtime.py reads.
type member struct {
	Kind  string `json:"kind"`
	Token string `json:"token,omitempty"`
	codegen.Additions
	Fields      []field  `json:"fields,omitempty"`
	Outputs     []field  `json:"outputs,omitempty"`
	Unsupported []string `json:"unsupported,omitempty"`
	// Of names the member whose Fields a TypedDict has.
	Of      string `json:"of,omitempty"`
	Result  string `json:"result,omitempty"`
	Wrapped bool   `json:"wrapped,omitempty"`
}

// field is a property's name in Python, its name on the wire, and its shape.
type field [3]string

func fields(properties []*codegen.Property, names map[string]string) (all []field) {
	for _, p := range properties {
		all = append(all, field{names[p.Name], p.Name, shape(p.Type)})
	}
	return all
}

func (g *generator) define(name string, m member) {
	data, err := json.Marshal(m)
	g.err = errors.Join(g.err, err)
	fmt.Fprintf(&g.table, "%s %s\n", name, data)
}

func (g *generator) resource(r *codegen.Resource, argsName string, isProvider bool) {
	m := member{Kind: "resource", Token: r.Token, Additions: r.Additions()}
	base, about, reserved := "CustomResource", r.Description, append([]string{"id"}, resourceNames...)
	switch {
	case isProvider:
		m.Kind, base, about = "provider", "ProviderResource", "An explicit provider, for the `provider` option of resources and functions."
	case r.Component:
		m.Kind, base, reserved = "component", "ComponentResource", resourceNames
	}
	isPrivate := func(p *codegen.Property) bool { return slices.Contains(privateNames, p.Name) }
	name, inputs, outputs := unreserved(r.Identifier), r.SettableInputs(), slices.DeleteFunc(slices.Clone(r.Outputs), isPrivate)
	names := propertyNames(slices.Concat(inputs, outputs), reserved)
	m.Fields, m.Outputs = fields(inputs, names), fields(outputs, names)
	for _, p := range inputs {
		if isPrivate(p) {
			m.Unsupported = append(m.Unsupported, p.Name)
		}
	}
	g.define(name, m)
	g.typedDict(argsName, name, inputs, names, codegen.AsInput)

	fmt.Fprintf(&g.stub, "\nclass %s(_p.%s):\n", name, base)
	g.docstring("    ", about+"\n\nType: `"+codegen.CleanText(r.Token)+"`", "")
	const opts = "opts: _p.ResourceOptions | None = None"
	fmt.Fprintf(&g.stub, "    def __init__(self, resource_name: _b.str, %s, **args: _t.Unpack[%s]) -> None: ...\n", opts, argsName)
	if m.Kind == "resource" {
		fmt.Fprintf(&g.stub, "    @_b.staticmethod\n    def get(resource_name: _b.str, id: _p.Input[_b.str], %s, **state: _t.Any) -> %s:\n", opts, name)
		g.docstring("        ", "Reads one that exists, without managing it.", "")
	}
	for _, p := range outputs {
		g.attribute(names[p.Name], "_p.Output["+orNone(g.typeOf(p.Type, codegen.AsResult), !p.Required)+"]", p, codegen.AsResult)
	}
}

func (g *generator) function(f *codegen.Function) {
	names, result := propertyNames(f.Inputs, []string{"opts"}), g.typeOf(f.Result, codegen.AsResult)
	for _, form := range codegen.FunctionForms {
		options, returns := "_p.InvokeOptions", result
		if form.Use == codegen.AsInput {
			options, returns = "_p.InvokeOptions | _p.InvokeOutputOptions", "_p.Output["+result+"]"
		}
		name := g.names.Take(unreserved(codegen.Snake(f.Identifier + " " + form.Suffix)))
		argsName := g.names.Take(f.Identifier + form.Suffix + "Args")
		g.define(name, member{Kind: form.Kind, Token: f.Token, Fields: fields(f.Inputs, names), Result: shape(f.Result), Wrapped: f.Wrapped})
		g.typedDict(argsName, name, f.Inputs, names, form.Use)
		fmt.Fprintf(&g.stub, "\ndef %s(*, opts: %s | None = None, **args: _t.Unpack[%s]) -> %s:\n", name, options, argsName, returns)
		g.docstring("    ", f.Description+"\n\nCalls `"+codegen.CleanText(f.Token)+"`. "+form.Note, "")
	}
}

func (g *generator) object(o *codegen.Object) {
	name, names := unreserved(o.Identifier), propertyNames(o.Properties, nil)
	g.define(name, member{Kind: "object", Fields: fields(o.Properties, names)})
	if o.Input {
		g.typedDict(g.args.Objects[o], name, o.Properties, names, codegen.AsInput)
	}
	if !o.Output {
		return
	}
	fmt.Fprintf(&g.stub, "\nclass %s(_Object):\n", name)
	for _, p := range o.Properties {
		attribute := names[p.Name]
		if slices.Contains([]string{"get", "items", "keys"}, attribute) { // as in runtime.py
			attribute += "_"
		}
		g.attribute(attribute, orNone(g.typeOf(p.Type, codegen.AsResult), !p.Required), p, codegen.AsResult)
	}
	if len(o.Properties) == 0 {
		g.stub.WriteString("    pass\n")
	}
}
