package terraform

import (
	"bytes"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

func drawType(t *rapid.T, depth int) *typ {
	highest := kindTuple
	if depth == 0 {
		highest = kindString
	}
	drawn := &typ{kind: kind(rapid.IntRange(int(kindBool), int(highest)).Draw(t, "kind"))}
	switch drawn.kind {
	case kindList, kindSet, kindMap:
		drawn.elem = drawType(t, depth-1)
	case kindTuple:
		drawn.items = []*typ{drawType(t, depth-1), drawType(t, depth-1)}
	case kindObject:
		drawn = newObject([]*field{{tfName: "first_part", typ: drawType(t, depth-1)}, {tfName: "second", typ: drawType(t, depth-1)}})
	}
	return drawn
}

func drawValue(t *rapid.T, of *typ) value.Value {
	switch rapid.IntRange(0, 12).Draw(t, "presence") {
	case 11:
		return value.Null()
	case 12:
		return value.Unknown()
	}
	shape := value.Map()
	switch of.kind {
	case kindBool:
		return value.Bool(rapid.Bool().Draw(t, "bool"))
	case kindNumber:
		number, _ := value.ParseNumber(rapid.StringMatching(`-?[0-9]{1,30}(\.[0-9]{1,9})?`).Draw(t, "number"))
		return number
	case kindString:
		return value.String(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
	case kindList, kindSet, kindTuple:
		shape = value.List(value.Null(), value.Null())
	case kindMap:
		shape = shape.With(rapid.String().Draw(t, "key"), value.Null())
	}
	return of.rebuild(shape, func(c part) value.Value { return drawValue(t, c.typ) })
}

// throughLibrary has the providers' own library read and write a value.
func throughLibrary(t rapid.TB, of *typ, v value.Value) value.Value {
	libraryType, err := tftypes.ParseJSONType([]byte(of.notation().String())) //nolint:staticcheck // the only way from notation to a type
	var read tftypes.Value
	var written tfprotov6.DynamicValue
	if err == nil {
		read, err = tfprotov6.DynamicValue{MsgPack: of.encode(v).GetMsgpack()}.Unmarshal(libraryType)
	}
	if err == nil {
		written, err = tfprotov6.NewDynamicValue(libraryType, read)
	}
	if err == nil {
		v, err = decodeUntyped(&tfplugin.DynamicValue{Msgpack: written.MsgPack})
	}
	v, found := of.fit(v)
	if err != nil || len(found) > 0 {
		t.Fatalf("%v %v", err, found)
	}
	return v
}

func TestValuesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		of := drawType(t, 3)
		raw := drawValue(t, of)
		if back := throughLibrary(t, of, raw); !back.Equal(raw) {
			t.Fatalf("over the wire, %s became %s", raw, back)
		}
		if back, _ := of.toRaw(of.fromRaw(raw, omitNothing).Secret()); !back.Identical(raw) {
			t.Fatalf("through Corbel's names, %s became %s", raw, back)
		}
		if boxed := box(of.notation(), raw); !throughLibrary(t, dynamicType, boxed).Equal(boxed) {
			t.Fatalf("as a dynamic value, %s changed", raw)
		}
	})
}

func TestDecoding(t *testing.T) {
	for _, test := range []struct{ notation, msgpack, json, want string }{
		{notation: `"string"`, msgpack: "\xc7\x03\x0c\x81\x01\xc2", want: `"?"`}, // refined to be not null
		{notation: `"number"`, msgpack: "\xcf\xff\xff\xff\xff\xff\xff\xff\xff", want: `18446744073709551615`},
		{notation: `"number"`, msgpack: "\xcb\x7f\xf0\x00\x00\x00\x00\x00\x00", want: `"+Inf"`},
		{notation: `["set","number"]`, json: `[10,9007199254740993,2,10]`, want: `[2,10,9007199254740993]`},
		{notation: `"dynamic"`, json: `{"type":["list","bool"],"value":[true]}`, want: `[true]`},
	} {
		of, err := parseType([]byte(test.notation))
		must(t, err)
		v, err := decodeUntyped(&tfplugin.DynamicValue{Msgpack: []byte(test.msgpack), Json: []byte(test.json)})
		must(t, err)
		v, _ = of.fit(v)
		wantValue(t, of.fromRaw(throughLibrary(t, of, v), omitNothing), test.want)
	}
	for _, malformed := range [][]byte{{0xdd, 0x7f, 0xff, 0xff, 0xff}, {0x81, 0xa1}, {0xc1}, bytes.Repeat([]byte{0x91}, 1<<20)} {
		if _, err := decodeUntyped(&tfplugin.DynamicValue{Msgpack: malformed}); err == nil {
			t.Errorf("%.8x is accepted", malformed)
		}
	}
}

// nestings has every way to nest an object that has a chosen key and a computed serial.
func nestings(t *testing.T) *typ {
	inner := []*attr{optional("key", `"string"`), computed("serial", `"number"`)}
	secret := &attr{Name: "pin", Type: []byte(`"string"`), Optional: true, Sensitive: true}
	object, err := blockType(&tfplugin.Schema_Block{
		Attributes: []*attr{
			{Name: "nested", Optional: true, Computed: true, NestedType: &tfplugin.Schema_Object{Attributes: inner, Nesting: tfplugin.Schema_Object_SINGLE}},
			{Name: "logins", Optional: true, NestedType: &tfplugin.Schema_Object{Attributes: []*attr{secret}, Nesting: tfplugin.Schema_Object_MAP}},
		},
		BlockTypes: []*tfplugin.Schema_NestedBlock{
			nestedBlock("single", tfplugin.Schema_NestedBlock_SINGLE, 0, inner...), nestedBlock("group", tfplugin.Schema_NestedBlock_GROUP, 0, inner...),
			nestedBlock("list", tfplugin.Schema_NestedBlock_LIST, 2, inner...), nestedBlock("set", tfplugin.Schema_NestedBlock_SET, 0, inner...),
			nestedBlock("map", tfplugin.Schema_NestedBlock_MAP, 0, inner...), nestedBlock("only", tfplugin.Schema_NestedBlock_LIST, 1, inner...),
			nestedBlock("mixed", tfplugin.Schema_NestedBlock_LIST, 0, optional("any", `"dynamic"`)),
		},
	})
	must(t, err)
	return object
}

func rawOf(t *testing.T, of *typ, text string) value.Value {
	t.Helper()
	raw, found := of.toRaw(parse(t, text))
	if len(found) > 0 {
		t.Fatal(found)
	}
	return raw
}

func TestNestings(t *testing.T) {
	of := nestings(t)
	wantValue(t, rawOf(t, of, `{}`),
		`{"nested":null,"logins":null,"single":null,"group":{"key":null,"serial":null},"list":[],"set":[],"map":{},"only":[],"mixed":[]}`)

	const text = `{"group":{},"only":{"key":"a"},"logins":{"ann":{"pin":"1"}},"mixeds":[{"any":1},{"any":["x"]}]}`
	raw := rawOf(t, of, text)
	restored, _ := of.fit(of.stored(raw))
	for _, back := range []value.Value{restored, throughLibrary(t, of, raw)} {
		shown := of.fromRaw(back, unset)
		if wantValue(t, shown, text); !shown.Get("logins").Get("ann").Get("pin").IsSecret() {
			t.Error("a nested sensitive attribute is not secret")
		}
	}

	// Terraform and its providers give each block the types that its values really have.
	concrete, _ := of.fit(parse(t, `{"mixed":{"type":["tuple",[["object",{"any":"bool"}]]],"value":[{"any":true}]}}`))
	wantValue(t, concrete.Get("mixed"), `[{"any":{"type":"bool","value":true}}]`)

	partial, found := of.fit(parse(t, `{"single":{"key":"a","serial":[]}}`))
	if wantValue(t, partial.Get("single"), `{"key":"a","serial":null}`); len(found) != 1 || of.corbelPath(found[0].at).String() != "single.serial" {
		t.Errorf("the problems are %v", found)
	}
	found = nil
	if found.checkConfig(of, rawOf(t, of, `{"lists":[{},{},{}]}`), nil, nil); len(found) != 1 {
		t.Errorf("three elements for two give %v", found)
	}
}

func TestPropose(t *testing.T) {
	of := nestings(t)
	const a, b = `{"key":"a","serial":1}`, `{"key":"b","serial":2}`
	for _, test := range [][4]string{
		{"lists", `[` + a + `,` + b + `]`, `[{"key":"b"}]`, `[{"key":"b","serial":1}]`},
		{"sets", `[` + a + `,` + b + `]`, `[{"key":"c"},{"key":"b"},{"key":"b"}]`, `[` + b + `,{"key":"c"}]`},
		{"map", `{"x":` + a + `}`, `{"x":{},"y":{}}`, `{"x":{"serial":1},"y":{}}`},
		{"only", a, `{"key":"?"}`, `{"key":"?","serial":1}`},
		{"single", a, `null`, `null`},
		{"nested", a, `null`, `null`},
		{"nested", `{"serial":1}`, `null`, `{"serial":1}`},
	} {
		with := func(text string) value.Value { return rawOf(t, of, `{"`+test[0]+`":`+text+`}`) }
		wantValue(t, of.fromRaw(of.propose(with(test[1]), with(test[2])), unset).Get(test[0]), test[3])
	}
}

func TestConsistencyChecks(t *testing.T) {
	of := nestings(t)
	for _, test := range []struct{ config, planned, actual, flawAt string }{
		{`{"only":{"key":"a"}}`, `{"only":{"key":"a","serial":"?"}}`, `{"only":{"key":"a","serial":1}}`, ""},
		{`{"only":{"key":"a"}}`, `{"only":{"key":"b"}}`, `{"only":{"key":"b"}}`, "only.key"},
		{`{"only":{}}`, `{"only":{"key":"b"}}`, `{"only":{"key":"b"}}`, "only.key"},
		{`{"lists":[{}]}`, `{}`, `{}`, "lists"},
		{`{"lists":[{}]}`, `{"lists":[{"serial":"?"}]}`, `{"lists":[{"key":"x"}]}`, "lists[0].key"},
		{`{"sets":[{"key":"?"},{"key":"a"}]}`, `{"sets":[{"key":"?"},{"key":"a"}]}`, `{"sets":[{"key":"a"}]}`, ""},
		{`{"sets":[{"key":"a"}]}`, `{"sets":[{"key":"a","serial":"?"}]}`, `{"sets":[{"key":"b"}]}`, "sets"},
		{`{"mixeds":[{"any":["?",1]}]}`, `{"mixeds":[{"any":["?",1]}]}`, `{"mixeds":[{"any":["x",1]}]}`, ""},
	} {
		var found problems
		planned := rawOf(t, of, test.planned)
		found.checkPlanned(of, value.Null(), rawOf(t, of, test.config), planned, nil)
		found.checkApplied(of, planned, rawOf(t, of, test.actual), nil)
		flawAt := ""
		for _, p := range found {
			flawAt += of.corbelPath(p.at).String()
		}
		if flawAt != test.flawAt {
			t.Errorf("%+v: found %v", test, found)
		}
	}
}

func TestRestoreAndReplacePaths(t *testing.T) {
	of := nestings(t)
	prior := rawOf(t, of, `{"only":{"key":"old"},"sets":[{"key":"old"}],"map":{"x":{"key":"old"}}}`)
	desired := rawOf(t, of, `{"only":{"key":"new"},"sets":[{"key":"new"}],"map":{"x":{"key":"new"},"y":{"key":"new"}}}`)
	for _, path := range paths(t, "only.key", "sets[*].key", "map[*].key") {
		desired = of.restore(prior, desired, path)
	}
	wantValue(t, of.fromRaw(desired, unset), `{"group":{},"only":{"key":"old"},"sets":[{"key":"new"}],"map":{"x":{"key":"old"},"y":{"key":"new"}}}`)
	for path, want := range map[string]bool{"only[0].key": false, "set": true, "map.x.key": false, "map.y.key": true, "list[3].key": false} {
		if of.forcesReplacement(prior, desired, paths(t, path)[0]) != want {
			t.Errorf("%s forces a replacement: want %t", path, want)
		}
	}
}

func TestSecretsStayHiddenInSortedSets(t *testing.T) {
	of := nestings(t)
	hidden := value.Map().With("key", value.String("z").Secret())
	inputs := value.Map().With("sets", value.List(hidden, parse(t, `{"key":"a"}`))).With("lists", value.List(hidden))
	outputs := of.fromRaw(rawOf(t, of, `{"sets":[{"key":"z","serial":1},{"key":"a","serial":2}],"lists":[{"key":"z"}]}`), unset)
	const want = `{"group":{},"lists":[{"key":"z"}],"sets":[{"key":"[secret]","serial":2},{"key":"[secret]","serial":1}]}`
	if got := of.markSets(inputs, outputs, false).String(); got != want {
		t.Errorf("got %s", got)
	}
}
