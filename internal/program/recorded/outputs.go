package recorded

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// shortestTrace is the least length at which finding an output's text inside another is no accident.
const shortestTrace = 4

// outputs are a resource's outputs and ID, as the target has them and as they are now.
type outputs struct {
	then, now value.Value
	// renewed says that it has another object, or other inputs, than it had.
	renewed, previewed bool
	// kept holds the texts that it still gives, and moved what stands in place of each other one.
	kept  map[string]bool
	moved map[string]value.Value
}

func pairOutputs(record *state.Record, result program.Result, rewired, previewed bool) *outputs {
	o := &outputs{
		then: record.Outputs.With("id", record.ID), now: result.Outputs, renewed: rewired || !result.Created.Equal(record.Created),
		previewed: previewed, kept: map[string]bool{}, moved: map[string]value.Value{},
	}
	if !o.now.IsUnknown() {
		o.now = o.now.With("id", result.ID)
	}
	var visit func(then value.Value, at value.Path)
	visit = func(then value.Value, at value.Path) {
		if text := then.Text(); then.Kind() == value.KindString && text != "" {
			if now := o.at(at); now.Equal(then) {
				o.kept[text] = true
			} else if _, taken := o.moved[text]; !taken {
				o.moved[text] = now
			}
		}
		for i, item := range then.Items() {
			visit(item, at.Index(i))
		}
		for _, field := range then.Fields() {
			visit(field.Value, at.Key(field.Key))
		}
	}
	if o.renewed {
		// Of two outputs with one text, the ID is the likelier source.
		visit(record.ID, value.KeyPath("id"))
		visit(record.Outputs, nil)
		maps.DeleteFunc(o.moved, func(text string, _ value.Value) bool { return o.kept[text] })
	}
	return o
}

// at is an output as it is now. A preview may leave out what it does not know.
func (o *outputs) at(path value.Path) value.Value {
	now, found := o.now.At(path)
	if !found && o.renewed && o.previewed {
		return value.Unknown()
	}
	return now
}

// twin finds the output that a value, other than a text, was a copy of.
func (o *outputs) twin(property value.Value) (now value.Value, found bool) {
	for _, field := range o.then.Fields() {
		if field.Value.Equal(property) {
			if now, found = o.at(value.KeyPath(field.Key)), true; now.Equal(property) {
				break
			}
		}
	}
	return now, found
}

// traces reports whether a text has one of the given ones inside it.
func traces[V any](text string, among map[string]V) bool {
	for part := range among {
		if len(part) >= shortestTrace && strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// outputRewirer brings the outputs of components and of the stack up to date. Nothing records
// where those came from, and they change no object, so here a text is replaced wherever it is found.
func outputRewirer(all []*resource) func(value.Value) value.Value {
	moved, ids := map[string]value.Value{}, map[string]value.Value{}
	for _, res := range all {
		if res.record.Custom && res.outputs().renewed {
			maps.Copy(moved, res.outputs().moved)
			ids[string(res.record.URN)] = res.result.ID
		}
	}
	longestFirst := slices.SortedFunc(maps.Keys(moved), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return func(outputs value.Value) value.Value {
		return outputs.Transform(func(node value.Value) value.Value {
			if id, found := ids[string(node.Ref().URN)]; found {
				return withID(node, id)
			}
			if node.Kind() != value.KindString {
				return node
			}
			if now, found := moved[node.Text()]; found {
				return now.MarkedLike(node)
			}
			var pairs []string
			var used []value.Value
			for _, old := range longestFirst {
				if len(old) >= shortestTrace && strings.Contains(node.Text(), old) {
					pairs, used = append(pairs, old, moved[old].Text()), append(used, moved[old])
				}
			}
			if slices.ContainsFunc(used, value.Value.IsUnknown) {
				return value.Unknown().MadeFrom(used...).MarkedLike(node)
			}
			return value.String(strings.NewReplacer(pairs...).Replace(node.Text())).MadeFrom(used...).MarkedLike(node)
		})
	}
}

func withID(reference, id value.Value) value.Value {
	ref := reference.Ref()
	ref.ID = id
	return value.Reference(ref).MarkedLike(reference)
}
