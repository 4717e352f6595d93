package yaml

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/value"
)

const prelude = `
variables:
  version: 1.10
  big: 9007199254740993
  huge: 123456789012345678901234567890
  list: [a, b, c]
  ports: {web: 80, db: 5432}
  mixed: {plain: x, hidden: "${password}", late: "${a.id}"}
  zone: {fn::test:getZone: {name: eu}}
resources:
  a:
    type: test:Box
    properties: {label: first, top_lid: [{hinge_count: 2}], items: [p, q]}
  b: {type: test:Box}
  off: {type: test:Box, when: false}
  many: {type: test:Box, forEach: [y, x], properties: {label: "${each.key}"}}
  other: {type: pulumi:pulumi:StackReference}
outputs:
  out: `

type expressionCase struct {
	source, want string
	preview      string // if it differs
	from         string // the resources that the result depends on
}

func testExpressions(t *testing.T, cases []expressionCase) {
	for _, c := range cases {
		t.Run(c.source, func(t *testing.T) {
			f := fixture{main: prelude + c.source, files: map[string]string{"note.txt": "hi"}}
			out := f.succeed(t).outputs.Get("out")
			expect(t, "value", show(out), c.want)
			expect(t, "dependencies", namesOf(out.Resources()), c.from)
			if f.preview = true; c.preview == "" {
				c.preview = c.want
			}
			out = f.succeed(t).outputs.Get("out")
			expect(t, "previewed value", show(out), c.preview)
			expect(t, "previewed dependencies", namesOf(out.Resources()), c.from)
		})
	}
}

func TestExpressions(t *testing.T) {
	testExpressions(t, []expressionCase{
		{source: `a $$ b $${c} $d`, want: `"a $ b ${c} $d"`},
		{source: `v${version}-${big}`, want: `"v1.10-9007199254740993"`},
		{source: `${huge}`, want: `123456789012345678901234567890`},
		{source: `${["ports"]["web"]}`, want: `80`},
		{source: `${ports.absent}`, want: `null`},
		{source: `${pulumi.stack}/${pulumi.project}/${pulumi.organization}${pulumi.cwd}`, want: `"dev/shop/org/here"`},
		{source: `${shop:password}`, want: `secret("hunter2-canary")`},
		{source: `${a}`, want: `&a`, from: "a"},
		{source: `${a.top_lid[0].hinge_count}`, want: `2`, from: "a"},
		{source: `${b.topLid.colour}`, want: `null`, from: "b"},
		{source: `${a.id}/${b.code}`, want: `secret("a-id/hunter2-canary")`, preview: `secret(?)`, from: "a b"},
		{source: `["${a.id}", 1]`, want: `["a-id",1]`, preview: `[?,1]`, from: "a"},
		{source: `{"${a.label}": 1}`, want: `{first:1}`, from: "a"},
		{source: `{"${a.id}": 1}`, want: `{a-id:1}`, preview: `?`, from: "a"},
		{source: `${off}`, want: `null`},
		{source: `${many}`, want: `{x:&many-x,y:&many-y}`, from: "many-x many-y"},
		{source: `${many["x"].label}`, want: `"x"`, from: "many-x"},
		{source: `${other.outputs["vpc"]}`, want: `"vpc-1"`, from: "other"},
		{source: `{fn::stackReference: [org/net/prod, vpc]}`, want: `"vpc-1"`, from: "org/net/prod"},
		{source: `${zone.zone_id}`, want: `"z-eu"`},
		{source: `{fn::invoke: {function: test:getZone, arguments: {name: "${a.label}"}, return: zone_id}}`, want: `"z-first"`, from: "a"},
		{source: `{fn::join: ["-", [1.10, "${a.id}"]]}`, want: `"1.10-a-id"`, preview: `?`, from: "a"},
		{source: `{fn::split: ["-", "${password}"]}`, want: `secret(["hunter2","canary"])`},
		{source: `{fn::select: [1, ["${a.id}", "${b.id}"]]}`, want: `"b-id"`, preview: `?`, from: "b"},
		{source: `{fn::toJSON: {z: "<&>", a: ["${big}", null]}}`, want: strconv.Quote(`{"a":[9007199254740993,null],"z":"\u003c\u0026\u003e"}`)},
		{source: `{fn::toJSON: ["${password}"]}`, want: `secret("[\"hunter2-canary\"]")`},
		{source: `{fn::fromBase64: {fn::toBase64: héllo}}`, want: `"héllo"`},
		{source: `{fn::unsecret: {fn::secret: x}}`, want: `"x"`},
		{source: `{fn::sha1: abc}`, want: `"a9993e364706816aba3e25717850c26c9cd0d89d"`},
		{source: `[{fn::length: "e\u0301x"}, {fn::length: "${ports}"}, {fn::length: ["${a.id}"]}]`, want: `[2,2,1]`, from: "a"},
		{source: `[{fn::singleOrNone: []}, {fn::singleOrNone: [x]}]`, want: `[null,"x"]`},
		{source: `[{fn::readFile: note.txt}, {fn::filebase64: ./note.txt}]`, want: `["hi","aGk="]`},
		{source: `{fn::filebase64sha256: note.txt}`, want: `"j0NDRmSPa5bfid2pAcUXaxCm2Dlh3TwayItZstwyeqQ="`},
		{source: `[{fn::pulumiResourceName: "${a}"}, {fn::pulumiResourceType: "${a}"}]`, want: `["a","test:index/box:Box"]`, from: "a"},
	})
}

func celSource(text string) string { return "{fn::expr: " + strconv.Quote(text) + "}" }

func TestCEL(t *testing.T) {
	cases := []expressionCase{
		{source: `big + 2`, want: `9007199254740995`},
		{source: `ports.web > 1.5 ? "many" : "few"`, want: `"many"`},
		{source: `a.label.upperAscii()`, want: `"FIRST"`, from: "a"},
		{source: `a.top_lid.hinge_count * 2`, want: `4`, from: "a"},
		{source: `a.code + "!"`, want: `secret("hunter2-canary!")`, preview: `secret(?)`, from: "a"},
		{source: `a.id == "x" ? password : "y"`, want: `"y"`, preview: `secret(?)`, from: "a"},
		{source: `["a-id"] == [a.id]`, want: `true`, preview: `?`, from: "a"},
		{source: `mixed.plain + "!"`, want: `"x!"`},
		{source: `mixed`, want: `{hidden:secret("hunter2-canary"),late:"a-id",plain:"x"}`, preview: `{hidden:secret("hunter2-canary"),late:?,plain:"x"}`, from: "a"},
		{source: `{"k": [a.id, 1], "s": password}`, want: `{k:["a-id",1],s:secret("hunter2-canary")}`, preview: `{k:[?,1],s:secret("hunter2-canary")}`, from: "a"},
		{source: `cel.bind(p, password, [p, p])`, want: `secret(["hunter2-canary","hunter2-canary"])`},
		{source: `many.map(k, many[k].id)`, want: `["many-x-id","many-y-id"]`, preview: `[?,?]`, from: "many-x many-y"},
		{source: `many.transformMap(k, v, v.label + k)`, want: `{x:"xx",y:"yy"}`, from: "many-x many-y"},
		{source: `many.transformList(k, v, v.id == "many-x-id", k)`, want: `["x"]`, preview: `?`, from: "many-x many-y"},
		{source: `list.transformMapEntry(i, v, {v: i})`, want: `{a:0,b:1,c:2}`},
		{source: `{"d": 1, "b": 2, "e": 3, "a": 4, "c": 5}.map(k, k).join("")`, want: `"abcde"`},
		{source: `ports.transformMap(k, v, v).transformList(k, v, k)`, want: `["db","web"]`},
		{source: `(list + ["d"]).filter(a, a != "b").reverse()`, want: `["d","c","a"]`},
		{source: `["b" in list, "web" in ports, size(list), list[1], list.join("+"), list == ["a", "b", "c"]]`, want: `[true,true,3,"b","a+b+c",true]`},
		{source: `[has(a.label), has(b.label), has(ports.web), has(ports.ssh)]`, want: `[true,false,true,false]`, from: "a b"},
		{source: `[list.all(x, x != "b"), list.exists(x, x == "b"), ports.all(k, v, v > 1), list.sortBy(x, x == "c" ? 0 : 1)[0]]`, want: `[false,true,true,"c"]`},
		{source: `off == null ? a : off`, want: `&a`, from: "a"},
		{source: `[math.greatest(1, ports.db), base64.encode(bytes(pulumi.stack)), type(big) == int, lists.range(2), 0.5]`, want: `[5432,"ZGV2",true,[0,1],0.5]`},
		{source: `"%s/%d %s".format([list, ports.web, ports])`, want: `"[a, b, c]/80 {db: 5432, web: 80}"`},
	}
	for i := range cases {
		cases[i].source = celSource(cases[i].source)
	}
	testExpressions(t, cases)
}

func TestBadExpressions(t *testing.T) {
	for source, want := range map[string]string{
		`${lost}`:                           `named "lost"…Did you mean "list"`,
		`${each.key}`:                       `only in a resource that has forEach`,
		`${a.lable}`:                        `test:Box has no output "lable"…Did you mean "label"`,
		`${a.topLid.color}`:                 `no property "color"…"colour"`,
		`${a.label.x}`:                      `cannot read the property "x" of a string`,
		`${list[3]}`:                        `past the end of a list of 3`,
		`${many["z"].id}`:                   `no instance "z"…"x", "y"`,
		`${off.id}`:                         `"off" is off`,
		`${pulumi.stak}`:                    `no property "stak"`,
		`${zone.id}`:                        `no property "id"`,
		`x${list}`:                          `${list} is a list, which cannot be part of a string…fn::toJSON`,
		`x${a.items}`:                       `is a list of strings`,
		`x${ports.absent}`:                  `is null`,
		`x${a}`:                             `is a resource…such as id`,
		`{fn::secret: "hunter2-canary${"}`:  `closing } is missing`,
		`${list[i]}`:                        `needs fn::expr`,
		`{fn::jion: []}`:                    `unknown function fn::jion…fn::join`,
		`{fn::join: [a]}`:                   `list of two`,
		`{fn::join: [a, [b]], x: 1}`:        `must be the only key`,
		`{fn::join: ["", "${a.label}"]}`:    `expected a list of strings, found a string`,
		`{fn::select: [3, "${list}"]}`:      `no item 3`,
		`{fn::select: ["${password}", []]}`: `expected an integer, found a string`,
		`{fn::singleOrNone: "${list}"}`:     `more than one`,
		`{fn::fromBase64: "${password}"}`:   `illegal base64`,
		`{fn::readFile: "${password}"}`:     `cannot read "[secret]"`,
		`{fn::readFile: .}`:                 `not a regular file`,
		`{fn::toJSON: "${a}"}`:              `no JSON form`,
		`{fn::assetArchive: {f: text}}`:     `expected an asset`,
		`{fn::test:getZoen: {}}`:            `unknown function…test:getZone`,
		`{fn::test:getZone: {}}`:            `required property "name"`,
		`{"${list[0]}": 1, a: 2}`:           `two keys`,
		celSource(`1 +`):                    `Syntax error`,
		celSource(`${a.id}`):                `no ${ }`,
		celSource(`a.id.shout()`):           `undeclared reference to 'shout'`,
		celSource(`nothing + 1`):            `named "nothing"`,
		celSource(`true ? 1 : a.lable`):     `no output "lable"`,
		celSource(`off.id`):                 `"off" is off`,
		celSource(`huge + 1`):               `more digits`,
		celSource(`big * big`):              `overflow`,
		celSource(`double(big)`):            `rounded`,
		celSource(`ports[password]`):        `read a secret`,
		celSource(`[many[password]]`):       `read a secret`,
		celSource(`timestamp(password)`):    `read a secret`,
		celSource(`{1: 2}`):                 `must be strings`,
		celSource(`b"x"`):                   `type bytes`,
		celSource(`lists.range(99).map(x, size(lists.range(999999)))`): `cost limit`,
	} {
		t.Run(source, func(t *testing.T) {
			fixture{main: prelude + source}.refuse(t, "Main.yaml:19:…"+want)
		})
	}
}

func TestOriginsNameTheOutput(t *testing.T) {
	m := fixture{main: prelude + `["${a.top_lid.hinge_count}", "${a.id}", "${a.items[1]}", "x${a.id}"]`}.succeed(t)
	for i, want := range []string{"topLid.hingeCount", "id", "items[1]", ""} {
		if got := m.outputs.Get("out").Items()[i].Origins(); !slices.Equal(got, []value.Origin{{Resource: boxURN("a"), Output: want}}) {
			t.Errorf("origins of item %d = %v, want the output %q", i, got, want)
		}
	}
}

func TestAssets(t *testing.T) {
	out := fixture{main: prelude + `{fn::assetArchive: {t: {fn::stringAsset: "${a.code}"}, f: {fn::fileAsset: ./f}, u: {fn::remoteArchive: "file:///a.zip"}}}`}.succeed(t).outputs.Get("out")
	members := out.Blob().Members
	expect(t, "kind", out.Kind(), value.KindArchive)
	expect(t, "secrecy", out.IsSecret(), true)
	expect(t, "members", members.Get("t").Blob().Text+" "+members.Get("f").Blob().Path+" "+members.Get("u").Blob().URI, password+" ./f file:///a.zip")
}

func TestMadeSecretsAreProtected(t *testing.T) {
	m := fixture{
		main:   "config: {pin: {type: string, secret: true}}" + prelude + `[{fn::secret: one}, "x${password}", {fn::toBase64: {fn::secret: two}}, {fn::expr: password.upperAscii()}]`,
		config: map[string]value.Value{"shop:pin": value.String("0042")},
	}.succeed(t)
	for _, want := range []string{"one", "x" + password, "dHdv", strings.ToUpper(password), "0042"} {
		expect(t, "protected "+want, slices.Contains(m.protected, want), true)
	}
}

func TestDoublingIsRefused(t *testing.T) {
	for _, step := range []string{`["${v%[1]d}", "${v%[1]d}"]`, `"${v%[1]d}${v%[1]d}"`, `{fn::expr: v%[1]d + v%[1]d}`, `["${v%d}"]`} {
		main := "variables:\n  v0: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\n"
		levels := 24
		if !strings.Contains(step, "[1]") {
			levels = 210
		}
		for i := range levels {
			main += fmt.Sprintf("  v%d: %s\n", i+1, fmt.Sprintf(step, i))
		}
		fixture{main: main}.refuse(t, "limit")
	}
}

func TestGuessedConfigKeepsItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?[0-9]{0,22}(\.[0-9]{0,3})?(e[0-9])?|[Tt]rue|\[ ?1\.10?\]|\{.?\}`).Draw(t, "text")
		if got := applyShape(guessType(value.String(text)), stringType, nil, nil).Text(); got != text {
			t.Fatalf("%q became %q", text, got)
		}
	})
}
