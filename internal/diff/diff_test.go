package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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
		{"list move", `{"l": [1, 2, 3]}`, `{"l": [2, 3, 1]}`, `-l[0] 1; +l[2] 1`},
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
		{"moved secret", `{"l": [{"!": 7}, 1, 2]}`, `{"l": [1, 2, 7]}`, `-l[0] "[secret]"; +l[2] "[secret]"`},
		{"secret moved to another key", `{"a": {"!": "x"}}`, `{"b": ["x"]}`, `-a "[secret]"; +b ["[secret]"]`},
		{"secret in a moved element", `{"l": [{"p": {"!": 7}}, 1, 2]}`, `{"l": [1, 2, {"p": 7}]}`, `-l[0] {"p":"[secret]"}; +l[2] {"p":"[secret]"}`},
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

// rules makes a list of n objects, and a reversed one in which every tenth is edited.
func rules(n int) (before, after value.Value) {
	was, now := make([]value.Value, n), make([]value.Value, n)
	for i := range n {
		was[i] = value.MapOf(map[string]value.Value{
			"name": value.String(fmt.Sprint("rule-", i)), "port": value.Int(int64(i % 50)), "open": value.Bool(true),
		})
		now[i] = was[i].With("open", value.Bool(i%10 != 0))
	}
	slices.Reverse(now)
	return value.List(was...), value.List(now...)
}

func TestLargeCollections(t *testing.T) {
	before, after := rules(10_000)
	inOrder := slices.Clone(after.Items())
	slices.Reverse(inOrder)
	for kind, after := range map[schema.Kind]value.Value{schema.Set: after, schema.List: value.List(inOrder...)} {
		got := leaves(Compute(before, after, &schema.Type{Kind: kind}))
		if len(got) != 1000 || slices.ContainsFunc(got, func(l string) bool { return !strings.Contains(l, ".open true false") }) {
			t.Errorf("%s: got %d changes, want the 1000 edited fields", kind, len(got))
		}
	}
}

func BenchmarkCompute(b *testing.B) {
	for _, kind := range []schema.Kind{schema.Set, schema.List} {
		for _, n := range []int{1000, 10_000} {
			before, after := rules(n)
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				for b.Loop() {
					Compute(before, after, &schema.Type{Kind: kind})
				}
			})
		}
	}
}
