// Package diff finds what differs between two values, for showing to people. It does no I/O.
//
// Null and absent are the same, and providers' bookkeeping is left out. An unknown differs
// from everything. The values in a result keep their secret marks and gain those of their
// counterparts, so a display only has to hide what is marked.
package diff

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Op says how a node changed.
type Op uint8

// The operations. Those that begin with Edit describe the change through its parts.
const (
	Same Op = iota
	Add
	Remove
	Update   // one value takes the place of another
	EditMap  // Changes are entries
	EditList // Changes are elements, in order
	EditSet  // Changes are elements
	EditJSON // the strings hold JSON; Changes has its difference, or nothing if only the spelling differs
	EditText // the strings differ in Lines
)

// Change is a node of the tree of differences.
type Change struct {
	Op Op
	// Path leads to the node. An element has its index in the new list, unless it is removed.
	// Below an EditJSON, the path goes on into the document.
	Path value.Path
	// From is the index in the old list of an element that is not added.
	From int
	// Label, if it has a key, is an unchanged field that tells an edited element of a set
	// from the others. It is never secret.
	Label         value.Field
	Before, After value.Value
	Changes       []*Change
	Lines         []Line
}

// Line is one line of an EditText, without its newline. Its Op is Same, Add or Remove.
type Line struct {
	Op   Op
	Text string
}

// Compute compares two values that shape, which may be nil, describes. The result's Op is
// Same if nothing differs. A null compared with a map counts as an empty map.
func Compute(before, after value.Value, shape *schema.Type) *Change {
	if before.IsNull() && after.Kind() == value.KindMap {
		before = value.Map().MarkedLike(before)
	} else if after.IsNull() && before.Kind() == value.KindMap {
		after = value.Map().MarkedLike(after)
	}
	var b builder
	was, now := b.build(before, shape), b.build(after, shape)
	b.markTwins(was, now)
	return compare(was, now, nil)
}

func compare(was, now *node, path value.Path) *Change {
	c := &Change{Op: Update, Path: path, Before: was.value, After: now.value}
	secret := was.value.IsSecret() || now.value.IsSecret()
	switch kind := now.value.Kind(); {
	case was.id == now.id:
		c.Op = Same
	case secret || kind != was.value.Kind():
	case kind == value.KindMap:
		c.Op, c.Changes = EditMap, compareMaps(was, now, path)
	case kind == value.KindList && now.unordered:
		c.Op, c.Changes = EditSet, compareSets(was.parts, now.parts, path)
	case kind == value.KindList:
		c.Op, c.Changes = EditList, compareLists(was.parts, now.parts, path)
	case kind == value.KindString:
		c.compareStrings()
	}
	c.Before, c.After = c.Before.SecretIf(secret), c.After.SecretIf(secret)
	return c
}

func added(now *node, path value.Path) *Change {
	return &Change{Op: Add, Path: path, After: now.value}
}

func removed(was *node, path value.Path) *Change {
	return &Change{Op: Remove, Path: path, From: path[len(path)-1].Index, Before: was.value}
}

func compareMaps(was, now *node, path value.Path) (changes []*Change) {
	for a, b := range entries(was, now) {
		switch {
		case a == nil:
			c := added(b, path.Key(b.key))
			c.After = c.After.SecretIf(slices.Contains(was.secretNulls, b.key))
			changes = append(changes, c)
		case b == nil:
			c := removed(a, path.Key(a.key))
			c.Before = c.Before.SecretIf(slices.Contains(now.secretNulls, a.key))
			changes = append(changes, c)
		case a.id != b.id:
			changes = append(changes, compare(a, b, path.Key(a.key)))
		}
	}
	return changes
}

func compareSets(was, now []*node, path value.Path) (changes []*Change) {
	kept, matched := make([]bool, len(was)), make([]bool, len(now))
	for _, m := range matchEqual(ids(was), ids(now)) {
		kept[m.was], matched[m.now] = true, true
	}
	if edits := matchSimilar(was, now, kept, matched); len(edits) > 0 {
		labels := newLabeller(was)
		for _, m := range edits {
			kept[m.was], matched[m.now] = true, true
			c := compare(was[m.was], now[m.now], path.Index(m.now))
			c.From, c.Label = m.was, labels.label(was[m.was], now[m.now])
			changes = append(changes, c)
		}
	}
	for i, element := range was {
		if !kept[i] {
			changes = append(changes, removed(element, path.Index(i)))
		}
	}
	for i, element := range now {
		if !matched[i] {
			changes = append(changes, added(element, path.Index(i)))
		}
	}
	return changes
}

func compareLists(was, now []*node, path value.Path) (changes []*Change) {
	edit := func(i, j int) {
		if c := compare(was[i], now[j], path.Index(j)); c.Op != Same {
			c.From = i
			changes = append(changes, c)
		}
	}
	// Between equal elements, similar ones are paired; between those, runs of one length.
	unrelated := func(from, to match) {
		if to.was-from.was == to.now-from.now {
			for k := range to.was - from.was {
				edit(from.was+k, from.now+k)
			}
			return
		}
		for i := from.was; i < to.was; i++ {
			changes = append(changes, removed(was[i], path.Index(i)))
		}
		for j := from.now; j < to.now; j++ {
			changes = append(changes, added(now[j], path.Index(j)))
		}
	}
	unequal := func(from, to match) {
		a, b := was[from.was:to.was], now[from.now:to.now]
		similar := inOrder(matchSimilar(a, b, make([]bool, len(a)), make([]bool, len(b))))
		walk(from, to, similar, unrelated, func(m match) { edit(m.was, m.now) })
	}
	walk(match{}, match{len(was), len(now)}, align(ids(was), ids(now)), unequal, func(match) {})
	return changes
}

func (c *Change) compareStrings() {
	before, after := c.Before.Text(), c.After.Text()
	if a, ok := document(before); ok {
		if b, ok := document(after); ok {
			c.Op = EditJSON
			literal := builder{literal: true}
			if inner := compare(literal.build(a, nil), literal.build(b, nil), c.Path); inner.Op != Same {
				c.Changes = []*Change{inner}
			}
			return
		}
	}
	if isMultiline(before) || isMultiline(after) {
		c.Op, c.Lines = EditText, compareLines(strings.Split(before, "\n"), strings.Split(after, "\n"))
	}
}

// maxDocumentDepth keeps the cost of paths into a document small; deeper ones compare as text.
const maxDocumentDepth = 100

// document parses text that holds a JSON object or array.
func document(text string) (value.Value, bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return value.Null(), false
	}
	v, err := value.ParseJSON([]byte(text))
	return v, err == nil && depth(v) <= maxDocumentDepth
}

func depth(v value.Value) (deepest int) {
	for _, item := range v.Items() {
		deepest = max(deepest, depth(item))
	}
	for _, field := range v.Fields() {
		deepest = max(deepest, depth(field.Value))
	}
	return deepest + 1
}

func isMultiline(text string) bool { return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") }

func compareLines(was, now []string) (lines []Line) {
	var table interner
	number := func(texts []string) []int {
		numbers := make([]int, len(texts))
		for i, text := range texts {
			numbers[i] = table.id([]byte(text))
		}
		return numbers
	}
	emit := func(op Op, texts ...string) {
		for _, text := range texts {
			lines = append(lines, Line{op, text})
		}
	}
	walk(match{}, match{len(was), len(now)}, align(number(was), number(now)), func(from, to match) {
		emit(Remove, was[from.was:to.was]...)
		emit(Add, now[from.now:to.now]...)
	}, func(m match) { emit(Same, was[m.was]) })
	return lines
}
