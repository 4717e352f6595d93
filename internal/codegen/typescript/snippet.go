package typescript

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/value"
)

// Declare writes a snippet as statements, after the imports that they need.
func Declare(s *codegen.Snippet) (string, error) {
	var head, body strings.Builder
	usesPulumi := false
	syntax := codegen.Syntax{
		Indent: "    ", Null: "undefined", True: "true", False: "false", List: [2]string{"[", "]"}, Map: [2]string{"{", "}"}, Quote: quote,
		Key: func(name string, _ *codegen.Object) string { return literalKey(name) },
		Secret: func(key string, kind value.Kind) string {
			usesPulumi = true
			getter := map[value.Kind]string{value.KindBool: "Boolean", value.KindNumber: "Number", value.KindList: "Object<any>", value.KindMap: "Object<any>"}[kind]
			return fmt.Sprintf("new pulumi.Config().requireSecret%s(%s)", getter, quote(key))
		},
	}
	for _, sdk := range s.Name(codegen.Camel, codegen.Snake, keywords...) {
		fmt.Fprintf(&head, "import * as %s from %s;\n", codegen.Snake(sdk.Package), quote(sdk.Path))
	}
	for _, d := range s.Declarations {
		fmt.Fprintf(&body, "\nconst %s = new ", s.Variables[d.URN])
		if d.SDK == nil {
			usesPulumi = true
			fmt.Fprintf(&body, "pulumi.ComponentResource(%s, %s, {", quote(d.URN.Type()), quote(d.URN.Name()))
		} else {
			fmt.Fprintf(&body, "%s.%s(%s, {", codegen.Snake(d.SDK.Package), strings.Join(d.Class(), "."), quote(d.URN.Name()))
		}
		if d.Inputs.Len() > 0 {
			body.WriteString("\n" + s.Inputs(d, syntax, func(name string) string { return literalKey(name) + ": " }))
		}
		body.WriteString("}")
		if options := s.Options(d, syntax, "parent: %s", "provider: %s", "version: %s", "pluginDownloadURL: %s", "protect: %s"); options != "" {
			body.WriteString(", { " + options + " }")
		}
		body.WriteString(");\n")
	}
	if usesPulumi {
		head.WriteString("import * as pulumi from \"@pulumi/pulumi\";\n")
	}
	return head.String() + body.String(), s.Err()
}

func literalKey(name string) string {
	switch {
	case name == "__proto__": // in any other form it sets the prototype
		return "[" + quote(name) + "]"
	case name != "" && codegen.Camel(name) == name:
		return name
	}
	return quote(name)
}

func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return `"` + out.String() + `"`
}
