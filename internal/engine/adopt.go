package engine

import (
	"fmt"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// fetch finds an object that the resource's record does not track.
func (t *task) fetch(id, hints value.Value) (*providers.Object, error) {
	if id = id.WithoutOrigins(); id.Text() == "" {
		return nil, fmt.Errorf("an ID must be a string that is not empty, and this is %s", id)
	}
	id = value.String(id.Text()).SecretIf(id.IsSecret())
	object, err := t.caller().find(id, hints)
	if err == nil && object == nil {
		err = fmt.Errorf("no object has the ID %s", id)
	}
	return object, err
}

// findImport returns the record of the object that the `import` option names, unless the
// resource manages that object already.
func (t *task) findImport() (*state.Record, error) {
	id := t.goal.Import.WithoutOrigins()
	if id.IsNull() {
		return nil, nil
	}
	if existing := t.existing(); existing != nil && id.Text() != "" && (existing.ImportID.Text() == id.Text() || existing.ID.Text() == id.Text()) {
		return nil, nil
	}
	if t.via.config.ContainsUnknown() {
		return nil, fmt.Errorf("it cannot be imported until its provider's configuration is known: update %s first", t.next.Provider.URN.Name())
	}
	object, err := t.fetch(id, value.Null())
	if err != nil {
		return nil, err
	}
	// IDs are often the secret itself, as with a password.
	t.next.ImportID = id
	imported := t.marker(nil, t.next, t.via).completeFound(newObject(t.prior, t.next), *object)
	t.next.ImportID = imported.ImportID
	switch existing := t.existing(); {
	case existing == nil:
	case existing.ID.Equal(object.ID) && object.ID.Text() != providers.NoID:
		return nil, nil // another spelling of the same ID
	case existing.Protect && t.next.Protect:
		return nil, plan.Protected(existing, "replace it with an imported object")
	}
	return imported, nil
}

// takeOver records an imported object, which the rest of the task then treats as its prior.
func (t *task) takeOver(imported *state.Record) error {
	step := t.step(event.Import, imported)
	step.After, t.changed = imported.Inputs, true
	if t.replaced = t.existing() != nil; t.replaced {
		step.Reason = "it takes the place of the object with the ID " + t.prior.ID.String()
		if err := t.vetDisplacement(); err != nil {
			return err
		}
	}
	if err := t.store(step, t.supersedeVisibly); err != nil {
		return err
	}
	t.prior = imported
	return nil
}

// vetDisplacement vets the loss of the resource's object to one that exists already.
func (t *task) vetDisplacement() error {
	step := t.removalStep(t.prior)
	step.Op, step.URN = event.DeleteReplaced, t.urn
	return t.vet(step)
}

// supersedeVisibly is supersede for a step that does not itself say that an object is deleted.
func (t *task) supersedeVisibly(next *state.Record) state.Entry {
	entry := t.supersede(next)
	for _, record := range entry.Put[1:] {
		if t.declaration != nil {
			t.log.displaced[record.Key] = next.Key
		}
		delete(t.log.superseded, record.Key)
	}
	return entry
}

// settleLookup reads an object that the program does not manage.
func (t *task) settleLookup() error {
	// A rollback goes by what was read then, unless the ID has been rewired.
	earlier := t.earlier()
	if earlier != nil && !earlier.ID.Equal(t.goal.Get) {
		earlier = nil
	}
	// What becomes of the recorded object and its followers depends on the ID, so a preview that can find that out does.
	premature := earlier == nil && t.awaitsChanges(t.needs)
	unchanged := func(id value.Value) bool { return t.prior == nil || (t.prior.External && t.prior.ID.Equal(id)) }
	if earlier == nil && (t.goal.Get.IsUnknown() || t.goal.Inputs.ContainsUnknown() || t.via.config.ContainsUnknown() || (premature && unchanged(t.goal.Get))) {
		return t.settleUnknown()
	}
	if err := t.via.ready(t.ctx); err != nil {
		return t.providerFailed(t.via, err)
	}
	withInputs(t.next, t.goal.Inputs)
	var object *providers.Object
	var err error
	if earlier != nil {
		if object = earlier.Object(); !t.Return.Survives(earlier) { // the state has not watched it since
			if _, err := t.fetch(t.goal.Get, t.next.Inputs); err != nil {
				return err
			}
		}
	} else if object, err = t.fetch(t.goal.Get, t.next.Inputs); premature && !isInterruption(err) && (err != nil || unchanged(object.ID)) {
		return t.settleUnknown()
	} else if err != nil {
		return err
	}
	t.next.External, object.Inputs = true, t.next.Inputs
	// What another stack's preview cannot tell yet is as open as a change in this one.
	t.changed = t.changed || (t.preview && !t.Validating && t.goal.Type == urn.StackReferenceType && object.Outputs.ContainsUnknown())
	object.ID = object.ID.SecretIf(t.goal.Get.IsSecret())
	next, entry, reason := newObject(t.prior, t.next), t.supersedeVisibly, ""
	switch {
	case t.prior != nil && !t.prior.PendingReplacement && t.prior.ID.Equal(object.ID):
		if next, entry = succeeding(t.prior, t.next), t.put; !t.prior.External {
			reason = "it is no longer managed, and stays as it is"
		}
	case t.existing() != nil && t.prior.Protect:
		return plan.Protected(t.prior, removing(t.retains(t.prior))+", since `get` names another object")
	case t.existing() != nil:
		if err := t.vetDisplacement(); err != nil {
			return err
		}
	}
	if earlier != nil {
		next.Created, next.Generation = earlier.Created, earlier.Generation
	}
	step := t.step(event.Read, t.withObject(next, *object))
	if step.After, step.Reason = step.Next.Outputs, reason; t.prior != nil {
		step.Before = t.prior.Outputs
	}
	return t.store(step, entry)
}
