// Package diff finds what differs between two values, for showing to people. It does no I/O.
//
// Null and absent are the same, and providers' bookkeeping is left out. An unknown differs
// from everything. The values in a result keep their secret marks and gain those of their
// counterparts, so a display only has to hide what is marked.
package diff

import (
	"slices"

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
	EditYAML // the strings hold YAML; Changes has its difference
	EditLine // the strings are one long line each; Lines are its pieces
	Reorder  // elements of a list that may be a set have moved, as Order says; Changes are any other changes to elements
)

// Change is a node of the tree of differences.
type Change struct {
	Op Op
	// Path leads to the node. An element has its index in the new list, unless it is removed.
	// Below an EditJSON or an EditYAML, the path goes on into the document.
	Path value.Path
	// From is the index in the old list of an element that is not added.
	From int
	// Label, if it has a key, is an unchanged field that tells an edited element of a set
	// from the others. It is never secret.
	Label         value.Field
	Before, After value.Value
	Changes       []*Change
	Lines         []Line
	// Order gives, for each element of a Reorder's new list, its old index, or -1 if it is added.
	Order []int
}

// Line is one line of an EditText, without its newline, or one piece of an EditLine. Its Op is
// Same, Add or Remove.
type Line struct {
	Op   Op
	Text string
}

// Compute compares two values that shape, which may be nil, describes. The result's Op is
// Same if nothing differs. A null compared with a map counts as an empty map.
func Compute(before, after value.Value, shape *schema.Type) *Change {
	var b builder
	was, now := b.buildRoots(before, after, shape)
	b.markTwins(was, now)
	return compare(was, now, nil)
}

// Equal reports whether Compute would find nothing, without the work of saying what differs.
func Equal(before, after value.Value, shape *schema.Type) bool {
	if before.Equal(after) && !after.ContainsUnknown() {
		return true
	}
	var b builder
	was, now := b.buildRoots(before, after, shape)
	return was.id == now.id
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
	case kind == value.KindList:
		c.compareElements(was.parts, now.parts, now.order)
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

func (c *Change) compareElements(was, now []*node, order ordering) {
	if order == unordered {
		c.Op, c.Changes = EditSet, comparePaired(was, now, pair(was, now, matchEqual(ids(was), ids(now))), c.Path)
		return
	}
	aligned := align(ids(was), ids(now))
	if order == undeclared {
		// Of equal elements, the alignment picks those that need not move.
		equal := matchEqual(ids(was), ids(now))
		if len(equal) == len(aligned) {
			equal = aligned
		}
		if from := pair(was, now, equal); !slices.IsSorted(slices.DeleteFunc(slices.Clone(from), func(i int) bool { return i < 0 })) {
			c.Op, c.Order, c.Changes = Reorder, from, comparePaired(was, now, from, c.Path)
			return
		}
	}
	c.Op, c.Changes = EditList, compareLists(was, now, aligned, c.Path)
}

// pair gives, for each new element, the index of the old one that it equals or resembles, or -1.
func pair(was, now []*node, equal []match) []int {
	from := slices.Repeat([]int{-1}, len(now))
	wasTaken, nowTaken := make([]bool, len(was)), make([]bool, len(now))
	for _, m := range equal {
		from[m.now], wasTaken[m.was], nowTaken[m.now] = m.was, true, true
	}
	for _, m := range matchSimilar(was, now, wasTaken, nowTaken) {
		from[m.now] = m.was
	}
	return from
}

// comparePaired lists the edited elements, then the removed ones, then the added ones.
func comparePaired(was, now []*node, from []int, path value.Path) (changes []*Change) {
	kept := make([]bool, len(was))
	var labels labeller
	for j, i := range from {
		if i < 0 {
			continue
		}
		if kept[i] = true; was[i].id == now[j].id {
			continue
		}
		if labels == nil {
			labels = newLabeller(was)
		}
		c := compare(was[i], now[j], path.Index(j))
		c.From, c.Label = i, labels.label(was[i], now[j])
		changes = append(changes, c)
	}
	for i, element := range was {
		if !kept[i] {
			changes = append(changes, removed(element, path.Index(i)))
		}
	}
	for j, element := range now {
		if from[j] < 0 {
			changes = append(changes, added(element, path.Index(j)))
		}
	}
	return changes
}

func compareLists(was, now []*node, aligned []match, path value.Path) (changes []*Change) {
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
	walk(match{}, match{len(was), len(now)}, aligned, unequal, func(match) {})
	return changes
}
