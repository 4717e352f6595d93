package recorded

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

const useTheProgram = "Run `corbel up` with the earlier program instead, or leave this resource out with --exclude."

// inputsOf is a record's inputs, with what they took from other resources taken afresh.
func (r *run) inputsOf(res *resource) (value.Value, diag.List) {
	var problems diag.List
	fields := slices.Clone(res.record.Inputs.Fields())
	for i, field := range fields {
		if len(res.record.PropertyDependencies[field.Key]) == 0 {
			continue
		}
		w := &wiring{run: r, res: res, accounted: map[*resource]bool{}}
		for _, source := range res.sources[field.Key] {
			if source.outputs().renewed {
				w.renewed = append(w.renewed, source)
			}
		}
		fields[i].Value = w.rewire(field.Value, value.KeyPath(field.Key))
		w.checkAccounts(field.Key)
		problems = append(problems, w.problems...)
	}
	inputs := value.Map(fields...).MarkedLike(res.record.Inputs)
	if !res.record.Custom { // a component's inputs change no object
		return inputs, nil
	}
	// An object that has these inputs already is sent nothing.
	if !slices.ContainsFunc(r.From.Generations(r.Now(res.record.URN)), func(today *state.Record) bool {
		return today.Inputs.Equal(inputs) && (plan.SameObject(res.record, today) || (today.HasObject() && !today.Condemned))
	}) && !res.record.External {
		problems = append(problems, r.changedAssets(inputs)...)
	}
	return inputs, problems
}

// idOf is the ID of a lookup, taken afresh if it came from another resource.
func (r *run) idOf(res *resource) (value.Value, diag.List) {
	w := &wiring{run: r, res: res, accounted: map[*resource]bool{}}
	for _, u := range res.record.Dependencies {
		if source := r.resources[u]; source != nil && source.record.Custom && source.outputs().renewed {
			w.renewed = append(w.renewed, source)
		}
	}
	id := w.infer(res.record.ID, value.KeyPath("id"))
	return id, w.problems
}

// wiring rewires one property.
type wiring struct {
	*run
	res *resource
	// renewed holds the property's sources that have a new object, and accounted those of them
	// whose part in it has been found.
	renewed   []*resource
	accounted map[*resource]bool
	problems  diag.List
}

func (w *wiring) rewire(node value.Value, at value.Path) value.Value {
	origin, copied := w.res.record.Sources[at.String()]
	source := w.resources[origin.Resource]
	if copied && source != nil && source.record.Custom {
		output, _ := value.ParsePath(origin.Output)
		w.accounted[source] = true
		if w.namesLostObject(source, output, node, at) {
			return source.outputs().at(output).MarkedLike(node).From(origin)
		}
		// In an undo, the same object gives the same output again.
		if given := source.outputs(); given.renewed || !w.Undo {
			if then, _ := given.then.At(output); then.Kind() != node.Kind() || then.Equal(node) {
				if now := given.at(output); !now.Equal(then) {
					node = now.MarkedLike(node)
				}
				return node.From(origin)
			}
		}
	}
	if node = w.infer(node, at); copied && source != nil {
		return node.From(origin)
	}
	return node
}

// namesLostObject reports whether an input came from an old object of its source, which awaited
// deletion in the target and has gone since, and would have to be sent again.
func (w *wiring) namesLostObject(source *resource, output value.Path, node value.Value, at value.Path) bool {
	if today := w.From.Live(w.Now(w.res.record.URN)); today != nil && today.HasObject() {
		if has, _ := today.Inputs.At(at); has.Equal(node) {
			return false
		}
	}
	return slices.ContainsFunc(w.Target.Generations(source.record.URN), func(old *state.Record) bool {
		gave, _ := old.Outputs.With("id", old.ID).At(output)
		return old.Condemned && !w.Survives(old) && gave.Equal(node)
	})
}

// infer finds by their values the parts that came from a renewed resource.
func (w *wiring) infer(node value.Value, at value.Path) value.Value {
	for _, source := range w.renewed {
		given := source.outputs()
		switch now, moved := given.moved[node.Text()]; {
		case node.Ref().URN == source.record.URN:
			w.accounted[source] = true
			return withID(node, source.result.ID)
		case node.Kind() == value.KindString && moved:
			w.accounted[source] = true
			return now.MarkedLike(node)
		case node.Kind() == value.KindString && given.kept[node.Text()]:
			w.accounted[source] = true
			return node
		case node.Kind() != value.KindString && (len(at) == 1 || isTelling(node)):
			if now, found := given.twin(node); found {
				w.accounted[source] = true
				return now.MarkedLike(node)
			}
		}
	}
	switch node.Kind() {
	case value.KindString:
		for _, source := range w.renewed {
			if traces(node.Text(), source.outputs().moved) {
				w.refuse(source, at[:1])
			} else if traces(node.Text(), source.outputs().kept) {
				w.accounted[source] = true
			}
		}
	case value.KindList:
		items := slices.Clone(node.Items())
		for i, item := range items {
			items[i] = w.rewire(item, at.Index(i))
		}
		return value.List(items...).MarkedLike(node)
	case value.KindMap:
		fields := slices.Clone(node.Fields())
		for i, field := range fields {
			fields[i].Value = w.rewire(field.Value, at.Key(field.Key))
		}
		return value.Map(fields...).MarkedLike(node)
	}
	return node
}

// isTelling reports whether a value is a number that is unlikely to equal an output by accident.
func isTelling(node value.Value) bool { return node.Kind() == value.KindNumber && len(node.Text()) > 1 }

// checkAccounts refuses a property that depends on a renewed resource in a way that does not
// show, as through a hash. A component's descendant need not have any part in it.
func (w *wiring) checkAccounts(property string) {
	for _, source := range w.renewed {
		if !w.accounted[source] && slices.Contains(w.res.record.PropertyDependencies[property], source.record.URN) {
			w.refuse(source, value.KeyPath(property))
		}
	}
}

func (w *wiring) refuse(source *resource, property value.Path) {
	w.accounted[source] = true
	if w.Refused != nil && w.res.record.Custom {
		w.blame(source)
	}
	w.problems = append(w.problems, diag.Diagnostic{
		Path: property, Hint: useTheProgram,
		Message: fmt.Sprintf("it was computed from %s, whose outputs will be new; only the program can compute it again", source.record.URN.Name()),
	})
}

// blame names a renewed resource, and those whose renewal led to its own.
func (r *run) blame(source *resource) {
	r.Refused(source.record.URN)
	for _, sources := range source.sources {
		for _, earlier := range sources {
			if source.rewired && earlier.outputs().renewed && earlier.blamed.CompareAndSwap(false, true) {
				r.blame(earlier)
			}
		}
	}
}

// changedAssets finds the files and URLs that no longer hold what was sent from them.
func (r *run) changedAssets(inputs value.Value) (problems diag.List) {
	for _, field := range inputs.Fields() {
		for node := range field.Value.Nodes() {
			blob := node.Blob()
			if blob.Path+blob.URI == "" {
				continue
			}
			fresh, unhashed := value.Asset, blob
			if unhashed.Hash = ""; node.Kind() == value.KindArchive {
				fresh = value.Archive
			}
			if now, err := asset.Hash(r.ctx, fresh(unhashed), r.Dir); err != nil || now.Blob().Hash != blob.Hash {
				problems = append(problems, diag.Diagnostic{
					Path: value.KeyPath(field.Key), Message: fmt.Sprintf("%s no longer has the content that it had then", blob.Path+blob.URI),
					Hint: "Restore that content, or leave this resource out with --exclude.",
				})
			}
		}
	}
	return problems
}
