package value

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func mustPath(text string) Path {
	path, err := ParsePath(text)
	if err != nil {
		panic(err)
	}
	return path
}

func TestParsePath(t *testing.T) {
	for text, want := range map[string]string{
		`a.b[0]`: `a.b[0]`, `["a"]["b.c"]`: `a["b.c"]`, `a.*.b`: `a[*].b`, `*`: `[*]`, `a["*"]`: `a[*]`, `["q\"]"]`: `["q\"]"]`,
		``: ``, `.a`: ``, `a.`: ``, `a..b`: ``, `a[`: ``, `a[-1]`: ``, `a[b]`: ``, `a["b`: ``, `a[0]b`: ``,
	} {
		if got, err := ParsePath(text); got.String() != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestPathsRoundTrip(t *testing.T) {
	key := rapid.OneOf(anyText(), rapid.StringMatching(`[a.\[\]"\\ *0]{0,5}`)).Filter(func(key string) bool { return key != "*" })
	step := rapid.OneOf(
		rapid.Map(key, func(key string) Step { return Step{Key: key} }),
		rapid.Map(rapid.IntMin(0), func(i int) Step { return Step{Kind: StepIndex, Index: i} }),
		rapid.Just(Step{Kind: StepWildcard}),
	)
	rapid.Check(t, func(t *rapid.T) {
		path := Path(rapid.SliceOfN(step, 0, 5).Draw(t, "path"))
		text, _ := path.MarshalText()
		var got Path
		if err := got.UnmarshalText(text); err != nil || !slices.Equal(got, path) {
			t.Fatalf("%s became %v, %v", text, got, err)
		}
	})
}

func TestCovers(t *testing.T) {
	for other, want := range map[string]bool{"a[0].b": true, "a.k.b.c": true, "a[0]": false, "a[0].c": false} {
		if mustPath("a[*].b").Covers(mustPath(other)) != want {
			t.Errorf("%s: want %v", other, want)
		}
	}
}

func TestAtCarriesMarksDown(t *testing.T) {
	v := parse(`{"a": [{"b.c": 1}], "later": "?"}`).Secret().From(Origin{"r", "out"})
	got, found := v.At(mustPath(`a[0]["b.c"]`))
	if !found || !got.Identical(Int(1).Secret()) || !slices.Equal(got.Origins(), []Origin{{"r", `out.a[0]["b.c"]`}}) {
		t.Errorf("got %v from %v", got, got.Origins())
	}
	if got, found := v.At(mustPath("later.x[3]")); !found || !got.IsUnknown() || !got.IsSecret() {
		t.Errorf("inside an unknown: %v", got)
	}
	if _, found := v.At(mustPath("a[1]")); found {
		t.Error("found an element past the end")
	}
}

func TestRestore(t *testing.T) {
	const routes = `{"routes": [{"weight": 10}, {"weight": 20}]}`
	for name, c := range map[string]struct{ prior, desired, path, want string }{
		"a growing list":   {routes, `{"routes": [{"weight": 50}, {"weight": 60}, {"weight": 70}]}`, "routes[*].weight", `{"routes": [{"weight": 10}, {"weight": 20}, {"weight": 70}]}`},
		"a shrinking list": {routes, `{"routes": [{"weight": 50}]}`, "routes[*].weight", `{"routes": [{"weight": 10}]}`},
		"a dropped list":   {routes, `{}`, "routes[*].weight", `{}`},
		"past the end":     {routes, `{"routes": []}`, "routes[1]", `{"routes": []}`},
		"a changed key":    {`{"a": 1, "b": 1}`, `{"a": 2, "b": 2}`, "a", `{"a": 1, "b": 2}`},
		"an added key":     {`{}`, `{"a": {"b": 1}}`, "a.b", `{}`},
		"a dropped map":    {`{"a": {"b": 1, "c": 2}}`, `{}`, "a.b", `{"a": {"b": 1}}`},
		"every key":        {`{"a": 1, "b": 1}`, `{"b": 2, "c": 2}`, "*", `{"a": 1, "b": 1}`},
		"another shape":    {`{"a": {"b": 1}}`, `{"a": "text"}`, "a.b", `{"a": "text"}`},
		"an unknown leaf":  {`{"a": "!old"}`, `{"a": "?"}`, "a", `{"a": "!old"}`},
		"an unknown above": {`{"a": {"b": 1}}`, `{"a": "?"}`, "a.b", `{"a": "?"}`},
	} {
		if got := Restore(parse(c.prior), parse(c.desired), mustPath(c.path)); !got.Identical(parse(c.want)) {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := Restore(parse(`{"a": "x"}`).Secret(), parse(`{"a": "y"}`), KeyPath("a")); !got.Identical(parse(`{"a": "!x"}`)) {
		t.Errorf("a value taken out of a secret: %v", got)
	}
}

// smallValue has so few keys that two of them, and a path, often meet.
func smallValue(depth int) *rapid.Generator[Value] {
	leaf := rapid.SampledFrom([]Value{Int(1), Int(2), Null()})
	if depth == 0 {
		return leaf
	}
	inner := smallValue(depth - 1)
	return rapid.OneOf(
		rapid.Map(rapid.MapOfN(rapid.SampledFrom([]string{"a", "b"}), inner, 0, 2), MapOf),
		rapid.Map(rapid.SliceOfN(inner, 0, 3), func(items []Value) Value { return List(items...) }),
		leaf,
	)
}

func TestRestoreProperties(t *testing.T) {
	steps := rapid.SliceOfN(rapid.SampledFrom(mustPath("a.b[0][1][*]")), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		prior, desired, path := smallValue(3).Draw(t, "prior"), smallValue(3).Draw(t, "desired"), Path(steps.Draw(t, "path"))
		if got := Restore(prior, prior, path); !got.Equal(prior) {
			t.Fatalf("with no change, got %v", got)
		}
		once := Restore(prior, desired, path)
		if twice := Restore(prior, once, path); !twice.Equal(once) {
			t.Fatalf("got %v, then %v", once, twice)
		}
		if len(once.Items()) != len(desired.Items()) {
			t.Fatalf("the length changed: %v", once)
		}
	})
}

func TestChangedAt(t *testing.T) {
	prior, desired := parse(`{"a": [1, 2], "b": "x", "c": {"d": 1}}`), parse(`{"a": [1, 3, 4], "b": "!x", "c": "?"}`)
	for pattern, want := range map[string]string{"a[*]": "[a[1] a[2]]", "b": "[]", "c.d": "[c]", "*": "[a c]", "absent.x": "[]"} {
		if got := fmt.Sprint(ChangedAt(prior, desired, mustPath(pattern))); got != want {
			t.Errorf("%s: got %s", pattern, got)
		}
	}
}
