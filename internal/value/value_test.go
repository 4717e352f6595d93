package value

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/urn"
)

// TestMain fixes the seed, so that every run checks the same cases unless -rapid.seed is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// parse reads JSON in which "?" is unknown and a string that starts with "!" is secret.
func parse(text string) Value {
	v, err := ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v.Transform(func(node Value) Value {
		if hidden, ok := strings.CutPrefix(node.Text(), "!"); ok {
			return String(hidden).Secret()
		} else if node.Text() == "?" {
			return Unknown()
		}
		return node
	})
}

func anyText() *rapid.Generator[string] {
	return rapid.OneOf(
		rapid.SampledFrom([]string{"a", "b", "", SignatureKey, SecretSignature, UnknownText, "\xff", `"\`, "\x00\n"}),
		rapid.String(),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
	)
}

// anyValue generates every kind but unknown.
func anyValue(depth int) *rapid.Generator[Value] {
	return rapid.Custom(func(t *rapid.T) Value {
		var v Value
		switch text := anyText().Draw(t, "text"); rapid.IntRange(-3*min(depth, 1), 5).Draw(t, "kind") {
		case -3:
			v = Archive(Blob{Members: MapOf(map[string]Value{text: Asset(Blob{Path: "p"})})})
		case -2:
			v = List(rapid.SliceOfN(anyValue(depth-1), 0, 3).Draw(t, "items")...)
		case -1:
			v = MapOf(rapid.MapOfN(anyText(), anyValue(depth-1), 0, 3).Draw(t, "fields"))
		case 1:
			v = Bool(rapid.Bool().Draw(t, "truth"))
		case 2:
			v, _ = ParseNumber(anyNumber().Draw(t, "number"))
		case 3:
			v = String(text)
		case 4:
			v = Asset(Blob{Text: text, Hash: "abc"})
		case 5:
			v = Reference(Ref{URN: "urn", ID: String("id" + text).SecretIf(len(text) == 1)})
		}
		return v.SecretIf(rapid.IntRange(0, 4).Draw(t, "secrecy") == 4)
	})
}

func TestMapsAreSortedAndImmutable(t *testing.T) {
	m := Map(Field{"b", Int(1)}, Field{"a", Int(2)}, Field{"b", Int(3)})
	edited := m.With("a", Null()).With("c", Int(4)).Without("b").Without("absent")
	if m.String() != `{"a":2,"b":3}` || edited.String() != `{"a":null,"c":4}` {
		t.Errorf("got %v and %v", m, edited)
	}
}

func TestEquality(t *testing.T) {
	for _, c := range []struct {
		a, b             Value
		equal, identical bool
	}{
		{parse(`1.0`), parse(`1`), true, true},
		{parse(`"1"`), parse(`1`), false, false},
		{parse(`{"a": null}`), parse(`{}`), false, false},
		{parse(`[]`), parse(`{}`), false, false},
		{parse(`["!a"]`), parse(`["a"]`), true, false},
		{Int(1).From(Origin{Resource: "r"}), Int(1), true, true},
		{Asset(Blob{Hash: "h", Path: "p"}), Asset(Blob{Hash: "h", Text: "t"}), true, false},
		{Asset(Blob{Hash: "h", Path: "p"}), Asset(Blob{Hash: "i", Path: "p"}), false, false},
		{Asset(Blob{Hash: "h"}), Archive(Blob{Hash: "h"}), false, false},
	} {
		if c.a.Equal(c.b) != c.equal || c.a.Identical(c.b) != c.identical {
			t.Errorf("%v and %v: equal %v, identical %v", c.a, c.b, c.a.Equal(c.b), c.a.Identical(c.b))
		}
	}
}

func TestMarksStayWhereTheyArePut(t *testing.T) {
	v := List(String("x").Secret().From(Origin{"b", "out"}, Origin{"b", "out"}), Reference(Ref{URN: "a"}))
	if v.IsSecret() || !v.ContainsSecret() || v.Origins() != nil || len(v.Items()[0].Origins()) != 1 {
		t.Errorf("marks moved in %v", v)
	}
	if got := v.Resources(); !slices.Equal(got, []urn.URN{"a", "b"}) {
		t.Errorf("resources %v", got)
	}
	if made := Int(1).MadeFrom(v); !made.IsSecret() || !slices.Equal(made.Origins(), []Origin{{"a", ""}, {"b", ""}}) {
		t.Errorf("made %v from %v", made, made.Origins())
	}
	if like := Int(1).MarkedLike(v); like.IsSecret() || like.Origins() != nil {
		t.Error("MarkedLike took marks from inside")
	}
	if bare := v.WithoutOrigins(); bare.Items()[0].Origins() != nil || !bare.Identical(v) {
		t.Errorf("without origins: %v", bare)
	}
}

func TestRevealedChangesOnlyMarks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyValue(3).Draw(t, "v")
		secret := v.ContainsSecret()
		if revealed := v.Revealed(); revealed.ContainsSecret() || !revealed.Equal(v) || revealed.Identical(v) == secret || v.ContainsSecret() != secret {
			t.Fatalf("revealed %v", revealed)
		}
	})
}

func TestFormattingHidesSecrets(t *testing.T) {
	canary := String("canary").Secret()
	for _, v := range []Value{
		canary, List(canary), Map(Field{"canary", Int(1)}).Secret(), Reference(Ref{ID: canary}),
		Archive(Blob{Members: Map(Field{"f", Asset(Blob{Text: "canary"}).Secret()})}),
	} {
		if text := fmt.Sprintf("%v %+v %q", v, v, v); strings.Contains(text, "canary") || !strings.Contains(text, SecretText) {
			t.Errorf("got %s", text)
		}
	}
}

func TestParseJSONRefusesBadText(t *testing.T) {
	for _, text := range []string{``, `{`, `1 2`, `[1e99999]`, strings.Repeat("[", 20000)} {
		if v, err := ParseJSON([]byte(text)); err == nil {
			t.Errorf("%.20s gave %v", text, v)
		}
	}
}
