package python

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/value"
)

// Declare writes a snippet as statements, after the imports that they need.
func Declare(s *codegen.Snippet) (string, error) {
	var out strings.Builder
	syntax := codegen.Syntax{
		Indent: "    ", Null: "None", True: "True", False: "False", List: [2]string{"[", "]"}, Map: [2]string{"{", "}"}, Quote: strconv.Quote,
		Key: func(name string, of *codegen.Object) string {
			if of != nil {
				name = cmp.Or(propertyNames(of.Properties, nil)[name], name)
			}
			return strconv.Quote(name)
		},
		Secret: func(key string, kind value.Kind) string {
			getter := map[value.Kind]string{value.KindBool: "_bool", value.KindNumber: "_float", value.KindList: "_object", value.KindMap: "_object"}[kind]
			return fmt.Sprintf("pulumi.Config().require_secret%s(%q)", getter, key)
		},
	}
	spell := func(name string) string { return unreserved(codegen.Snake(name)) }
	out.WriteString("import pulumi\n")
	for _, sdk := range s.Name(spell, spell, "pulumi") {
		fmt.Fprintf(&out, "import %s as %s\n", sdk.Path, spell(sdk.Package))
	}
	for _, d := range s.Declarations {
		fmt.Fprintf(&out, "\n%s = ", s.Variables[d.URN])
		if d.SDK == nil {
			fmt.Fprintf(&out, "pulumi.ComponentResource(\n    %q,\n    %q,\n", d.URN.Type(), d.URN.Name())
		} else {
			class := d.Class()
			for i, part := range class {
				class[i] = unreserved(part)
			}
			names := propertyNames(slices.Concat(d.Resource.SettableInputs(), d.Resource.Outputs), append([]string{"id"}, resourceNames...))
			fmt.Fprintf(&out, "%s.%s(\n    %q,\n", spell(d.SDK.Package), strings.Join(class, "."), d.URN.Name())
			out.WriteString(s.Inputs(d, syntax, func(name string) string { return names[name] + "=" }))
		}
		if options := s.Options(d, syntax, "parent=%s", "provider=%s", "version=%s", "plugin_download_url=%s", "protect=%s"); options != "" {
			out.WriteString("    opts=pulumi.ResourceOptions(" + options + "),\n")
		}
		out.WriteString(")\n")
	}
	return out.String(), s.Err()
}
