// Package codegentest has the schema that every generator's output must survive.
package codegentest

import (
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Text ends comments and strings in many languages, and holds directives and control characters.
const Text = "ends */ /* \"\"\" ''' ``` ${x} \\(x) \\u12 \\N{ \x00\x1b[31m\xff\ufeff\u2028\u202e\rraise Boom\n" +
	"+build ignore\n//go:build ignore\ngo:generate boom\n@ts-nocheck\ntype: ignore\n\n    indented\n```\nfn broken(\n```\ntrailing \\"

// OddNames are properties that are reserved, clash once they are respelt, or are no identifiers.
var OddNames = []string{
	"type", "func", "class", "def", "fn", "self", "Self", "super", "crate", "async", "from", "import", "None", "null", "default", "if", "for", "let",
	"constructor", "__proto__", "toString", "str", "list", "string", "resource", "Resource", "urn", "URN", "id", "ID", "Id", "name", "opts", "args", "options",
	"get", "apply", "resource_name", "fooBar", "foo_bar", "foo-bar", "FooBar", "fooBar2", "1st", "_", "-", "", "#def", "_hidden", "a,b", "a b", "a.b", "a[0]",
	`quo"te`, "it's", "back`tick", `back\slash`, "new\nline", "${x}", "*/", "größe", "名前",
}

type fixed struct {
	config    *schema.Type
	resources map[string]*schema.Resource
	functions map[string]*schema.Function
}

func (fixed) Name() string           { return "hostile" }
func (f fixed) Config() *schema.Type { return f.config }
func (f fixed) Resources() []string  { return slices.Sorted(maps.Keys(f.resources)) }
func (f fixed) Functions() []string  { return slices.Sorted(maps.Keys(f.functions)) }

func (f fixed) Resource(token string) (*schema.Resource, error) { return find(f.resources, token) }
func (f fixed) Function(token string) (*schema.Function, error) { return find(f.functions, token) }

func find[T any](in map[string]*T, token string) (*T, error) {
	if in[token] == nil {
		return nil, &schema.NotFoundError{Token: token}
	}
	return in[token], nil
}

func of(kind schema.Kind, elem *schema.Type) *schema.Type {
	return &schema.Type{Kind: kind, Elem: elem}
}

func object(name string, properties ...*schema.Property) *schema.Type {
	return &schema.Type{Kind: schema.Object, Name: name, Properties: properties}
}

// Hostile is the package hostile. Its types Odd, Kinds and Tree have odd names, every kind of type,
// and recursion; the others have names that clash with each other or with a language's own.
func Hostile() schema.Package {
	text := of(schema.String, nil)
	odd := object("")
	for i, name := range OddNames {
		odd.Properties = append(odd.Properties, &schema.Property{Name: name, Type: text, Required: i%7 == 0, Description: Text})
	}
	oddOutside := object("", append(slices.Clone(odd.Properties), &schema.Property{Name: "nested", Type: odd})...)

	node, other, endless := object("Node"), object("Other"), of(schema.List, nil)
	endless.Elem = endless
	other.Properties = []*schema.Property{{Name: "node", Type: node, Required: true}}
	node.Properties = []*schema.Property{
		{Name: "label", Type: text, Required: true}, {Name: "next", Type: node}, {Name: "other", Type: other},
		{Name: "children", Type: of(schema.List, node)}, {Name: "byName", Type: of(schema.Map, node)},
	}
	knot := object("Knot")
	knot.Properties = []*schema.Property{{Name: "knot", Type: knot, Required: true}}
	tree := object("", &schema.Property{Name: "root", Type: node}, &schema.Property{Name: "knot", Type: knot}, &schema.Property{Name: "endless", Type: endless})
	plain := object("", &schema.Property{Name: "args", Type: object("", &schema.Property{Name: "text", Type: text})})

	f := fixed{config: oddOutside, resources: map[string]*schema.Resource{}, functions: map[string]*schema.Function{}}
	add := func(name string, properties *schema.Type) *schema.Resource {
		f.resources["hostile:"+name] = &schema.Resource{Token: "hostile:" + name, Description: Text, Inputs: properties, Outputs: properties}
		return f.resources["hostile:"+name]
	}
	add("index:Odd", oddOutside)
	add("index:Kinds", kinds())
	add("index:Tree", tree)
	add("index:Empty", object(""))
	add("index:Kit", plain).Component = true
	add("index:Untyped", nil)
	for _, name := range []string{
		"index:Foo", "index:FooArgs", "index:NewFoo", "index:foo", "index:FOO", "index:Provider", "index:ProviderArgs", "index:Resource", "index:Node", "index:class",
		"index:Self", "index:String", "index:Option", "index:Object", "index:Any", "index:None", "index:Output", "index:Input", "index:Promise", "index:GetFoo",
		"index:3d", "index:名前", `index:quo"te`, "a:BThing", "aB:Thing", "a/b/c:Thing", "A:BThing", "import:Thing", "type:Thing", "types:Thing", "linux_test:Thing", "../up:Thing",
	} {
		add(name, plain)
	}
	for name, function := range map[string]*schema.Function{
		"getFoo": {Inputs: plain, Outputs: plain}, "getFooResult": {Inputs: plain, Outputs: plain}, "getOdd": {Inputs: oddOutside, Outputs: oddOutside},
		"getNode": {Inputs: tree, Outputs: node}, "count": {Inputs: object(""), Outputs: of(schema.Number, nil), Wrapped: true},
		"list": {Inputs: object(""), Outputs: of(schema.List, node), Wrapped: true}, "delete": {}, "import": {Inputs: plain},
	} {
		function.Token, function.Description = "hostile:index:"+name, Text
		f.functions[function.Token] = function
	}
	return f
}

func kinds() *schema.Type {
	text := of(schema.String, nil)
	words := &schema.Type{Kind: schema.String}
	for _, word := range []string{"a-b", "a_b", "A B", "", "1", "type", "quo\"te\\\n", "${x}", "名前"} {
		words.Enum = append(words.Enum, value.String(word))
	}
	half, _ := value.ParseNumber("0.5")
	return object("",
		&schema.Property{Name: "any"}, &schema.Property{Name: "flag", Type: of(schema.Bool, nil)},
		&schema.Property{Name: "number", Type: of(schema.Number, nil)}, &schema.Property{Name: "integer", Type: of(schema.Integer, nil)},
		&schema.Property{Name: "password", Type: text, Required: true, Secret: true, Replaces: true},
		&schema.Property{Name: "oldName", Alias: "old_name", Type: text, Deprecated: Text},
		&schema.Property{Name: "set", Type: of(schema.Set, text)}, &schema.Property{Name: "deep", Type: of(schema.Map, of(schema.List, of(schema.Map, nil)))},
		&schema.Property{Name: "asset", Type: of(schema.Asset, nil)}, &schema.Property{Name: "archive", Type: of(schema.Archive, nil)},
		&schema.Property{Name: "empty", Type: object("")}, &schema.Property{Name: "word", Type: words}, &schema.Property{Name: "words", Type: of(schema.List, words)},
		&schema.Property{Name: "level", Type: &schema.Type{Kind: schema.Number, Enum: []value.Value{value.Int(-1), value.Int(1), half}}},
	)
}
