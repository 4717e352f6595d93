package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// todaysInstance is a configured provider for a command that runs no program.
func (r *run) todaysInstance(provider *state.Record) (via *instance, err error) {
	if provider.URN.IsDefaultProvider() {
		via, err = r.startProvider(provider, value.Null(), true)
	} else {
		via, err = r.recordedInstance(provider)
	}
	if err != nil {
		return nil, err
	}
	return via, about(provider.URN, via.ready(r.ctx))
}

// SwitchPackage returns the entry that hands a package's records to the implementation that
// the Loader gives. It refuses if that would replace anything, and changes nothing.
func (e *Engine) SwitchPackage(ctx context.Context, current *state.State, name string) (entry state.Entry, err error) {
	r := e.newRun(ctx, current, nil, nil)
	var problems diag.List
	for _, provider := range current.Records() {
		if provider.Type != urn.ProviderType(name) {
			continue
		}
		via, err := r.todaysInstance(provider)
		if err != nil {
			return entry, err
		}
		// The configuration stays as recorded, so that the next run notices a change in it.
		switched := provider.Copy()
		switched.Package.Implementation = via.pkg.Implementation()
		entry.Put = append(entry.Put, switched)
		for _, record := range current.Served(provider) {
			if current.PendingOn(record.Key) != nil {
				return entry, about(record.URN, fmt.Errorf("it is in doubt: settle that first, with `corbel recover`"))
			}
			moved, err := r.switchRecord(record, provider, via)
			problems = append(problems, diag.From(about(record.URN, err))...)
			entry.Put = append(entry.Put, moved)
		}
	}
	if len(entry.Put) == 0 {
		return entry, fmt.Errorf("the stack has no resources of the package %q", name)
	}
	if len(problems) > 0 {
		return entry, problems
	}
	return withNewTypes(current, entry), nil
}

func (r *run) switchRecord(record, provider *state.Record, via *instance) (*state.Record, error) {
	described, err := counterpart(r.ctx, via.pkg, record.Type)
	if err != nil {
		return nil, err
	}
	moved := record.Copy()
	moved.Type = described.Token
	family := func(source string) string { return strings.Split(source, ":")[0] }
	if family(provider.Package.Source) != family(via.pkg.Implementation().Source) {
		moved.Native = providers.Native{}
	}
	if !record.HasObject() || record.External {
		return moved, nil
	}
	validated, err := r.callerFor(via, moved).validate(record.Inputs)
	if err != nil {
		return nil, err
	}
	proposal, err := r.callerFor(via, moved).plan(providers.PlanRequest{
		Prior: moved.Object(), Inputs: validated.Inputs, Preview: true, IgnoreChanges: record.IgnoreChanges,
	})
	switch {
	case err != nil:
		return nil, err
	case len(proposal.Replace) > 0:
		return nil, diag.Diagnostic{Path: proposal.Replace[0], Message: via.pkg.Implementation().Source + " would replace it"}
	case len(proposal.Unconfirmed) > 0:
		return nil, proposal.Unconfirmed
	case proposal.Changed:
		return moved, nil
	}
	return r.marker(record, moved, via).complete(moved, proposal.Object), nil
}

// counterpart finds a type in another implementation. Pulumi's own packages repeat their name
// in a type (random:RandomPet) where bridged ones do not (random:Pet).
func counterpart(ctx context.Context, pkg providers.Package, token string) (*schema.Resource, error) {
	described, err := schemaOf(ctx, pkg)
	if err != nil {
		return nil, err
	}
	name, own := urn.Package(token), token[strings.LastIndex(token, ":")+1:]
	found, err := schema.ResolveResource(described, token)
	for _, other := range []string{strings.TrimPrefix(strings.ToLower(own), name), name + own} {
		if err == nil {
			break
		}
		if again, missing := schema.ResolveResource(described, name+":"+other); missing == nil {
			return again, nil
		}
	}
	return found, err
}

// withNewTypes renames the records whose type has changed, and their descendants.
func withNewTypes(current *state.State, entry state.Entry) state.Entry {
	changed := map[state.Key]*state.Record{}
	for _, record := range entry.Put {
		changed[record.Key] = record
	}
	renamed := map[urn.URN]urn.URN{}
	rename := func(u urn.URN) urn.URN {
		if to, found := renamed[u]; found {
			return to
		}
		return u
	}
	snapshot := current.Snapshot()
	for i, record := range snapshot.Put {
		if changed[record.Key] != nil {
			snapshot.Put[i] = changed[record.Key]
		}
		if u := record.URN; !record.Condemned && (snapshot.Put[i].Type != record.Type || rename(record.Parent) != record.Parent) {
			renamed[u] = urn.New(u.Stack(), u.Project(), rename(record.Parent), snapshot.Put[i].Type, u.Name())
		}
	}
	return snapshot.Renamed(rename)
}
