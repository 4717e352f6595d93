package plan

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Return is the way from the state that a rollback finds to an earlier one. It never changes.
type Return struct {
	// From is the state that the rollback finds, and Target the one that it wants.
	From, Target *state.State
	// Undo says that all that lies between is a failed update, whose steps are taken back in reverse.
	Undo bool

	// now and then lead between the two names of a renamed resource.
	now, then map[urn.URN]urn.URN
	deleted   Deleted
	// forgotten holds the type and ID of each target object that left the state undeleted.
	forgotten map[[2]string]bool
}

// Deleted holds the objects that a provider was told to delete, and did.
type Deleted map[object]bool

type object struct {
	id      string
	created int64
}

// objectOf goes by the time of creation where there is one, since an update can change an ID.
func objectOf(record *state.Record) object {
	if record.Created.IsZero() {
		return object{id: record.ID.Text()}
	}
	return object{created: record.Created.UnixNano()}
}

// Note takes in an entry that is about to be applied to before.
func (d Deleted) Note(entry state.Entry, before *state.State) {
	if ended := before.Operation(entry.End); ended == nil || ended.Action != state.Deleting {
		return
	}
	keys := slices.Clone(entry.Remove)
	for _, record := range entry.Put {
		if record.PendingReplacement {
			keys = append(keys, record.Key)
		}
	}
	for _, key := range keys {
		if record := before.Get(key); record != nil {
			d[objectOf(record)] = true
		}
	}
}

// SameObject reports whether two records of one resource, from different times, have one object.
func SameObject(earlier, later *state.Record) bool {
	if earlier == nil || later == nil || earlier.PendingReplacement || later.PendingReplacement || earlier.External != later.External {
		return false
	}
	sameID := earlier.ID.Equal(later.ID)
	return (earlier.Created.Equal(later.Created) && (sameID || !earlier.Created.IsZero())) || (sameID && !later.ImportID.IsNull())
}

// NewReturn pairs up the resources of two states. deleted covers what lies between them.
func NewReturn(from, target *state.State, deleted Deleted, undo bool) (*Return, error) {
	b := &Return{
		From: from, Target: target, Undo: undo, deleted: deleted,
		now: map[urn.URN]urn.URN{}, then: map[urn.URN]urn.URN{}, forgotten: map[[2]string]bool{},
	}
	problems := switchedPackages(from, target)
	for _, earlier := range target.Records() {
		// A key can be used again once its record is gone, so it proves nothing alone.
		later := from.Get(earlier.Key)
		if earlier.Condemned || later == nil || later.Condemned || later.URN == earlier.URN ||
			(!earlier.Created.Equal(later.Created) && !slices.Contains(later.Aliases, earlier.URN) && !b.hasObjectOf(later.URN, earlier)) {
			continue
		}
		b.now[earlier.URN], b.then[later.URN] = later.URN, earlier.URN
		if from.Live(earlier.URN) != nil || target.Live(later.URN) != nil {
			problems = append(problems, diag.Diagnostic{
				URN: earlier.URN, Message: fmt.Sprintf("it has been renamed to %s, and one of the two names has belonged to another resource", later.URN.Name()),
				Hint: "Roll back one update at a time, or free the name with `corbel state rename`.",
			})
		}
	}
	for _, earlier := range target.Records() {
		if b.Forgotten(earlier) && providers.Identifies(earlier.ID.Text()) {
			b.forgotten[[2]string{earlier.Type, earlier.ID.Text()}] = true
		}
	}
	return b, problems.Err()
}

// switchedPackages refuses records of another implementation than a package has today.
func switchedPackages(from, target *state.State) (problems diag.List) {
	sources := map[string]string{}
	for _, record := range from.Records() {
		if record.IsProvider() {
			sources[record.Type] = record.Package.Source
		}
	}
	for _, record := range target.Records() {
		if today, found := sources[record.Type]; found && today != record.Package.Source {
			delete(sources, record.Type)
			problems = append(problems, diag.Errorf(diag.Pos{}, "the %s package was %s then, and is %s now", urn.Package(record.Type), record.Package.Source, today).
				WithHint("Pick an update after the switch."))
		}
	}
	return problems
}

func (b *Return) hasObjectOf(u urn.URN, earlier *state.Record) bool {
	return slices.ContainsFunc(b.From.Generations(u), func(later *state.Record) bool { return SameObject(earlier, later) })
}

// Now is the name that a resource of the target has in From.
func (b *Return) Now(u urn.URN) urn.URN {
	if renamed, found := b.now[u]; found {
		return renamed
	}
	return u
}

// Then is the name that a resource of From has in the target.
func (b *Return) Then(u urn.URN) urn.URN {
	if renamed, found := b.then[u]; found {
		return renamed
	}
	return u
}

// Earlier finds the target's record, live or condemned, of a record's object, or returns nil.
func (b *Return) Earlier(record *state.Record) *state.Record {
	for _, earlier := range b.Target.Generations(b.Then(record.URN)) {
		if SameObject(earlier, record) {
			return earlier
		}
	}
	return nil
}

// Survives reports whether From still tracks the object of a target's record.
func (b *Return) Survives(earlier *state.Record) bool {
	return b.hasObjectOf(b.Now(earlier.URN), earlier)
}

// Forgotten reports whether the object of a target's record left the state without being deleted.
func (b *Return) Forgotten(earlier *state.Record) bool {
	return earlier.HasObject() && !earlier.External && !earlier.Condemned && !b.Survives(earlier) && !b.deleted[objectOf(earlier)]
}

// Releases reports whether a record's object was found, not made, since the target, so that
// going back must leave it in place. A nil *Return releases nothing.
func (b *Return) Releases(record *state.Record) bool {
	return b != nil && record.HasObject() && !record.External && b.Earlier(record) == nil &&
		(!record.ImportID.IsNull() || b.forgotten[[2]string{record.Type, record.ID.Text()}])
}

// StaleFollows is what a recreated record follows if it has the target's very inputs, and lay there in
// an earlier object of its container. Otherwise, and for a nil *Return, it is nil.
func (b *Return) StaleFollows(record *state.Record) map[urn.URN]int {
	if b == nil {
		return nil
	}
	earlier, container := b.Target.Live(record.URN), b.Target.Live(record.DeletedWith)
	if earlier == nil || container == nil || liesIn(earlier, container) || !earlier.Inputs.Equal(record.Inputs) {
		return nil
	}
	return earlier.Follows
}

// Copies warns of each resource of a rollback's preview that does not get its earlier object back.
func (b *Return) Copies(steps []*event.Step) (warnings diag.List) {
	for _, step := range steps {
		if step.Refresh || step.Next == nil || !step.Next.HasObject() || step.Next.External {
			continue
		}
		warning := diag.Diagnostic{Severity: diag.Warning, URN: step.URN}
		switch earlier := b.Target.Live(step.URN); {
		case step.Op == event.Create, step.Op == event.Replace:
			warning.Message = "it comes back empty: this is a new object, without the data that the earlier one held"
		case earlier != nil && step.Op == event.Update && !SameObject(earlier, step.Next):
			warning.Message = "its earlier object is gone, so today's is changed to match"
		default:
			continue
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// Irreversible warns of each step of a preview that a rollback after a failure would not undo.
func Irreversible(steps []*event.Step, forecast *Forecast) (warnings diag.List) {
	for _, step := range steps {
		if why := irreversible(step, forecast); why != "" && !step.Refresh {
			warnings = append(warnings, diag.Diagnostic{Severity: diag.Warning, URN: step.URN, Message: "a rollback cannot undo this: " + why})
		}
	}
	return warnings
}

func irreversible(step *event.Step, forecast *Forecast) string {
	had := step.Prior != nil && step.Prior.HasObject() && !step.Prior.External
	makes := (step.Op == event.Create || step.Op == event.Replace) && step.Next.HasObject()
	switch {
	case had && !step.Retained && (step.DeleteFirst || forecast.GoesEarly(step.Prior.Key)):
		return "it is deleted before the update is over, and would come back as a new, empty object"
	case had && !step.Retained && step.Op == event.Delete:
		return "it is deleted last, once all else has succeeded, and the update is final from then on"
	case makes && step.Next.Protect:
		return "the new object is protected, and would stay"
	case makes && step.Next.RetainOnDelete:
		return "the new object has retainOnDelete, and would only be forgotten"
	case had && step.Op == event.Update && forecast.imports[step.URN] != nil:
		return "the imported object would be forgotten, and keep these changes"
	case had && step.Op == event.Update:
		if path := overwrittenAsset(step.Prior.Inputs, step.Next.Inputs); path != "" {
			return fmt.Sprintf("the earlier content of %s is not kept", path)
		}
	}
	return ""
}

// overwrittenAsset names a file that both sides take an asset from, with different content.
func overwrittenAsset(prior, next value.Value) string {
	hashes := map[string]string{}
	for node := range prior.Nodes() {
		if blob := node.Blob(); blob.Path+blob.URI != "" {
			hashes[blob.Path+blob.URI] = blob.Hash
		}
	}
	for node := range next.Nodes() {
		if blob := node.Blob(); hashes[blob.Path+blob.URI] != "" && hashes[blob.Path+blob.URI] != blob.Hash {
			return blob.Path + blob.URI
		}
	}
	return ""
}
