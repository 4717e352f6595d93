package render

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// change is one leaf of a diff, named for a reader.
type change struct {
	*diff.Change
	name string
	// property is the path that the provider knows: it stops at a string that holds a document.
	property   value.Path
	inDocument bool
	forces     bool
	// causes say what happens to the resources that the new value comes from.
	causes []string
}

// comparison is what differs in one resource, or in the stack's outputs.
type comparison struct {
	root    *diff.Change
	changes []change
	hidden  hiddenPaths
}

func compare(before, after value.Value, shape *schema.Type, hidden hiddenPaths, showSecrets bool) *comparison {
	prepare := func(v value.Value) value.Value { return hidden.mark(revealedIf(v, showSecrets), nil) }
	c := &comparison{root: diff.Compute(prepare(before), prepare(after), shape), hidden: hidden}
	c.flatten(change{Change: c.root})
	return c
}

func compareStep(s *event.Step, showSecrets bool) *comparison {
	c := compare(s.Before, s.After, s.Shape, s.HideDiffs, showSecrets)
	for i, ch := range c.changes {
		c.changes[i].forces = slices.ContainsFunc(s.ReplacePaths, ch.touches)
	}
	for _, cause := range s.Causes {
		c.attribute(cause)
	}
	return c
}

// attribute gives a cause to the changes at its path: if some of them bring in its value, to those alone.
func (c *comparison) attribute(cause event.Cause) {
	var near, exact []*change
	for i := range c.changes {
		if ch := &c.changes[i]; ch.touches(cause.Path) && ch.Op != diff.Reorder {
			if near = append(near, ch); brings(ch.After, cause.Value) {
				exact = append(exact, ch)
			}
		}
	}
	if len(exact) == 0 {
		exact = near
	}
	for _, ch := range exact {
		if len(ch.causes) <= maxCauses && !slices.Contains(ch.causes, cause.Reason) {
			ch.causes = append(ch.causes, cause.Reason)
		}
	}
}

func brings(whole, part value.Value) bool {
	if part.ContainsUnknown() {
		return whole.ContainsUnknown()
	}
	for node := range whole.Nodes() {
		if node.Equal(part) {
			return true
		}
	}
	return false
}

// maxCauses is how many causes of one change are named.
const maxCauses = 3

func (c change) cause() string {
	if len(c.causes) > maxCauses {
		return strings.Join(c.causes[:maxCauses], ", ") + ", and more"
	}
	return strings.Join(c.causes, ", ")
}

func (c change) touches(path value.Path) bool {
	shared := min(len(path), len(c.property))
	return path[:shared].Covers(c.property)
}

func (c *comparison) flatten(parent change) {
	if parent.Op == diff.Reorder || (parent.Op != diff.Same && len(parent.Changes) == 0) {
		if parent.name == "" {
			parent.name = "(all properties)"
		}
		c.changes = append(c.changes, parent)
	}
	for _, part := range parent.Changes {
		child := change{Change: part, name: parent.name + segment(parent, part), property: part.Path}
		if child.inDocument = parent.inDocument || parent.Op == diff.EditJSON || parent.Op == diff.EditYAML; child.inDocument {
			child.property = parent.property
		}
		c.flatten(child)
	}
}

// segment names a part within its parent. Positions in a set mean nothing, so they are the last resort.
func segment(parent change, part *diff.Change) string {
	last := part.Path[max(0, len(part.Path)-1):]
	switch {
	case parent.Op == diff.EditJSON:
		return "(json)"
	case parent.Op == diff.EditYAML:
		return "(yaml)"
	case part.Label.Key != "":
		return "[" + keyText(part.Label.Key) + "=" + hiddenPaths(nil).inline(part.Label.Value, nil) + "]"
	case parent.Op == diff.EditSet && (part.Op == diff.Add || part.Op == diff.Remove):
		return "[]"
	case parent.Op != diff.EditMap:
		return last.String()
	case !isWord(last[0].Key):
		return "[" + quote(last[0].Key) + "]"
	case parent.name == "":
		return last[0].Key
	}
	return "." + last[0].Key
}

const forcesText = "forces replacement"

func diffLook(op diff.Op) (symbol string, tint color) {
	switch op {
	case diff.Same:
		return " ", plain
	case diff.Add:
		return "+", green
	case diff.Remove:
		return "-", red
	}
	return "~", yellow
}

// lines shows one change. If brief, an added or removed value is cut to a line.
func (c *comparison) lines(ch change, brief bool, p painter) []string {
	show := func(v value.Value) []string {
		if brief {
			return []string{shorten(c.hidden.inline(v, ch.Path), inlineColumns)}
		}
		return c.hidden.block(v, ch.Path)
	}
	var lines []string
	switch {
	case c.hidden.cover(ch.Path):
		lines = []string{hiddenText}
	case ch.Op == diff.Add:
		lines = show(ch.After)
	case ch.Op == diff.Remove:
		lines = show(ch.Before)
	case ch.Op == diff.EditJSON:
		lines = []string{"(the same JSON, written differently)"}
	case ch.Op == diff.Reorder:
		lines = []string{"(reordered)"}
	case ch.Op == diff.EditLine:
		lines = []string{excerpt(ch.Lines, diff.Remove, p) + p.paint(dim, " => ") + excerpt(ch.Lines, diff.Add, p)}
	case ch.Op == diff.EditText:
		lines = append([]string{"|"}, textLines(ch.Lines, p)...)
	default:
		before, after := show(ch.Before), show(ch.After)
		before[len(before)-1] += p.paint(dim, " => ") + after[0]
		lines = append(before, after[1:]...)
	}
	symbol, tint := diffLook(ch.Op)
	lines[0] = p.paint(tint, symbol+" "+ch.name) + ": " + lines[0]
	switch cause := Clean(ch.cause()); {
	case ch.forces && cause != "":
		lines[0] += "  " + p.paint(red, "# "+forcesText) + p.paint(dim, "; "+cause)
	case ch.forces:
		lines[0] += "  " + p.paint(red, "# "+forcesText)
	case cause != "":
		lines[0] += "  " + p.paint(dim, "# "+cause)
	}
	indent("  ", lines[1:])
	return lines
}

// details are the lines below a step's heading.
func details(s *event.Step, o Options) (lines []string) {
	p := painter(o.Color)
	for _, note := range notes(s) {
		lines = append(lines, p.paint(dim, "# ")+note)
	}
	whole := func(before, after value.Value) {
		c := compare(before, after, s.Shape, s.HideDiffs, o.ShowSecrets)
		for _, ch := range c.changes {
			lines = append(lines, c.lines(ch, !o.Diff, p)...)
		}
	}
	identify := func(id value.Value) {
		if !id.IsNull() {
			lines = append(lines, "  id: "+hiddenPaths(s.HideDiffs).inline(revealedIf(id, o.ShowSecrets), value.KeyPath("id")))
		}
	}
	switch s.Op {
	case event.Create:
		if o.Diff && !s.After.IsNull() {
			whole(value.Null(), s.After)
		} else if s.Next != nil {
			whole(value.Null(), veiled(s.Next.Inputs, s.After))
		}
	case event.Delete, event.DeleteReplaced, event.Discard:
		if s.Prior == nil || s.Prior.IsRoot() {
			break
		}
		before := firstSet(s.Before, s.Prior.Outputs, s.Prior.Inputs)
		if !s.Prior.IsProvider() {
			identify(s.Prior.ID)
		}
		if before.Get("id").Equal(s.Prior.ID) {
			before = before.Without("id")
		}
		if o.Diff {
			whole(before, value.Null())
		}
	case event.Import, event.Read:
		if s.Next != nil {
			identify(s.Next.ID)
		}
		if o.Diff || !s.Before.IsNull() {
			whole(s.Before, s.After)
		}
	case event.Update, event.Replace, event.CreateReplacement:
		lines = append(lines, edits(s, o)...)
	}
	return lines
}

func firstSet(values ...value.Value) value.Value {
	for _, v := range values {
		if !v.IsNull() {
			return v
		}
	}
	return value.Null()
}

// edits shows the changed paths of an update or a replacement, those that force it first.
func edits(s *event.Step, o Options) []string {
	p, c := painter(o.Color), compareStep(s, o.ShowSecrets)
	var forcing, others, recomputed []string
	for _, ch := range c.changes {
		switch {
		case ch.forces:
			forcing = append(forcing, c.lines(ch, false, p)...)
		case !o.Diff && isRecomputed(ch, s):
			recomputed = append(recomputed, ch.name)
		default:
			others = append(others, c.lines(ch, false, p)...)
		}
	}
	for _, path := range s.ReplacePaths {
		if !slices.ContainsFunc(c.changes, func(ch change) bool { return ch.touches(path) }) {
			forcing = append(forcing, p.paint(yellow, "~ "+Clean(path.String()))+"  "+p.paint(red, "# "+forcesText))
		}
	}
	if len(recomputed) > 0 {
		others = append(others, p.paint(dim, "~ "+strings.Join(recomputed, ", ")+": "+unknownText))
	}
	if len(forcing)+len(others) == 0 && s.Reason == "" {
		return []string{p.paint(dim, "# ") + whyWithoutDiff(s)}
	}
	return append(forcing, others...)
}

// isRecomputed tells an output that the provider will work out again from an input that changes.
func isRecomputed(ch change, s *event.Step) bool {
	return len(ch.Path) == 1 && ch.After.IsUnknown() && s.Next != nil && s.Next.Inputs.Get(ch.Path[0].Key).IsNull()
}

func whyWithoutDiff(s *event.Step) string {
	switch {
	case s.Prior != nil && len(s.Prior.InitErrors) > 0:
		return "no property differs, but its last change was left unfinished"
	case s.Before.Equal(s.After) && !s.Before.Identical(s.After):
		return "no value differs, only which of them are secret"
	case !s.Before.Equal(s.After):
		return "only the provider's bookkeeping, unset values or the order within a set differ"
	case s.Refresh:
		return "no property differs, only what the provider keeps for itself"
	}
	return "no property differs, but the provider asks for this change"
}

func compareOutputs(summary *event.Summary, showSecrets bool) *comparison {
	// Every key in an output is the user's own.
	shape := &schema.Type{Kind: schema.Map}
	shape.Elem = shape
	return compare(summary.PriorOutputs, summary.Outputs, shape, nil, showSecrets)
}

// outputLines shows how a preview changes the stack's outputs, or all of them after an apply.
func outputLines(summary *event.Summary, o Options) (lines []string) {
	p, c := painter(o.Color), compareOutputs(summary, o.ShowSecrets)
	if summary.Preview || c.root.After.IsSecret() {
		for _, ch := range c.changes {
			lines = append(lines, c.lines(ch, false, p)...)
		}
		return lines
	}
	ops := map[string]diff.Op{}
	for _, part := range c.root.Changes {
		ops[part.Path[0].Key] = part.Op
	}
	for _, field := range withMarksOfParts(c.root).Fields() {
		block := c.hidden.block(field.Value, nil)
		symbol, tint := diffLook(ops[field.Key])
		lines = append(lines, p.paint(tint, symbol+" "+keyText(field.Key))+": "+block[0])
		lines = append(lines, indent("  ", block[1:])...)
	}
	return lines
}

// withMarksOfParts is the whole new value, with each part hidden that took a secret's place.
func withMarksOfParts(c *diff.Change) value.Value {
	if c.Op != diff.EditMap && c.Op != diff.EditList {
		return c.After
	}
	var fields []value.Field
	items, hides := slices.Clone(c.After.Items()), false
	for _, part := range c.Changes {
		switch last := part.Path[len(part.Path)-1]; {
		case part.Op == diff.Remove || !part.Before.ContainsSecret():
		case c.Op == diff.EditMap:
			fields, hides = append(fields, value.Field{Key: last.Key, Value: withMarksOfParts(part)}), true
		default:
			items[last.Index], hides = withMarksOfParts(part), true
		}
	}
	switch {
	case !hides:
		return c.After
	case c.Op == diff.EditMap:
		return value.Map(slices.Concat(c.After.Fields(), fields)...).MarkedLike(c.After)
	}
	return value.List(items...).MarkedLike(c.After)
}
