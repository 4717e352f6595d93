package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// The values of step.op and run.kind.
var (
	operations = []string{"same", "create", "update", "replace", "delete", "import", "read", "discard"}
	kinds      = []string{string(event.KindUpdate), string(event.KindDestroy)}
)

// vocabulary is all that a condition on any type can read.
var vocabulary = vocabularyFor(&schema.Resource{})

func vocabularyFor(described *schema.Resource) *schema.Type {
	type parts = map[string]*schema.Type
	object := func(plain string, typed parts) *schema.Type {
		t := &schema.Type{Kind: schema.Object}
		for name := range strings.FieldsSeq(plain) {
			t.Properties = append(t.Properties, &schema.Property{Name: name, Type: typed[name]})
		}
		return t
	}
	recorded := parts{
		"inputs": described.Inputs, "outputs": described.Outputs,
		"options": object("protect retainOnDelete deleteBeforeReplace ignoreChanges parent provider", nil),
	}
	return object("resource step run", parts{
		"resource": object("type name urn id inputs outputs options accepts", recorded),
		"step":     object("op prior changed replacedBy deleteFirst retained", parts{"prior": object("id inputs outputs options", recorded)}),
		"run":      object("stack project kind config", nil),
	})
}

// opOf names a step's operation. Each half of a replacement is a replacement.
func opOf(step *event.Step) string {
	if step.Op == event.CreateReplacement || step.Op == event.DeleteReplaced {
		return string(event.Replace)
	}
	return string(step.Op)
}

// declares reports whether the step is about an object that the program wants and manages.
func declares(step *event.Step) bool {
	return step.Next != nil && !slices.Contains([]event.Op{event.Delete, event.DeleteReplaced, event.Read, event.Discard}, step.Op)
}

func runFacts(run Run) value.Value {
	settings := slices.Clone(run.Config.Fields())
	for _, field := range run.Config.Fields() {
		if name, own := strings.CutPrefix(field.Key, run.Project+":"); own {
			settings = append(settings, value.Field{Key: name, Value: field.Value})
		}
	}
	return value.MapOf(map[string]value.Value{
		"stack": value.String(run.Stack), "project": value.String(run.Project), "kind": value.String(string(run.Kind)), "config": value.Map(settings...),
	})
}

func recordFacts(record *state.Record) map[string]value.Value {
	text := func(s string) value.Value {
		if s == "" {
			return value.Null()
		}
		return value.String(s)
	}
	options := map[string]value.Value{
		"protect": value.Bool(record.Protect), "retainOnDelete": value.Bool(record.RetainOnDelete), "ignoreChanges": pathTexts(record.IgnoreChanges),
		"parent": text(string(record.Parent)), "provider": text(string(record.Provider.URN)),
	}
	if record.DeleteBeforeReplace != nil {
		options["deleteBeforeReplace"] = value.Bool(*record.DeleteBeforeReplace)
	}
	return map[string]value.Value{"id": record.ID, "inputs": record.Inputs, "outputs": record.Outputs, "options": value.MapOf(options)}
}

func resourceFacts(step *event.Step, of *kind) value.Value {
	facts := recordFacts(cmp.Or(step.Next, step.Prior))
	facts["type"], facts["name"], facts["urn"] = value.String(step.Type), value.String(step.URN.Name()), value.String(string(step.URN))
	facts["accepts"] = of.accepts
	return value.MapOf(facts)
}

// stepFacts compares the step's values only if withChanges is set.
func stepFacts(step *event.Step, withChanges bool) value.Value {
	facts := map[string]value.Value{
		"op": value.String(opOf(step)), "replacedBy": pathTexts(withAncestors(step.ReplacePaths)),
		"deleteFirst": value.Bool(step.DeleteFirst), "retained": value.Bool(step.Retained),
	}
	if step.Prior != nil {
		facts["prior"] = value.MapOf(recordFacts(step.Prior))
	}
	var changed []value.Path
	if withChanges && declares(step) && step.Op != event.Same {
		changed = changedPaths(diff.Compute(step.Before, step.After, step.Shape), nil)
	}
	if facts["changed"] = pathTexts(withAncestors(changed)); step.Op != event.Same && declares(step) && step.After.Kind() != value.KindMap {
		facts["changed"] = value.Unknown() // too little is known to have asked its provider
	}
	return value.MapOf(facts)
}

// changedPaths stops at lists, where an index says little.
func changedPaths(change *diff.Change, paths []value.Path) []value.Path {
	switch change.Op {
	case diff.Same:
	case diff.EditMap:
		for _, entry := range change.Changes {
			paths = changedPaths(entry, paths)
		}
	default:
		paths = append(paths, change.Path)
		// What comes or goes as a whole takes its entries along.
		for _, side := range []value.Value{change.Before, change.After} {
			for _, field := range side.Fields() {
				paths = changedPaths(&diff.Change{Op: diff.Add, Path: change.Path.Key(field.Key), After: field.Value}, paths)
			}
		}
	}
	return paths
}

func withAncestors(paths []value.Path) (all []value.Path) {
	for _, path := range paths {
		for i := range path {
			all = append(all, path[:i+1])
		}
	}
	return all
}

func pathTexts(paths []value.Path) value.Value {
	texts := make([]string, len(paths))
	for i, path := range paths {
		texts[i] = path.String()
	}
	slices.Sort(texts)
	return value.Strings(slices.Compact(texts))
}
