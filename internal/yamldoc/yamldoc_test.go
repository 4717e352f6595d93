package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/value"
)

func parse(t *testing.T, text string) *Node {
	t.Helper()
	node, problems := Parse("f", []byte(text))
	if len(problems) > 0 {
		t.Fatalf("%q: %v", text, problems)
	}
	return node
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    `null`,
		"# only a comment":                    `null`,
		"[~, null, True, FALSE, 'true']":      `[null,null,true,false,"true"]`,
		"[yes, no, on, 1_000, 0123, 00.5]":    `["yes","no","on","1_000","0123","00.5"]`,
		"[2024-01-02, 1:20, 0b1, 1e, ., 0x]":  `["2024-01-02","1:20","0b1","1e",".","0x"]`,
		"[0x1F, -0o17, +1, .5, 1., 2.5e7, 0]": `[31,-15,1,0.5,1,25000000,0]`,
		"- 123456789012345678901234567890.1":  `[123456789012345678901234567890.1]`,
		"- 0xFFFFFFFFFFFFFFFFFF":              `[4722366482869645213695]`,
		"[!!str 1.10, !!int '7', !!map {}]":   `["1.10",7,{}]`,
		"{1.10: a, true: b, '<<': c}":         `{"1.10":"a","<<":"c","true":"b"}`,
		"%YAML 1.2\n---\na: 1\n---\n":         `{"a":1}`,
		"a: &x [1]\nb: *x":                    `{"a":[1],"b":[1]}`,
		"- &a {p: 1, q: 1}\n- &b {q: 2, r: 2}\n- {p: 3, <<: [*b, *a]}": `[{"p":1,"q":1},{"q":2,"r":2},{"p":3,"q":2,"r":2}]`,
		"{\n\t\"a\"\n\t:\t\"\\ud83d\\ude00\\/\",\n\t\"<<\": 1E2\n}":    `{"<<":100,"a":"😀/"}`,
	} {
		if got := parse(t, text).Value().String(); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestPositionsOrderAndText(t *testing.T) {
	for _, text := range []string{"z: 1\né:     [a,   1.10]", "{\"z\": 1,\n\"é\":   [\"a\", 1.10]}"} {
		root := parse(t, text)
		second, number := root.Fields[1], root.Get("é").Items[1]
		if second.Key != "é" || second.KeyPos.String() != "f:2:1" || number.Pos.String() != "f:2:14" || number.Text != "1.10" {
			t.Errorf("%q gives %+v and %+v", text, second, number)
		}
		if !root.Get("missing").Get("deeper").Value().IsNull() {
			t.Error("a missing key is not null")
		}
	}
}

func TestProblems(t *testing.T) {
	const head = "name: a\nresources:\n  one:\n    type: t\n"
	laughs := "a0: &a0 [lol]\n"
	for i := range 70 {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	nest := func(depth int, inside string) string {
		return strings.Repeat("[", depth) + inside + strings.Repeat("]", depth)
	}
	for _, test := range []struct {
		text, want string
		tree       bool
	}{
		{"a: 1\nb: 2\na: 3", `f:3:1: duplicate key "a", first defined at f:1:1`, true},
		{`{"a": 1, "a": 2}`, `f:1:10: duplicate key "a", first defined at f:1:2`, true},
		{"<<: {}\n<<: {}", `f:2:1: duplicate key "<<"`, true},
		{"<<: [1]", "f:1:1: the merge key", true},
		{"a: -.inf", "f:1:4: infinity and NaN", true},
		{"a: 1e99999", "f:1:4: a number may have at most", true},
		{"a: !Ref b", `f:1:4: the tag "!Ref"`, true},
		{"a: !!set {b}", `f:1:4: the tag "!!set"`, true},
		{"a: !!int b", "f:1:4: the value is tagged", true},
		{"a: {{ b }}", "f:1:5: a key must be text", true},
		{"a: 1\n---\nb: 2", "f:2: a second YAML document", true},
		{"a:\n\u00a0\u00a0b: 1", "is indented with a no-break", true},
		{"a:\u00a01\nb: 2", "no-break space nearby", false},
		{"a: b: c\n", "f:1: invalid YAML", false},
		{head + "   name: b\n\n# comment\nc: 1\n", "f:5: invalid YAML", false},
		{head + "    - item\n  two: 1\n", "f:5: invalid YAML", false},
		{head + "\tname: b\nc: 1\n", "f:5: invalid YAML", false},
		{head + "    name\n    c: 1\nd: 2\n", "f:5: invalid YAML", false},
		{head + "    name: \"open\n    c: 1\nd: 2\n", "f:5: invalid YAML", false},
		{head + "    name: [1, 2\n    c: 1\nd: 2\n", "f:5: invalid YAML", false},
		{head + "    name: *nowhere\n\n    c: 1\n", "f:5: invalid YAML: unknown anchor", false},
		{head + "    name: a\x01\n    c: 1\n", "f:5: invalid YAML: control", false},
		{head + "    name: caf\xe9\n", "f: line 5 is not valid UTF-8", false},
		{"\xff\xfea\x00\x00\xd8", "f: the text is neither", false},
		{"{\n\"a\": 1\n\"b\": 2}", "f:3:1: invalid JSON", false},
		{"a: &a [*a]", "f:1:8: the alias *a lies inside", false},
		{laughs, "aliases expand to more than the limit", false},
		{"- &a " + strings.Repeat("x", 1<<20) + strings.Repeat("\n- *a", 257), "256 MiB of text", false},
		{nest(MaxDepth+1, ""), "nested deeper", false},
		{nest(50_000, "a"), "nested deeper", false},
		{"- &a " + nest(150, "") + "\n- " + nest(150, "*a"), "nested deeper", false},
	} {
		node, problems := Parse("f", []byte(test.text))
		if len(problems) != 1 || !strings.Contains(problems.Error(), test.want) || (node != nil) != test.tree {
			t.Errorf("%.80q: tree %t and %q, want %q", test.text, node != nil, problems.Error(), test.want)
		}
	}
	parse(t, nest(MaxDepth, "a"))
	if _, problems := Parse("f.json", []byte("{a: 1}")); problems.Err() == nil {
		t.Error("a .json file may hold YAML")
	}
}

func TestEncodingsGiveTheSameTree(t *testing.T) {
	const text = "# é\nliteral: |\n  one 😀\n\n  two\nfolded: >\n  a\n  b\nlast: 1\n"
	want := parse(t, text)
	for _, to := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			encoded, _ := to.NewEncoder().String(strings.ReplaceAll(text, "\n", ending))
			if got := parse(t, encoded); !reflect.DeepEqual(got, want) {
				t.Errorf("%v with %q gives %v", to, ending, got.Value())
			}
		}
	}
}

func TestReadRefusesLargeAndMissingFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if _, problems := Read(path, "f"); !strings.HasPrefix(problems.Error(), "f: cannot read") {
		t.Error(problems)
	}
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, problems := Read(path, "f"); !strings.Contains(problems.Error(), "limit of 256 MiB") {
		t.Error(problems)
	}
}

func anyJSON(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny()}
	if depth > 0 {
		inner := anyJSON(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data, _ := json.MarshalIndent(anyJSON(3).Draw(t, "value"), "", "\t")
		want, err := value.ParseJSON(data)
		node, problems := Parse("f.json", data)
		if err != nil || len(problems) > 0 || !node.Value().Identical(want) {
			t.Fatalf("%s gives %v, %v, %v", data, node.Value(), problems, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("a: &a {b: [1, 0x2]}\nc: {<<: *a}\nd: |\n  e\n")
	f.Add(`{"a": ["\u00e9", 1.5e3, null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if node, problems := Parse("f", []byte(text)); node == nil && problems.Err() == nil {
			t.Fatal("neither a tree nor an error")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, count := range []int{1000, 100_000} {
		var text bytes.Buffer
		for i := range count {
			fmt.Fprintf(&text, "r%d:\n  type: random:RandomPet\n  properties: {length: 2, prefix: p}\n", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				if _, problems := Parse("f", text.Bytes()); len(problems) > 0 {
					b.Fatal(problems)
				}
			}
		})
	}
}
