package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Basis is what a preview was made from.
type Basis struct {
	// Seed keys the digests, so that none can confirm a guess at a secret.
	Seed   []byte
	Config value.Value
	// Sources has a digest of each of the program's files, by name.
	Sources map[string][]byte
	State   *state.State
}

// Describe puts a preview and its basis into one value with no unknowns, to be saved.
// mark finds secrets that have lost their marks.
func Describe(basis Basis, preview *event.Summary, mark func(value.Value) value.Value) (value.Value, error) {
	records, err := basis.stateDigests()
	sources, steps, implementations := map[string]value.Value{}, map[string]value.Value{}, map[string]value.Value{}
	for name, digest := range basis.Sources {
		sources[name] = basis.digest(digest)
	}
	for _, step := range preview.Steps {
		if step.Refresh { // what a refresh finds counts through the steps that it causes
			continue
		}
		steps[nameOfStep(step)] = describeStep(step, mark)
		if step.Next != nil && step.Next.IsProvider() {
			made := step.Next.Package.Implementation
			implementations[string(step.URN)] = value.String(strings.TrimSpace(made.Source + " " + made.Version))
		}
	}
	return withoutUnknowns(value.MapOf(map[string]value.Value{
		"config": basis.Config, "sources": value.MapOf(sources), "state": records, "providers": value.MapOf(implementations),
		"steps": value.MapOf(steps), "outputs": mark(preview.Outputs),
	})), err
}

func (b Basis) digest(content []byte) value.Value {
	keyed := hmac.New(sha256.New, b.Seed)
	keyed.Write(content)
	return value.String(hex.EncodeToString(keyed.Sum(nil)[:16]))
}

func (b Basis) stateDigests() (value.Value, error) {
	contents := map[urn.URN][]byte{}
	for _, record := range b.State.Records() {
		stored, err := record.Store(value.Codec{Plaintext: true})
		if err != nil {
			return value.Null(), err
		}
		data, err := json.Marshal(stored)
		if err != nil {
			return value.Null(), err
		}
		contents[record.URN] = append(contents[record.URN], data...)
	}
	for _, operation := range b.State.Pending() {
		contents[operation.Record.URN] = append(contents[operation.Record.URN], operation.ID...)
	}
	digests := make(map[string]value.Value, len(contents))
	for u, content := range contents {
		digests[string(u)] = b.digest(content)
	}
	return value.MapOf(digests), nil
}

// nameOfStep is a step's URN, after a word and a space if the resource can have other steps too.
func nameOfStep(step *event.Step) string {
	switch step.Op {
	case event.Import:
		return "import " + string(step.URN)
	case event.DeleteReplaced:
		return fmt.Sprintf("old-%d %s", step.Prior.Generation, step.URN)
	}
	return string(step.URN)
}

func urnOfStep(name string) urn.URN { return urn.URN(name[max(0, strings.Index(name, "urn:")):]) }

func describeStep(step *event.Step, mark func(value.Value) value.Value) value.Value {
	parts := map[string]value.Value{"op": value.String(string(step.Op))}
	for name, on := range map[string]bool{"deleteFirst": step.DeleteFirst, "retained": step.Retained, "uncertain": step.Uncertain} {
		if on {
			parts[name] = value.Bool(true)
		}
	}
	if options := optionsOf(step); options.Len() > 0 {
		parts["options"] = options
	}
	if step.Prior != nil && step.Prior.URN != step.URN {
		parts["renamedFrom"] = value.String(string(step.Prior.URN))
	}
	if step.Next != nil && step.Op != event.Same && step.Op != event.Skip {
		parts["inputs"] = mark(sortedSets(step.Next.Inputs, step.Shape))
	}
	if step.Op == event.Update || step.Op == event.Replace {
		before := map[string]value.Value{}
		for _, change := range changesOf(step) {
			// What only the provider sets may move between two refreshes.
			if !change.After.IsUnknown() {
				before[change.Path.String()] = value.List(change.Before)
			}
		}
		parts["before"] = mark(value.MapOf(before))
	}
	return value.MapOf(parts)
}

func withoutUnknowns(v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if ref := node.Ref(); node.Kind() == value.KindRef && ref.ID.IsUnknown() {
			ref.ID = value.String(value.UnknownText)
			return value.Reference(ref).MarkedLike(node)
		} else if node.IsUnknown() {
			return value.String(value.UnknownText).MarkedLike(node)
		}
		return node
	})
}

// Differences compares two results of Describe: first what they were made from, then what they do.
func Differences(saved, now value.Value) diag.List {
	return append(basisDifferences(saved, now), outcomeDifferences(saved, now)...)
}

func basisDifferences(saved, now value.Value) (problems diag.List) {
	each := func(part string, describe func(mismatch, string) diag.Diagnostic) {
		for _, found := range mismatches(saved.Get(part), now.Get(part)) {
			problems = append(problems, describe(found, found.path[0].Key))
		}
	}
	each("sources", func(found mismatch, name string) diag.Diagnostic {
		return diag.Errorf(diag.Pos{File: name}, "this part of the program %s since the plan was made", fate(found))
	})
	each("config", func(found mismatch, _ string) diag.Diagnostic {
		return diag.Errorf(diag.Pos{}, "the config value %s", found)
	})
	each("state", func(found mismatch, name string) diag.Diagnostic {
		return diag.Diagnostic{URN: urn.URN(name), Message: fmt.Sprintf("its record in the state %s since the plan was made", fate(found))}
	})
	return problems
}

func fate(found mismatch) string {
	switch {
	case found.planned.IsNull():
		return "was added"
	case found.now.IsNull():
		return "was removed"
	}
	return "has changed"
}

func providerDifferences(saved, now value.Value) (problems diag.List) {
	for _, found := range mismatches(saved.Get("providers"), now.Get("providers")) {
		if !found.planned.IsNull() && !found.now.IsNull() {
			problems = append(problems, diag.Errorf(diag.Pos{}, "the %s provider %s", urn.Package(urn.URN(found.path[0].Key).Type()), found.phrase()))
		}
	}
	return problems
}

func outcomeDifferences(saved, now value.Value) diag.List {
	problems := providerDifferences(saved, now)
	for _, name := range keysOf(saved.Get("steps"), now.Get("steps")) {
		for _, problem := range stepDifferences(saved.Get("steps").Get(name), now.Get("steps").Get(name)) {
			problem.URN = urnOfStep(name)
			problems = append(problems, problem)
		}
	}
	for _, found := range mismatches(saved.Get("outputs"), now.Get("outputs")) {
		problems = append(problems, diag.Errorf(diag.Pos{}, "the stack output %s", found))
	}
	return problems
}

func stepDifferences(saved, now value.Value) (problems diag.List) {
	say := func(format string, args ...any) {
		problems = append(problems, diag.Errorf(diag.Pos{}, format, args...))
	}
	if was, is := saved.Get("op"), now.Get("op"); !was.Equal(is) {
		say("its step %s", mismatch{planned: was, now: is}.phrase())
		if saved.Get("inputs").IsNull() || now.Get("inputs").IsNull() {
			return problems
		}
	}
	for _, found := range mismatches(saved.Get("inputs"), now.Get("inputs")) {
		problems = append(problems, diag.Diagnostic{Path: found.path, Message: "it " + found.phrase()})
	}
	for _, found := range mismatches(saved.Get("options"), now.Get("options")) {
		say("its option %s", found)
	}
	if len(problems) > 0 { // the rest would only repeat these
		return problems
	}
	for _, found := range mismatches(saved, now) {
		if len(found.path) < 2 || found.path[0].Key != "before" {
			say("its step's %s", found)
		} else {
			say("the change to %s is not the planned one: the object has changed since the plan was made", found.path[1].Key)
		}
	}
	return problems
}
