// Package typescript generates an SDK on @pulumi/pulumi. Its types are declarations and its code is
// JavaScript, so nothing of it is compiled when a program starts.
package typescript

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
)

//go:embed runtime.js
var runtimeSource string

const banner = "// " + codegen.Banner + "\n"

var keywords = strings.Fields(`arguments await break case catch class const continue debugger default delete do else enum eval
	export exports extends false finally for function globalThis if implements import in instanceof interface let module new null package private
	protected public pulumi require return static super switch then this throw true try typeof undefined var void while with yield`)

type generator struct {
	// types and code become index.d.ts and index.js.
	types, code strings.Builder
	names       codegen.Namer
	args        codegen.ArgsNames
	exported    []string
	err         error
}

// Generate writes the SDK of a package.
func Generate(pkg *codegen.Package) (codegen.Files, error) {
	g := &generator{}
	g.args = g.names.NameArgs(pkg)

	g.types.WriteString(banner + "import * as pulumi from \"@pulumi/pulumi\";\n")
	fmt.Fprintf(&g.code, "%s\"use strict\";\nObject.defineProperty(exports, \"__esModule\", { value: true });\n"+
		"const define = require(\"./runtime.js\").definer(exports, %s);\n\n",
		banner, g.literal(map[string]string{"name": pkg.Name, "declaration": pkg.Declaration()}))
	for _, r := range pkg.AllResources() {
		g.resource(r, g.args.Resources[r], r == pkg.Provider)
	}
	for _, f := range pkg.Functions {
		g.function(f)
	}
	for _, o := range pkg.Objects {
		if o.Input {
			g.object(g.args.Objects[o], "", o.Properties, codegen.AsInput)
		}
		if o.Output {
			g.object(o.Identifier, "", o.Properties, codegen.AsResult)
		}
	}
	fmt.Fprintf(&g.code, "\n// Node reads here the names that an ES module may import.\n0 && (module.exports = {\n  %s\n});\n", strings.Join(g.exported, ",\n  "))
	return codegen.Files{
		"index.d.ts": []byte(g.types.String()),
		"index.js":   []byte(g.code.String()),
		"runtime.js": []byte(banner + runtimeSource),
		// The files stay CommonJS in a project of ES modules.
		"package.json": fmt.Appendf(nil, "{\n  \"//\": %q,\n  \"private\": true,\n  \"type\": \"commonjs\"\n}\n", codegen.Banner),
	}, g.err
}

// member is the Member of runtime.js.
type member struct {
	Kind  string `json:"kind"`
	Token string `json:"token"`
	codegen.Additions
	Outputs []string    `json:"outputs,omitempty"`
	Renamed [][2]string `json:"renamed,omitempty"`
	Wrapped bool        `json:"wrapped,omitempty"`
}

func (g *generator) define(name string, m member) {
	g.exported = append(g.exported, name)
	fmt.Fprintf(&g.code, "define(%q, () => (%s));\n", name, g.literal(m))
}

func (g *generator) literal(v any) string {
	data, err := json.Marshal(v)
	g.err = errors.Join(g.err, err)
	return string(data)
}

func (g *generator) resource(r *codegen.Resource, argsName string, isProvider bool) {
	m := member{Kind: "resource", Token: r.Token, Additions: r.Additions()}
	base, options, about, methods := "CustomResource", "CustomResourceOptions", r.Description, []string{"getProvider"}
	switch {
	case isProvider:
		m.Kind, base, options, about = "provider", "ProviderResource", "ResourceOptions", "An explicit provider, for the `provider` option of resources and functions."
	case r.Component:
		m.Kind, base, options = "component", "ComponentResource", "ComponentResourceOptions"
		methods = append(methods, "initialize", "initializeAndRegisterOutputs", "getData", "registerOutputs")
	}
	g.types.WriteString("\n")
	g.comment("", about+"\n\nType: `"+codegen.CleanText(r.Token)+"`", "")
	fmt.Fprintf(&g.types, "export declare class %s extends pulumi.%s {\n", r.Identifier, base)
	inputs := r.SettableInputs()
	fmt.Fprintf(&g.types, "  constructor(name: string, args%s: %s, opts?: pulumi.%s);\n", optionalUnlessRequired(inputs), argsName, options)
	if m.Kind == "resource" {
		fmt.Fprintf(&g.types, "  /** Reads one that exists, without managing it. */\n"+
			"  static get(name: string, id: pulumi.Input<pulumi.ID>, state?: globalThis.Partial<%s>, opts?: pulumi.%s): %s;\n", argsName, options, r.Identifier)
	}
	fmt.Fprintf(&g.types, "  /** Tells whether a value is a resource of this type. */\n  static isInstance(value: any): value is %s;\n", r.Identifier)
	var names codegen.Namer
	for _, p := range slices.Concat(r.Inputs, r.Outputs) {
		names.Reserve(p.Name)
	}
	for _, p := range r.Outputs {
		name := p.Name
		if name == "id" || name == "hasOwnProperty" || strings.HasPrefix(name, "__") {
			continue // @pulumi/pulumi cannot deliver these
		}
		if slices.Contains(methods, name) || slices.Contains(objectMethods, name) {
			name = names.Take(name + "_")
			m.Renamed = append(m.Renamed, [2]string{p.Name, name})
		}
		m.Outputs = append(m.Outputs, p.Name)
		g.comment("  ", p.Doc(false), p.Deprecated)
		fmt.Fprintf(&g.types, "  readonly %s: pulumi.Output<%s>;\n", g.key(name), orUndefined(g.typeOf(p.Type, codegen.AsResult), !p.Required))
	}
	g.types.WriteString("}\n")
	g.object(argsName, "The arguments of "+r.Identifier+".", inputs, codegen.AsInput)
	g.define(r.Identifier, m)
}

func (g *generator) function(f *codegen.Function) {
	name := strings.ToLower(f.Identifier[:1]) + f.Identifier[1:]
	result := g.typeOf(f.Result, codegen.AsResult)
	for _, form := range codegen.FunctionForms {
		options, returns := "InvokeOptions", "globalThis.Promise"
		if form.Use == codegen.AsInput {
			options, returns = "InvokeOutputOptions", "pulumi.Output"
		}
		wanted := name + form.Suffix
		if slices.Contains(keywords, wanted) {
			wanted += "_"
		}
		taken, argsName := g.names.Take(wanted), g.names.Take(f.Identifier+form.Suffix+"Args")
		g.types.WriteString("\n")
		g.comment("", f.Description+"\n\nCalls `"+codegen.CleanText(f.Token)+"`. "+form.Note, "")
		fmt.Fprintf(&g.types, "export declare function %s(args%s: %s, opts?: pulumi.%s): %s<%s>;\n",
			taken, optionalUnlessRequired(f.Inputs), argsName, options, returns, result)
		g.object(argsName, "The arguments of "+taken+".", f.Inputs, form.Use)
		g.define(taken, member{Kind: form.Kind, Token: f.Token, Wrapped: f.Wrapped})
	}
}

func optionalUnlessRequired(inputs []*codegen.Property) string {
	if slices.ContainsFunc(inputs, func(p *codegen.Property) bool { return p.Required }) {
		return ""
	}
	return "?"
}
