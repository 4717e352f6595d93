package view

import (
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// outline is a state without its values, which is small enough to keep for many stacks.
type outline struct {
	api.State
	// words has what a search looks at in each resource, in lower case.
	words []string
}

// State gives what a stack holds. For one that is damaged, the error is an api.Conflict.
func (v *Views) State(ctx context.Context, stack store.Stack) (api.State, error) {
	found, err := v.outline(ctx, stack)
	return found.State, refusal(err)
}

func (v *Views) outline(ctx context.Context, stack store.Stack) (outline, error) {
	return fetch(ctx, v, stack, outlinePart, func(now stamp) (made outline, size int, err error) {
		current, err := journal.Load(ctx, v.store, stack.ID, secret.Locked)
		if err != nil {
			return made, 0, err
		}
		made.State = api.State{
			Resources: make([]api.Resource, 0, current.Len()), Outputs: render.ShowProperties(current.Outputs()),
			Pending: []api.Doubt{}, References: references(current, stack),
		}
		for _, record := range current.Ordered() {
			const fixed = 200
			resource := records{current, now}.describe(record)
			words := strings.ToLower(resource.Name + "\n" + resource.Type + "\n" + record.ID.Text()) // a locked ID has no text
			made.Resources, made.words = append(made.Resources, resource), append(made.words, words)
			size += fixed + len(resource.URN) + 2*len(words) + 8*len(resource.Needs)
		}
		for _, open := range current.Pending() {
			made.Pending = append(made.Pending, api.Doubt{
				URN: string(open.Record.URN), Name: open.Record.URN.Name(), Type: open.Record.Type, Action: string(open.Action), Since: open.Since,
			})
		}
		return made, size + len(made.Outputs), nil
	})
}

// references leaves out a name that is secret.
func references(current *state.State, stack store.Stack) []string {
	names := []string{}
	for _, record := range current.Records() {
		if record.Type != urn.StackReferenceType {
			continue
		}
		if in, name, err := project.ParseStackName(record.ID.Text(), func() (string, error) { return stack.Project, nil }); err == nil {
			names = append(names, in+"/"+name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// records is a whole state, which is only read.
type records struct {
	*state.State
	at stamp
}

func (r records) describe(record *state.Record) api.Resource {
	resource := api.Resource{Key: uint64(record.Key), URN: string(record.URN), Name: record.URN.Name(), Type: record.Type, ID: record.ID.Text()}
	if record.ID.IsSecret() {
		resource.ID = value.SecretText
	}
	for _, needed := range r.Needed(record) {
		if needed.URN == record.Parent {
			resource.Parent = uint64(needed.Key)
		} else if !needed.URN.IsDefaultProvider() {
			resource.Needs = append(resource.Needs, uint64(needed.Key))
		}
	}
	mark := func(name string, applies bool) {
		if applies {
			resource.Marks = append(resource.Marks, name)
		}
	}
	open := r.PendingOn(record.Key)
	mark("root", record.IsRoot())
	mark("component", !record.Custom && !record.IsRoot())
	mark("provider", record.IsProvider())
	mark("default", record.URN.IsDefaultProvider())
	mark("external", record.External)
	mark("protected", record.Protect)
	mark("tainted", record.Taint)
	mark("old", record.Condemned)
	mark("in-doubt", open != nil && (!r.at.live || open.Since.UnixNano() < r.at.began))
	return resource
}

// Resource gives a record with its values.
func (v *Views) Resource(ctx context.Context, stack store.Stack, key uint64) (api.ResourceDetail, error) {
	all, err := fetch(ctx, v, stack, recordsPart, func(now stamp) (records, int, error) {
		const inMemory = 3 // times the stored size
		reading := &weighing{Store: v.store}
		current, err := journal.Load(ctx, reading, stack.ID, secret.Locked)
		return records{current, now}, inMemory * reading.bytes, err
	})
	if err != nil {
		return api.ResourceDetail{}, refusal(err)
	}
	record := all.Get(state.Key(key))
	if record == nil {
		return api.ResourceDetail{}, api.Errorf(api.NotFound, "the stack has no resource with the key %d", key)
	}
	return api.ResourceDetail{
		Resource: all.describe(record), Inputs: render.ShowProperties(record.Inputs, record.Outputs), Outputs: render.ShowProperties(record.Outputs, record.Inputs),
		Provider: string(record.Provider.URN), Created: record.Created, Modified: record.Modified,
	}, nil
}

// weighing counts the bytes of a journal as they are read.
type weighing struct {
	store.Store
	bytes int
}

func (w *weighing) Read(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return w.Store.Read(ctx, id, func(seq store.Seq, data []byte, checkpoint bool) error {
		w.bytes += len(data)
		return visit(seq, data, checkpoint)
	})
}
