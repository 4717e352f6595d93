package corbel

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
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

// Update is one entry of a stack's history.
type Update struct {
	Number int
	// Kind is "update", "refresh", "destroy", "import", "rename", "edit" or "recover".
	Kind    string
	Message string
	// Result is "succeeded", "failed" or "in-progress". End is zero if the run never ended.
	Result string
	// Cancelled says that a failed run was asked to stop.
	Cancelled   bool
	Start, End  time.Time
	Changes     map[string]int
	Environment map[string]string
	// Config maps NAMESPACE:KEY to the value that the run had.
	Config Value
}

// History lists at most limit updates, newest first; 0 is no limit. Only secrets need the key.
func (s *Stack) History(ctx context.Context, limit int, secrets bool) ([]Update, error) {
	cipher, err := s.stateCipher(secrets)
	if err != nil {
		return nil, err
	}
	stored, err := journal.History(ctx, s.store, s.stored.ID, limit)
	if err != nil {
		return nil, err
	}
	holder, err := s.store.Holder(ctx, s.stored.ID)
	if err != nil {
		return nil, err
	}
	updates := make([]Update, len(stored))
	for i, update := range stored {
		if update.Result == journal.InProgress && holder == nil {
			update.Result = journal.Failed
		}
		updates[i] = Update{
			Number: update.Number, Kind: update.Kind, Message: update.Message, Result: update.Result, Start: update.Start, End: update.End,
			Changes: update.Changes, Environment: update.Environment, Cancelled: update.Cancelled,
		}
		if updates[i].Config, err = (value.Codec{Cipher: cipher}).Decode(update.Config); err != nil {
			return nil, err
		}
	}
	return updates, nil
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
		if _, locked = other.dataKey(); locked == nil {
			current, err = other.load(ctx, true)
		}
	}
	if err != nil {
		return outputs, nil, err
	}
	return current.Outputs(), locked, nil
}
