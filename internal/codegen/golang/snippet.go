package golang

import (
	"errors"
	"fmt"
	"go/format"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/value"
)

// Declare writes a snippet as statements for a program's function, after a comment with the imports
// that they need. An SDK with no Path is done without.
func Declare(s *codegen.Snippet) (string, error) {
	var out strings.Builder
	syntax := codegen.Syntax{
		Indent: "\t", Null: "nil", True: "true", False: "false", List: [2]string{"[]any{", "}"}, Map: [2]string{"map[string]any{", "}"}, Quote: strconv.Quote,
		Key: func(name string, _ *codegen.Object) string { return strconv.Quote(name) },
		Secret: func(key string, kind value.Kind) string {
			of := map[value.Kind]string{value.KindString: "string", value.KindBool: "bool", value.KindNumber: "float64", value.KindList: "[]any", value.KindMap: "map[string]any"}[kind]
			return fmt.Sprintf("sdk.Config[%s](ctx, %q)", of, key)
		},
	}
	spell := func(name string) string {
		if name = codegen.Camel(name); token.IsKeyword(name) {
			return name + "_"
		}
		return name
	}
	for _, sdk := range s.Name(spell, PackageName, strings.Fields("sdk ctx any string bool float64 nil true false")...) {
		if sdk.Path != "" {
			fmt.Fprintf(&out, "// import %s %q\n", PackageName(sdk.Package), sdk.Path)
		}
	}
	for _, d := range s.Declarations {
		if d.SDK == nil || d.DownloadURL != "" {
			return "", errors.New("package sdk can declare neither a bare component nor a pluginDownloadUrl")
		}
		out.WriteString("\n")
		if slices.ContainsFunc(s.Declarations, func(child codegen.Declaration) bool { return child.Parent == d.URN }) {
			out.WriteString(s.Variables[d.URN] + " := ")
		}
		head := func(name string) string { return strconv.Quote(name) + ": " }
		if d.SDK.Path == "" {
			fmt.Fprintf(&out, "sdk.New[sdk.Resource](ctx, %q, %q, map[string]any{\n", d.URN.Type(), d.URN.Name())
		} else {
			head = fieldHeads(d.Resource.Inputs)
			fmt.Fprintf(&out, "%s.New%s(ctx, %q, %[1]s.%[2]sArgs{\n", PackageName(d.SDK.Package), exported(d.Resource.Identifier), d.URN.Name())
		}
		options := s.Options(d, syntax, "sdk.Parent(%s)", "sdk.Provider(%s)", "sdk.Version(%s)", "", "sdk.Protect(%s)")
		out.WriteString(s.Inputs(d, syntax, head) + strings.TrimSuffix("}, "+options, ", ") + ")\n")
	}
	source, err := format.Source([]byte(strings.TrimPrefix(out.String(), "\n")))
	return string(source), errors.Join(s.Err(), err)
}

// fieldHeads names the fields of a struct of inputs, as generator.fields does.
func fieldHeads(properties []*codegen.Property) func(string) string {
	var names codegen.Namer
	heads := map[string]string{}
	for _, p := range properties {
		heads[p.Name] = names.Take(exported(p.Name)) + ": "
	}
	return func(name string) string { return heads[name] }
}
