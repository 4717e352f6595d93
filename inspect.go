package corbel

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// Snapshot is what a stack holds. Where secrets were not asked for, each is an unknown value
// marked secret.
type Snapshot struct {
	// Resources has dependencies first.
	Resources []Resource
	// Outputs is a map.
	Outputs Value
	Doubts  []Doubt
}

// Resource is one tracked resource.
type Resource struct {
	URN, Type, Name, Parent string
	ID                      Value
	Protect, Tainted        bool
	// External resources are only read.
	External bool
	// Condemned is the old object of a replacement; PendingReplacement awaits its new one.
	Condemned, PendingReplacement bool
}

// Doubt is an operation whose outcome was never recorded, or that is still running.
type Doubt struct {
	URN, Type, Name string
	// Action is "creating", "updating" or "deleting".
	Action string
	Since  time.Time
	// Operation tells it from every other doubt, and can stand for its name in RecoverOptions.
	Operation string
	// Inputs are what a create was given, and ID is that of an object being updated or deleted.
	Inputs, ID Value
}

// Snapshot reads the stack's state. Only secrets need its key.
func (s *Stack) Snapshot(ctx context.Context, secrets bool) (*Snapshot, error) {
	current, err := s.load(ctx, secrets)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Outputs: current.Outputs(), Doubts: doubtsOf(current)}
	for _, record := range current.Ordered() {
		snapshot.Resources = append(snapshot.Resources, Resource{
			URN: string(record.URN), Type: record.Type, Name: record.URN.Name(), Parent: string(record.Parent), ID: record.ID,
			Protect: record.Protect, Tainted: record.Taint, External: record.External,
			Condemned: record.Condemned, PendingReplacement: record.PendingReplacement,
		})
	}
	return snapshot, nil
}

func doubtsOf(current *state.State) (doubts []Doubt) {
	for _, operation := range current.Pending() {
		record := operation.Record
		doubt := Doubt{
			URN: string(record.URN), Type: record.Type, Name: record.URN.Name(), Action: string(operation.Action), Since: operation.Since,
			Operation: operation.ID, Inputs: record.Inputs,
		}
		if operation.Action != state.Creating {
			doubt.ID = current.Get(record.Key).ID
		}
		doubts = append(doubts, doubt)
	}
	return doubts
}

// outputsOf reads another stack's outputs for a stack reference. That stack's key is needed
// only for its secret outputs; locked says why they could not be read.
func (w *Workspace) outputsOf(ctx context.Context, name string) (outputs value.Value, locked, err error) {
	parsed, err := w.parseStackName(name)
	if err != nil {
		return outputs, nil, err
	}
	other := &Stack{workspace: w}
	other.stored.Project, other.stored.Name = parsed.project, parsed.name
	if other.store, err = w.openStore(ctx); err == nil {
		err = other.find(ctx)
	}
	if err != nil {
		return outputs, nil, err
	}
	current, err := other.load(ctx, false)
	if err == nil && current.Outputs().ContainsSecret() {
		if _, locked = other.unlock(ctx); locked == nil {
			current, err = other.load(ctx, true)
		}
	}
	if err != nil {
		return outputs, nil, err
	}
	return current.Outputs(), locked, nil
}
