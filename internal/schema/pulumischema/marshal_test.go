package pulumischema

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/providers/builtin"
	"github.com/corbel-iac/corbel/internal/schema"
)

// facts flattens a type into what Pulumi's format keeps of it.
func facts(into map[string]string, at string, t *schema.Type, depth int) {
	if t == nil || t.Kind == schema.Any || depth == 5 {
		return
	}
	into[at] = fmt.Sprint(strings.Replace(t.Kind.String(), "set", "list", 1), t.Enum)
	if t.Elem != t {
		facts(into, at+"[]", t.Elem, depth+1)
	}
	for _, p := range t.Properties {
		here := fmt.Sprintf("%s.%q", at, p.Name)
		into[here+" is"] = fmt.Sprint(p.Required || p.Computed && strings.HasSuffix(at, " out"), p.Secret && depth == 0, p.Replaces, []rune(p.Description), []rune(p.Deprecated))
		facts(into, here, p.Type, depth+1)
	}
}

func factsOf(pkg schema.Package) map[string]string {
	all := map[string]string{"name": pkg.Name()}
	facts(all, "config", pkg.Config(), 0)
	for _, token := range pkg.Resources() {
		r := must(pkg.Resource(token))
		all[token] = fmt.Sprint(r.Component, []rune(r.Description), r.Implied.Constants, r.Implied.FormerTypes, r.Implied.ReplaceOnChanges)
		facts(all, token+" in", r.Inputs, 0)
		facts(all, token+" out", r.Outputs, 0)
	}
	for _, token := range pkg.Functions() {
		f := must(pkg.Function(token))
		all[token] = fmt.Sprint(f.Wrapped, []rune(f.Description))
		facts(all, token+" in", f.Inputs, 0)
		facts(all, token+" out", f.Outputs, 0)
	}
	// No type at all reads back as an object with no properties.
	maps.DeleteFunc(all, func(at, fact string) bool {
		return fact == "object[]" && (strings.HasSuffix(at, " in") || strings.HasSuffix(at, " out"))
	})
	return all
}

func TestParseReadsBackWhatMarshalWrites(t *testing.T) {
	random, _ := builtin.Package("random")
	sound := strings.NewReplacer(`{"type": 3}`, `{"type": "string"}`, `"secret": true, "replaceOnChanges"`, `"replaceOnChanges"`).Replace(shop)
	for _, pkg := range []schema.Package{codegentest.Hostile(), must(random.Schema(t.Context())), must(Parse([]byte(sound)))} {
		text := must(Marshal(pkg, "1.2.3"))
		back := must(Parse(text))
		got, want := factsOf(back), factsOf(pkg)
		for at, fact := range want {
			if got[at] != fact {
				t.Errorf("%s: %s reads back as %.60s, from %.60s", pkg.Name(), at, got[at], fact)
			}
		}
		if len(got) != len(want) || string(must(Marshal(pkg, "1.2.3"))) != string(text) {
			t.Errorf("%s: %d facts become %d, or the text varies", pkg.Name(), len(want), len(got))
		}
	}
}

func TestTypesHaveNamesAndEnums(t *testing.T) {
	inputs := must(must(Parse([]byte(shop))).Resource("shop:index:Box")).Inputs
	if got := fmt.Sprint(inputs.Property("node").Type.Name, inputs.Property("size").Type.Enum); got != `a/b:Node["big"]` {
		t.Errorf("got %s", got)
	}
}
