package diff

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// TestMain fixes the seed; -rapid.seed=0 asks for a random one.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "1000") != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// uniform is the shape in which every list, at any depth, is of one kind.
func uniform(kind schema.Kind) *schema.Type {
	shape := &schema.Type{Kind: kind}
	shape.Elem = shape
	return shape
}

// drawValue draws from few leaves, so that two values have much in common.
func drawValue(t *rapid.T, depth int) value.Value {
	parts := func() (items []value.Value) {
		for range rapid.IntRange(0, 5).Draw(t, "size") {
			items = append(items, drawValue(t, depth-1))
		}
		return items
	}
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth > 0 && kind == 0:
		return value.List(parts()...)
	case depth > 0 && kind == 1:
		var fields []value.Field
		for i, part := range parts() {
			fields = append(fields, value.Field{Key: "abcde"[i : i+1], Value: part})
		}
		return value.Map(fields...)
	}
	return rapid.SampledFrom([]value.Value{
		value.Int(1), value.Int(2), value.Bool(true), value.String("x"), value.String("a\nb\nc"), value.String("b\nc\nd\n"),
		value.String(`{"a":[1,2],"b":null}`), value.String(`{"a":[2]}`), value.String(`[3]`),
		value.String(yamlOf(value.List(value.Int(1), value.Int(2)))), value.String(yamlOf(value.List(value.Int(3), value.Int(2), value.Int(1)))), value.String(strings.Repeat("é w ", 40)), value.String(strings.Repeat("é v w ", 30)),
	}).Draw(t, "leaf")
}

// yamlOf writes a list of numbers.
func yamlOf(list value.Value) (text string) {
	for _, item := range list.Items() {
		text += "- " + item.Text() + "\n"
	}
	return text
}

func mutate(t *rapid.T, v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		switch choice := rapid.IntRange(0, 7).Draw(t, "edit"); {
		case choice == 7:
			return drawValue(t, 1)
		case choice == 6 && node.Kind() == value.KindMap:
			return node.Without("b").With("z", drawValue(t, 1))
		case choice >= 5 && node.Kind() == value.KindList:
			at := rapid.IntRange(0, node.Len()).Draw(t, "at")
			return value.List(slices.Insert(slices.Clone(node.Items()), at, drawValue(t, 1))...)
		case choice == 4 && node.Kind() == value.KindList:
			return value.List(rapid.Permutation(node.Items()).Draw(t, "order")[min(1, node.Len()):]...)
		}
		return node
	})
}

// apply rebuilds the new value from the old one, using After only where the change has no parts.
func apply(old value.Value, c *Change) value.Value {
	last := func(part *Change) value.Step { return part.Path[len(part.Path)-1] }
	switch c.Op {
	case Same:
		return old
	case EditMap:
		for _, part := range c.Changes {
			if key := last(part).Key; part.Op == Remove {
				old = old.Without(key)
			} else {
				old = old.With(key, apply(old.Get(key), part))
			}
		}
		return old
	case EditList, EditSet:
		gone := map[int]bool{}
		edited := slices.Clone(old.Items())
		for _, part := range c.Changes {
			if part.Op == Remove {
				gone[part.From] = true
			} else if part.Op != Add {
				edited[part.From] = apply(edited[part.From], part)
			}
		}
		var items []value.Value
		for i, item := range edited {
			if !gone[i] {
				items = append(items, item)
			}
		}
		for _, part := range c.Changes {
			if part.Op == Add {
				items = slices.Insert(items, last(part).Index, part.After)
			}
		}
		return value.List(items...)
	case Reorder:
		items := make([]value.Value, len(c.Order))
		for j, i := range c.Order {
			if i >= 0 {
				items[j] = old.Items()[i]
			}
		}
		for _, part := range c.Changes {
			if at := last(part).Index; part.Op != Remove {
				items[at] = apply(items[at], part)
			}
		}
		return value.List(items...)
	case EditYAML:
		parsed, _ := parseYAML(old.Text())
		return value.String(yamlOf(apply(parsed.documents[0], c.Changes[0])))
	case EditLine:
		text, rest := "", old.Text()
		for _, piece := range c.Lines {
			switch piece.Op {
			case Add:
				text += piece.Text
			case Same:
				text, rest = text+rest[:len(piece.Text)], rest[len(piece.Text):]
			default:
				rest = rest[len(piece.Text):]
			}
		}
		return value.String(text + rest)
	case EditJSON:
		parsed, _ := document(old.Text())
		return value.String(apply(parsed, c.Changes[0]).String())
	case EditText:
		var lines []string
		rest := strings.Split(old.Text(), "\n")
		for _, line := range c.Lines {
			switch line.Op {
			case Add:
				lines = append(lines, line.Text)
			case Same:
				lines, rest = append(lines, rest[0]), rest[1:]
			default:
				rest = rest[1:]
			}
		}
		return value.String(strings.Join(append(lines, rest...), "\n"))
	}
	return c.After
}

func sorted(v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if node.Kind() != value.KindList {
			return node
		}
		return value.List(slices.SortedFunc(slices.Values(node.Items()), func(a, b value.Value) int {
			return strings.Compare(a.String(), b.String())
		})...)
	})
}

func TestAnyPermutationOfASetIsNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := value.List(drawValue(t, 3), drawValue(t, 3), drawValue(t, 2))
		after := before.Transform(func(node value.Value) value.Value {
			if node.Kind() == value.KindList {
				return value.List(rapid.Permutation(node.Items()).Draw(t, "order")...)
			}
			return node
		})
		if c := Compute(before, after, uniform(schema.Set)); c.Op != Same {
			t.Fatalf("%s and %s differ: %v", before, after, leaves(c))
		}
		if got := Arrange(before, after, uniform(schema.Set)); !got.Equal(after) {
			t.Fatalf("%s arranged like %s is %s", before, after, got)
		}
		if c := Compute(before, value.List(rapid.Permutation(before.Items()).Draw(t, "top")...), nil); (c.Op != Same && c.Op != Reorder) || c.Changes != nil {
			t.Fatalf("with no schema, a permutation of %s gives %v", before, leaves(c))
		}
	})
}

func TestADiffAppliedToTheOldValueGivesTheNew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := value.List(drawValue(t, 3), drawValue(t, 3), drawValue(t, 2))
		after := mutate(t, before)
		for _, shape := range []*schema.Type{nil, uniform(schema.List)} {
			if got := apply(before, Compute(before, after, shape)); !got.Equal(after) || Equal(before, after, shape) != before.Equal(after) {
				t.Fatalf("as lists: %s became %s, want %s", before, got, after)
			}
		}
		if got := Arrange(before, after, uniform(schema.Set)); !sorted(got).Equal(sorted(before)) {
			t.Fatalf("arranging %s made it %s", before, got)
		}
		if got := apply(before, Compute(before, after, uniform(schema.Set))); !sorted(got).Equal(sorted(after)) {
			t.Fatalf("as sets: %s became %s, want %s", before, got, after)
		}
	})
}

func TestTheDiffOfALongLineGivesTheNewLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SliceOfN(rapid.SampledFrom([]string{"é", "è", " ", "\xff", strings.Repeat("ab", 20)}), 0, 8)
		draw := func() value.Value {
			return value.String(strings.Join(line.Draw(t, "head"), "") + strings.Repeat("x", longLine+1) + strings.Join(line.Draw(t, "tail"), ""))
		}
		before, after := draw(), draw()
		if c := Compute(before, after, nil); !apply(before, c).Equal(after) {
			t.Fatalf("got the pieces %v", c.Lines)
		}
	})
}

func TestListsTooDifferentToAlignExactlyStillApply(t *testing.T) {
	before, after := rules(2*maxEdits, 10)
	if !apply(before, Compute(before, after, uniform(schema.List))).Equal(after) {
		t.Error("the diff does not lead to the new value")
	}
}

func TestASecretMarkedOnOneSideNeverShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := value.List(drawValue(t, 3), drawValue(t, 3), value.String("x"))
		before := plain.Transform(func(node value.Value) value.Value { return node.SecretIf(node.Text() == "x") })
		after := mutate(t, plain)
		for _, shape := range []*schema.Type{nil, uniform(schema.Set)} {
			shown := slices.Concat(leaves(Compute(before, after, shape)), leaves(Compute(after, before, shape)))
			if text := strings.Join(shown, "\n"); strings.Contains(text, `"x"`) || strings.Contains(text, " x}") {
				t.Fatalf("the secret shows in:\n%s", text)
			}
		}
	})
}
