package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// parse reads JSON in which "?" is unknown and {"!": X} is the secret X.
func parse(t testing.TB, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.Transform(func(node value.Value) value.Value {
		if inner, ok := node.Lookup("!"); ok {
			return inner.Secret()
		}
		if node.Text() == "?" {
			return value.Unknown()
		}
		return node
	})
}

var testShape = &schema.Type{Kind: schema.Object, Properties: []*schema.Property{
	{Name: "set", Type: &schema.Type{Kind: schema.Set}},
	{Name: "sets", Type: &schema.Type{Kind: schema.Set, Elem: &schema.Type{Kind: schema.Set}}},
	{Name: "list", Type: &schema.Type{Kind: schema.List}},
	{Name: "tags", Type: &schema.Type{Kind: schema.Map}},
}}

func leaves(c *Change) (lines []string) {
	for _, part := range c.Changes {
		for _, line := range leaves(part) {
			if part.Label.Key != "" {
				line += fmt.Sprintf(" @%s=%s", part.Label.Key, part.Label.Value)
			}
			lines = append(lines, line)
		}
	}
	switch {
	case c.Op == Add:
		return []string{fmt.Sprintf("+%s %s", c.Path, c.After)}
	case c.Op == Remove:
		return []string{fmt.Sprintf("-%s %s", c.Path, c.Before)}
	case c.Op == Update:
		return []string{strings.ReplaceAll(fmt.Sprintf("~%s %s %s", c.Path, c.Before, c.After), value.UnknownText, "?")}
	case c.Op == EditJSON && lines == nil:
		return []string{"respelled " + c.Path.String()}
	case c.Op == Reorder:
		return append([]string{"reordered " + c.Path.String()}, lines...)
	case c.Op == EditText:
		return []string{fmt.Sprintf("text %s %v", c.Path, c.Lines)}
	}
	return lines
}

func TestCompute(t *testing.T) {
	const grants = `{"set": [{"path": "/a", "read": true, "write": true}, {"path": "/b", "read": true, "write": false},
		{"path": "/c", "read": true, "write": true}]}`
	tests := []struct{ name, before, after, want string }{
		{"set reordered, with bookkeeping", grants, `{"__meta": "x", "set": [{"path": "/c", "read": true, "write": true, "__defaults": []},
			{"path": "/b", "read": true, "write": false, "__defaults": ["write"]}, {"path": "/a", "read": true, "write": true}]}`, ``},
		{"set element edited", grants, `{"set": [{"path": "/c", "read": true, "write": false}, {"path": "/b", "read": true, "write": false},
			{"path": "/a", "read": true, "write": true}]}`, `~set[0].write true false @path="/c"`},
		{"edit follows the name, not the flags", grants, `{"set": [{"path": "/a", "read": true, "write": false},
			{"path": "/c", "read": true, "write": true}]}`, `~set[0].write true false @path="/a"; -set[1] {"path":"/b","read":true,"write":false}`},
		{"set element added", `{"set": [1, 2]}`, `{"set": [2, 3, 1]}`, `+set[1] 3`},
		{"unrelated elements", `{"set": [{"a": 1, "b": 1}]}`, `{"set": [{"a": 2, "b": 2}]}`, `-set[0] {"a":1,"b":1}; +set[0] {"a":2,"b":2}`},
		{"element with one field", `{"set": [{"a": {"b": 1, "c": 1}}]}`, `{"set": [{"a": {"b": 1, "c": 2}}]}`, `~set[0].a.c 1 2`},
		{"nested sets", `{"sets": [[1, 2], [3, 4]]}`, `{"sets": [[4, 3], [2, 1]]}`, ``},
		{"list insertion", `{"l": [1, 2, 3]}`, `{"l": [0, 1, 2, 3]}`, `+l[0] 0`},
		{"list move", `{"list": [1, 2, 3]}`, `{"list": [2, 3, 1]}`, `-list[0] 1; +list[2] 1`},
		{"move with no schema", `{"l": [1, 2, 3]}`, `{"l": [2, 3, 1]}`, `reordered l`},
		{"move and removal", `{"l": [1, 2, 3]}`, `{"l": [3, 1]}`, `reordered l; -l[1] 2`},
		{"a removed twin is no move", `{"l": [1, 2, 1]}`, `{"l": [2, 1]}`, `-l[0] 1`},
		{"an edited element moves", `{"l": [{"n": "a", "v": 1}, 5, 6]}`, `{"l": [5, 6, {"n": "a", "v": 2}]}`, `reordered l; ~l[2].v 1 2 @n="a"`},
		{"nested underscores", `{"__provider": 1, "m": {"__typename": 1}}`, `{"__provider": 2, "m": {"__typename": 2}}`, `~m.__typename 1 2`},
		{"list element", `{"l": [1, 2, 3]}`, `{"l": [1, 5, 3]}`, `~l[1] 2 5`},
		{"insertion beside an edit", `{"l": [{"n": "a", "v": 1}]}`, `{"l": [{"n": "z", "v": 9}, {"n": "a", "v": 2}]}`, `+l[0] {"n":"z","v":9}; ~l[1].v 1 2`},
		{"null is absent", `{"a": null, "m": {"b": null}}`, `{"m": {}, "c": null}`, ``},
		{"from nothing", `null`, `{"m": {"a": 1, "b": null, "__defaults": []}}`, `+m {"a":1}`},
		{"the user's own underscores", `{"tags": {}}`, `{"tags": {"__mine": 1, "__defaults": []}}`, `+tags.__mine 1`},
		{"kinds differ", `{"a": 1}`, `{"a": "1"}`, `~a 1 "1"`},
		{"unknown", `{"a": 1, "b": "?"}`, `{"a": "?", "b": "?"}`, `~a 1 "?"; ~b "?" "?"`},
		{"JSON", `{"p": "{\"a\": [1], \"__b\": null}"}`, `{"p": "{\"a\":[1,2]}"}`, `-p.__b null; +p.a[1] 2`},
		{"JSON respelled", `{"p": "{\"a\": 1}"}`, `{"p": "{\"a\":1}"}`, `respelled p`},
		{"text", `{"t": "a\nb"}`, `{"t": "a\nc"}`, `text t [{0 a} {2 b} {1 c}]`},
		{"secrecy alone", `{"a": "x", "m": {"!": {"k": 1}}}`, `{"a": {"!": "x"}, "m": {"k": 1}}`, ``},
		{"one side secret", `{"a": "x\ny", "b": {"!": 1}}`, `{"a": {"!": "x\nz"}, "b": 2}`, `~a "[secret]" "[secret]"; ~b "[secret]" "[secret]"`},
		{"secret container", `{"m": {"k": 1}}`, `{"m": {"!": {"k": 1, "l": 2}}}`, `~m "[secret]" "[secret]"`},
		{"secret null", `{"a": {"!": null}}`, `{"a": "x"}`, `+a "[secret]"`},
		{"moved secret", `{"list": [{"!": 7}, 1, 2]}`, `{"list": [1, 2, 7]}`, `-list[0] "[secret]"; +list[2] "[secret]"`},
		{"secret moved to another key", `{"a": {"!": "x"}}`, `{"b": ["x"]}`, `-a "[secret]"; +b ["[secret]"]`},
		{"secret in a moved element", `{"list": [{"p": {"!": 7}}, 1, 2]}`, `{"list": [1, 2, {"p": 7}]}`, `-list[0] {"p":"[secret]"}; +list[2] {"p":"[secret]"}`},
		{"no secret label", `{"set": [{"n": "x", "v": 1}]}`, `{"set": [{"n": {"!": "x"}, "v": 2}]}`, `~set[0].v 1 2`},
		{"a secret flag hides no other", `{"a": {"!": true}}`, `{"a": {"!": true}, "b": true}`, `+b true`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			c := Compute(parse(t, test.before), parse(t, test.after), testShape)
			if got := strings.Join(leaves(c), "; "); got != test.want || (c.Op == Same) != (got == "") {
				t.Errorf("got  %s (op %d)\nwant %s", got, c.Op, test.want)
			}
		})
	}
}

func TestAssetsCompareByHash(t *testing.T) {
	asset := func(path, hash string) value.Value { return value.Asset(value.Blob{Path: path, Hash: hash}) }
	if Compute(asset("a", "1"), asset("b", "1"), nil).Op != Same || Compute(asset("a", "1"), asset("a", "2"), nil).Op != Update {
		t.Error("an asset's content, not its path, should decide")
	}
}

func TestYAML(t *testing.T) {
	const base = "#cloud-config\nspec:\n  replicas: 2\n  debug: no\n  ports: [80]\n"
	edited := strings.Replace(base, "2", "3", 1)
	for name, test := range map[string]struct{ before, after, want string }{ // no want means a line diff
		"nested":              {base, edited, `~spec.replicas 2 3`},
		"flat":                {"a: 1.10\nb: x\n", "a: 1.1\nb: x\n", `~a "1.10" 1.1`},
		"list":                {"- a\n- b\n", "- a\n- c\n- b\n", `+[1] "c"`},
		"several documents":   {"a: 1\n---\nb: 1\n", "a: 1\n---\nb: 2\n", `~[1].b 1 2`},
		"only a comment":      {base, base + "# note\n", ""},
		"also a comment":      {base, strings.TrimPrefix(edited, "#cloud-config\n"), ""},
		"only the layout":     {base, strings.Replace(base, "[80]", "\n    - 80", 1), ""},
		"also quotes":         {base, strings.Replace(edited, "no", `"no"`, 1), ""},
		"prose":               {"Note: read this first\nWarning: it is hot\n", "Note: read this first\nWarning: it is cold\n", ""},
		"bullets":             {"- buy some milk\n- call Ann\n", "- buy some milk\n- call Bob\n", ""},
		"commands":            {"echo a: 1\necho b: 2\n", "echo a: 1\necho b: 3\n", ""},
		"script":              {"#!/bin/sh\na: 1\nb: 2\n", "#!/bin/sh\na: 1\nb: 3\n", ""},
		"one side is broken":  {base, base + "]", ""},
		"tags":                {"a: !Ref x\nb: 1\n", "a: !Sub x\nb: 2\n", ""},
		"anchors":             {"a: &x [1]\nb: *x\n", "a: &x [2]\nb: *x\n", ""},
		"a key that is twice": {"a: 1\na: 2\n", "a: 3\na: 4\n", ""},
	} {
		c := Compute(value.String(test.before), value.String(test.after), nil)
		if got := strings.Join(leaves(c), "; "); (test.want == "" && c.Op != EditText) || (test.want != "" && (c.Op != EditYAML || got != test.want)) {
			t.Errorf("%s: got %s (op %d), want %q", name, got, c.Op, test.want)
		}
	}
}

// No field tells these elements apart, and a plan has made two of their fields unknown.
func TestComputedFieldsDoNotUnpairElements(t *testing.T) {
	var was, now []value.Value
	for i := range 400 {
		element := parse(t, fmt.Sprintf(`{"port": %d, "zone": %d, "id": "i%d", "arn": "a%d"}`, i%20, i/20, i, i))
		was, now = append(was, element), append(now, element.With("id", value.Unknown()).With("arn", value.Unknown()))
	}
	slices.Reverse(now)
	for _, part := range Compute(value.List(was...), value.List(now...), uniform(schema.Set)).Changes {
		if part.Op != EditMap || len(part.Changes) != 2 {
			t.Fatalf("got %v", leaves(part))
		}
	}
}

// rules makes a list of n objects, and a reversed one in which one in every so many is edited.
func rules(n, every int) (before, after value.Value) {
	was, now := make([]value.Value, n), make([]value.Value, n)
	for i := range n {
		was[i] = value.MapOf(map[string]value.Value{
			"name": value.String(fmt.Sprint("rule-", i)), "port": value.Int(int64(i % 50)), "open": value.Bool(true),
		})
		now[i] = was[i].With("open", value.Bool(i%every != 0))
	}
	slices.Reverse(now)
	return value.List(was...), value.List(now...)
}

func TestLargeCollections(t *testing.T) {
	before, after := rules(10_000, 10)
	inOrder := slices.Clone(after.Items())
	slices.Reverse(inOrder)
	for kind, after := range map[schema.Kind]value.Value{schema.Set: after, schema.List: value.List(inOrder...)} {
		got := leaves(Compute(before, after, &schema.Type{Kind: kind}))
		if len(got) != 1000 || slices.ContainsFunc(got, func(l string) bool { return !strings.Contains(l, ".open true false") }) {
			t.Errorf("%s: got %d changes, want the 1000 edited fields", kind, len(got))
		}
	}
}

// BenchmarkSet reports how many times longer 10,000 elements take than 1,000. It must stay under 15.
func BenchmarkSet(b *testing.B) {
	for name, every := range map[string]int{"few edits": 1000, "all edited": 1} {
		b.Run(name, func(b *testing.B) {
			smallBefore, smallAfter := rules(1000, every)
			largeBefore, largeAfter := rules(10_000, every)
			shape := &schema.Type{Kind: schema.Set}
			var small, large time.Duration
			for b.Loop() { // in turn, so that a busy machine slows both alike
				start := time.Now()
				for range 10 {
					Compute(smallBefore, smallAfter, shape)
				}
				small += time.Since(start) / 10
				start = time.Now()
				Compute(largeBefore, largeAfter, shape)
				large += time.Since(start)
			}
			b.ReportMetric(small.Seconds()*1000/float64(b.N), "ms/1,000")
			b.ReportMetric(large.Seconds()*1000/float64(b.N), "ms/10,000")
			b.ReportMetric(float64(large)/float64(small), "ratio")
		})
	}
}
