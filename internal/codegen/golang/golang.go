// Package golang generates a Go package on top of package sdk.
package golang

import (
	"bytes"
	"cmp"
	"fmt"
	"go/format"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// SDK is the import path of the package that generated code builds on.
const SDK = "github.com/corbel-iac/corbel/sdk"

const commentWidth = 100

type generator struct {
	names codegen.Namer
	// own, args and constructors have the names of each member, by its Identifier.
	own, args, constructors map[string]string
	// inputs and outputs name an object's two structs.
	inputs, outputs map[*codegen.Object]string
	files           map[string]*file
	*file           // the one being written
}

type file struct {
	bytes.Buffer
	usesSDK bool
}

// Generate writes one package. Its files end in .gen.go, which package sdk passes over when it places an error.
func Generate(pkg *codegen.Package) (codegen.Files, error) {
	g := &generator{
		own: map[string]string{}, args: map[string]string{}, constructors: map[string]string{},
		inputs: map[*codegen.Object]string{}, outputs: map[*codegen.Object]string{}, files: map[string]*file{},
	}
	resources := append([]*codegen.Resource{pkg.Provider}, pkg.Resources...)
	for _, r := range resources {
		g.own[r.Identifier] = g.names.Take(exported(r.Identifier))
	}
	for _, f := range pkg.Functions {
		g.own[f.Identifier] = g.names.Take(exported(f.Identifier))
	}
	// Of two names that clash, the one that programs use more comes first.
	for _, r := range resources {
		g.constructors[r.Identifier], g.args[r.Identifier] = g.names.Take("New"+g.own[r.Identifier]), g.names.Take(g.own[r.Identifier]+"Args")
	}
	for _, f := range pkg.Functions {
		g.args[f.Identifier] = g.names.Take(g.own[f.Identifier] + "Args")
	}
	for _, o := range pkg.Objects {
		if o.Output {
			g.outputs[o] = g.names.Take(exported(o.Identifier))
		}
		if o.Input {
			g.inputs[o] = g.names.Take(exported(o.Identifier) + "Args")
		}
	}
	for _, r := range resources {
		g.resource(r, r == pkg.Provider)
	}
	for _, f := range pkg.Functions {
		g.function(f)
	}
	for _, o := range pkg.Objects {
		g.object(o)
	}
	return g.finish(pkg)
}

func (g *generator) finish(pkg *codegen.Package) (codegen.Files, error) {
	files, name := codegen.Files{}, PackageName(pkg.Name)
	for path, body := range g.files {
		g.file = &file{}
		g.printf("// %s\n\n", codegen.Banner)
		if path == "index" {
			g.comment(fmt.Sprintf("Package %s declares the resources of %s.", name, strings.TrimSpace(cmp.Or(pkg.Source, pkg.Name)+" "+pkg.Version)),
				"A field of type sdk.Input[T] takes a T, an sdk.Output[T], or a list, a map or a struct that holds Outputs. "+
					"The compiler checks the field's name, and the schema checks its value before anything is changed.")
		}
		if g.printf("package %s\n\n", name); body.usesSDK {
			g.printf("import %q\n\n", SDK)
		}
		source, err := format.Source(append(g.Bytes(), body.Bytes()...))
		if err != nil {
			return nil, fmt.Errorf("the generated %s.gen.go is not valid Go: %w", path, err)
		}
		files[path+".gen.go"] = source
	}
	return files, nil
}

// open goes on with the file of a module. Modules whose names differ little may share one.
func (g *generator) open(module string) {
	path := lowerCase(cmp.Or(module, "index"))
	if path = path[:min(len(path), 80)]; g.files[path] == nil {
		g.files[path] = &file{}
	}
	g.file = g.files[path]
}

func (g *generator) printf(format string, args ...any) { fmt.Fprintf(g.file, format, args...) }

// comment writes the paragraphs that are not empty.
func (g *generator) comment(paragraphs ...string) {
	separator := ""
	for _, paragraph := range paragraphs {
		if paragraph = codegen.CleanText(paragraph); paragraph == "" {
			continue
		}
		g.WriteString(separator)
		for _, line := range codegen.Wrap(paragraph, commentWidth) {
			if strings.HasPrefix(line, "+build") { // gofmt would make a constraint of it
				line = `\` + line
			}
			g.WriteString("// " + line + "\n")
		}
		separator = "//\n"
	}
}

func (g *generator) resource(r *codegen.Resource, isProvider bool) {
	g.open(r.Module)
	g.usesSDK = true
	name, what := g.own[r.Identifier], "a resource of the type "+schema.ShortToken(r.Token)
	if isProvider {
		what = "an explicit provider, for the option sdk.Provider"
	} else if r.Component {
		what = "a component of the type " + schema.ShortToken(r.Token)
	}
	constructor, args := g.constructors[r.Identifier], g.args[r.Identifier]
	g.comment(name+" is "+what+".", r.Description)
	g.printf("type %s struct {\nsdk.Resource\n", name)
	g.fields(r.Outputs, []string{"Resource", "ID", "URN"}, false, func(_ string, p *codegen.Property) string {
		return "sdk.Output[" + g.spell(p.Type, g.outputs) + "] " + tag(p.Name, "")
	})
	g.arguments(args, "are the inputs of ["+constructor+"]", name, r.Inputs)
	g.comment(constructor + " declares " + what + ".")
	g.printf("func %s(ctx *sdk.Context, name string, args %s, options ...sdk.Option) *%s {\nreturn sdk.New[%[3]s](ctx, %q, name, args, options...)\n}\n\n",
		constructor, args, name, r.Token)
}

func (g *generator) function(f *codegen.Function) {
	g.open(f.Module)
	g.usesSDK = true
	name, args := g.own[f.Identifier], g.args[f.Identifier]
	g.arguments(args, "are the arguments of ["+name+"]", name, f.Inputs)
	g.comment(name+" calls "+schema.ShortToken(f.Token)+".", f.Description)
	g.printf("func %s(ctx *sdk.Context, args %s, options ...sdk.Option) sdk.Output[%s] {\nreturn sdk.Invoke[%[3]s](ctx, %q, args, options...)\n}\n\n",
		name, args, g.spell(f.Result, g.outputs), f.Token)
}

func (g *generator) object(o *codegen.Object) {
	if g.open("types"); o.Input {
		g.arguments(g.inputs[o], "is a nested input", exported(o.Identifier), o.Properties)
	}
	if !o.Output {
		return
	}
	g.comment(g.outputs[o] + " is a nested output. What the provider leaves out is zero.")
	g.printf("type %s struct {\n", g.outputs[o])
	g.fields(o.Properties, nil, false, func(_ string, p *codegen.Property) string {
		spelt, flags := g.spell(p.Type, g.outputs), ",optional"
		if p.Type.Object != nil { // it may be missing, or hold this struct
			spelt = "*" + spelt
		}
		if p.Required {
			flags = ""
		}
		return spelt + " " + tag(p.Name, flags)
	})
}

// arguments writes a struct of inputs, and constants for their enums.
func (g *generator) arguments(name, what, prefix string, properties []*codegen.Property) {
	g.comment(name + " " + what + ". A nil field is left out.")
	g.printf("type %s struct {\n", name)
	var constants strings.Builder
	g.fields(properties, nil, true, func(field string, p *codegen.Property) string {
		if values := p.Type.Innermost().Enum; len(values) > 0 {
			fmt.Fprintf(&constants, "// Values for [%s.%s].\nconst (\n", name, field)
			for _, allowed := range values {
				words := exported(prefix + " " + field + " " + allowed.Text())
				fmt.Fprintf(&constants, "%s = %s\n", g.names.Take(words), literal(allowed))
			}
			constants.WriteString(")\n\n")
		}
		g.usesSDK = true
		return "sdk.Input[" + g.spell(p.Type, g.inputs) + "] " + tag(p.Name, "")
	})
	g.WriteString(constants.String())
}

func literal(v value.Value) string {
	if v.Kind() == value.KindNumber || v.Kind() == value.KindBool {
		return v.Text()
	}
	return strconv.Quote(v.Text())
}

// fields writes the rest of a struct. typeAndTag gives what follows a field's name.
func (g *generator) fields(properties []*codegen.Property, reserved []string, inputs bool, typeAndTag func(string, *codegen.Property) string) {
	var names codegen.Namer
	names.Reserve(reserved...)
	for _, p := range properties {
		var notes []string
		for _, note := range p.Notes(inputs) {
			notes = append(notes, strings.ToUpper(note[:1])+note[1:]+".")
		}
		deprecation, name := "", names.Take(exported(p.Name))
		if p.Deprecated != "" {
			deprecation = "Deprecated: " + p.Deprecated
		}
		g.comment(strings.Join(append(notes, p.Description), " "), deprecation)
		g.printf("%s %s\n", name, typeAndTag(name, p))
	}
	g.printf("}\n\n")
}

func tag(name, flags string) string {
	text := "corbel:" + strconv.Quote(name+flags)
	if name == "" || name == "-" || strings.Contains(name, ",") {
		text = "corbel:" + strconv.Quote(flags) + " corbelname:" + strconv.Quote(name)
	}
	if strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

func (g *generator) spell(t *codegen.Type, objects map[*codegen.Object]string) string {
	switch t.Kind {
	case schema.Bool:
		return "bool"
	case schema.Number:
		return "float64"
	case schema.Integer:
		return "int"
	case schema.String:
		return "string"
	case schema.List, schema.Set:
		return "[]" + g.spell(t.Elem, objects)
	case schema.Map:
		return "map[string]" + g.spell(t.Elem, objects)
	case schema.Object:
		return objects[t.Object]
	case schema.Archive:
		g.usesSDK = true
		return "sdk.Archive"
	}
	return "any" // an asset too, which may be an sdk.Asset or an sdk.Archive
}
