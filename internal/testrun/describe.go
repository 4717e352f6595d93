package testrun

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// story is what an update did.
type story struct {
	before, after *state.State
	steps         []*event.Step
	showChanges   bool
	// fault is what stopped it, if anything, and intended what it would have done otherwise.
	fault    *injection
	intended []*event.Step
}

// entries is a map that leaves out what is null, false or empty.
type entries map[string]value.Value

func (e entries) value() value.Value {
	var fields []value.Field
	for key, v := range e {
		if v.Len() > 0 || v.Text() != "" && !v.Equal(value.Bool(false)) {
			fields = append(fields, value.Field{Key: key, Value: v})
		}
	}
	return value.Map(fields...)
}

// describe makes the snapshot. It leaves out the outputs of resources, which are mostly
// invented, and all that depends on the time, the machine or a version.
func (t *trial) describe(s story) value.Value {
	names := nameResources(s)
	resources := entries{}
	for _, record := range s.after.Records() {
		if !shown(record) {
			continue
		}
		key := names[record.URN]
		if record.Condemned {
			key += " (old)"
		}
		resources[key] = names.record(record)
	}
	snapshot := entries{"version": value.Int(formatVersion), "resources": resources.value()}
	if s.fault == nil {
		snapshot["outputs"] = s.after.Outputs()
	} else {
		snapshot["failed"] = entries{names[s.fault.urn]: value.String(*s.fault.hit.Load())}.value()
		snapshot["notReached"] = names.notReached(s)
	}
	described := snapshot.value()
	if s.showChanges {
		described = described.With("changes", names.changes(s.steps))
	}
	return t.plain(described)
}

// shown is false for the root, and for a default provider with no settings.
func shown(record *state.Record) bool {
	return !record.IsRoot() && (!record.URN.IsDefaultProvider() || inputsOf(record).Len() > 0)
}

// inputsOf leaves out what SDKs and plugins keep among the inputs for themselves.
func inputsOf(record *state.Record) value.Value {
	fields := slices.DeleteFunc(slices.Clone(record.Inputs.Fields()), func(f value.Field) bool {
		return strings.HasPrefix(f.Key, "__") || record.IsProvider() && f.Key == "version"
	})
	return value.Map(fields...).MarkedLike(record.Inputs)
}

// naming gives each resource the shortest name that tells it from the others.
type naming map[urn.URN]string

func nameResources(s story) naming {
	sharing := map[string][]urn.URN{}
	add := func(u urn.URN) {
		name := u.Name()
		if u.IsDefaultProvider() {
			name = "default " + urn.Package(u.Type()) + " provider"
		}
		if u.Type() != urn.StackType && !slices.Contains(sharing[name], u) {
			sharing[name] = append(sharing[name], u)
		}
	}
	for _, record := range slices.Concat(s.before.Records(), s.after.Records()) {
		add(record.URN)
	}
	for _, step := range s.intended {
		add(step.URN)
	}
	names := naming{}
	for name, sharers := range sharing {
		for _, u := range sharers {
			if names[u] = name; len(sharers) > 1 {
				names[u] = u.Name() + " (" + u.QualifiedType() + ")"
			}
		}
	}
	return names
}

func (n naming) list(urns []urn.URN) value.Value {
	var names []string
	for _, u := range urns {
		if n[u] != "" {
			names = append(names, n[u])
		}
	}
	slices.Sort(names)
	return value.Strings(slices.Compact(names))
}

func paths(all []value.Path) value.Value {
	texts := make([]string, len(all))
	for i, path := range all {
		texts[i] = path.String()
	}
	slices.Sort(texts)
	return value.Strings(texts)
}

func (n naming) record(record *state.Record) value.Value {
	options := entries{
		"protect": value.Bool(record.Protect), "retainOnDelete": value.Bool(record.RetainOnDelete),
		"ignoreChanges": paths(record.IgnoreChanges), "replaceOnChanges": paths(record.ReplaceOnChanges),
		"deletedWith": value.String(n[record.DeletedWith]), "replaceWith": n.list(record.ReplaceWith),
		"import": record.ImportID, "replacementTrigger": record.ReplacementTrigger,
		"additionalSecretOutputs": value.Strings(slices.Compact(slices.Sorted(slices.Values(record.AdditionalSecretOutputs)))),
	}.value()
	if record.DeleteBeforeReplace != nil {
		options = options.With("deleteBeforeReplace", value.Bool(*record.DeleteBeforeReplace))
	}
	described := entries{
		"type": value.String(schema.ShortToken(record.Type)), "parent": value.String(n[record.Parent]),
		"dependsOn": n.list(record.Dependencies), "inputs": inputsOf(record), "options": options,
	}
	if provider := record.Provider.URN; provider != "" && !provider.IsDefaultProvider() {
		described["provider"] = value.String(n[provider])
	}
	switch {
	case record.Condemned:
		described["status"] = value.String("replaced, and still to be deleted")
	case record.PendingReplacement:
		described["status"] = value.String("deleted, and still to be created")
	case record.External:
		described["status"], described["id"] = value.String("only read"), record.ID
	case !record.Custom:
		described["outputs"] = record.Outputs
	}
	return described.value()
}

// changing is true of a step that a reviewer would want to know of.
func changing(step *event.Step) bool {
	if step.Op == event.Same || step.Op == event.Skip || step.Op == event.Read || step.Op == event.Discard {
		return false
	}
	return shown(cmp.Or(step.Next, step.Prior)) && (!step.URN.IsDefaultProvider() || step.Op == event.Update || step.Op == event.Replace)
}

func (n naming) changes(steps []*event.Step) value.Value {
	all := entries{}
	for _, step := range steps {
		if !changing(step) {
			continue
		}
		change := entries{"operation": value.String(string(step.Op)), "retained": value.Bool(step.Retained)}
		if step.Op == event.Replace {
			change["deleteFirst"], change["forcedBy"], change["reason"] = value.Bool(step.DeleteFirst), paths(step.ReplacePaths), value.String(step.Reason)
		}
		if step.Prior != nil && step.Next != nil {
			inputs := entries{}
			for _, d := range differences(inputsOf(step.Prior), inputsOf(step.Next), nil) {
				inputs[d.Path.String()] = value.MapOf(entries{"from": d.Before, "to": d.After})
			}
			change["inputs"] = inputs.value()
		}
		all[n[step.URN]] = change.value()
	}
	return all.value()
}

// notReached lists the steps that the failure kept from happening.
func (n naming) notReached(s story) value.Value {
	done := map[urn.URN]event.Op{}
	for _, step := range s.steps {
		done[step.URN] = step.Op
	}
	left := entries{}
	for _, step := range s.intended {
		switch op := done[step.URN]; {
		case !changing(step) || step.URN == s.fault.urn:
		case op == event.DeleteReplaced:
			left[n[step.URN]] = value.String(string(event.Create))
		case op == "" || op == event.Skip:
			left[n[step.URN]] = value.String(string(step.Op))
		}
	}
	return left.value()
}

// plain leaves only what YAML can hold, with no secret and no path of this machine.
func (t *trial) plain(v value.Value) value.Value {
	one := func(key string, entry value.Value) value.Value { return value.Map().With(key, t.plain(entry)) }
	if v.IsSecret() {
		return value.String(value.SecretText)
	}
	switch v.Kind() {
	case value.KindString:
		text := t.mask(v.Text())
		for _, dir := range t.dirs {
			text = dir.ReplaceAllString(text, "${1}[project]${2}")
		}
		if !utf8.ValidString(text) {
			return one("base64", value.String(base64.StdEncoding.EncodeToString([]byte(text))))
		}
		return value.String(text)
	case value.KindAsset, value.KindArchive:
		blob := v.Blob()
		if blob.Members.Len() > 0 {
			return one("archive", blob.Members)
		} else if blob.Path == "" && blob.URI == "" {
			return one(v.Kind().String(), value.String(blob.Text))
		}
		return one(v.Kind().String(), entries{"path": value.String(blob.Path), "uri": value.String(blob.URI), "sha256": value.String(blob.Hash)}.value())
	case value.KindRef:
		return one("resource", value.String(v.Ref().URN.Name()))
	case value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = t.plain(item)
		}
		return value.List(items...)
	case value.KindMap:
		fields := make([]value.Field, v.Len())
		for i, field := range v.Fields() {
			fields[i] = value.Field{Key: strings.ToValidUTF8(t.mask(field.Key), "\uFFFD"), Value: t.plain(field.Value)}
		}
		return value.Map(fields...)
	}
	return v
}
