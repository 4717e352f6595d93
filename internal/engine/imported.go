package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// settleImport finds one of the run's Imports, and the inputs that declare it.
func (t *task) settleImport() error {
	if err := t.via.ready(t.ctx); err != nil {
		return t.providerFailed(t.via, err)
	}
	found, err := t.findImport()
	if err != nil {
		return err
	}
	if err := t.refuseSecondRecord(found); err != nil {
		return err
	}
	// No program says which inputs are secret, so any secret of the stack is looked for.
	found.Inputs, found.Outputs = spreadTopMarks(found.Inputs).WithChildren(t.Secrets.Mark), found.Outputs.WithChildren(t.Secrets.Mark)
	wanted := t.Imports.byGoal[t.goal]
	wanted.Implementation = t.via.pkg.Implementation()
	if wanted.Inputs, err = t.declaringInputs(wanted, found); err != nil {
		return err
	}
	proposal, err := t.tryInputs(found, wanted.Inputs)
	switch {
	case isInterruption(err):
		return err
	case err != nil:
		t.warnOfMismatch("its provider does not accept the declaration as it is: " + err.Error())
	case proposal.Changed || len(proposal.Unconfirmed) > 0:
		t.warnOfMismatch(describeMismatch(proposal))
	default:
		found = t.marker(found, found, t.via).completeFound(found, proposal.Object)
	}
	step := t.step(event.Import, found)
	step.After, step.Declared, t.changed = wanted.Inputs, wanted.Inputs, true
	if err := t.vet(step); err != nil {
		return err
	} else if err := t.note(storing(step, t.put)); err != nil {
		return err
	}
	t.Secrets.Add(found.ID, found.Inputs, found.Outputs, wanted.Inputs)
	wanted.step = step
	return nil
}

// finishImport shows an import once all are found, since it may hold the secret of any other.
func (r *run) finishImport(wanted *Import) error {
	step, mark := wanted.step, r.Secrets.Mark
	wanted.Inputs = wanted.Inputs.WithChildren(mark)
	record := step.Next.Copy()
	record.ID, record.ImportID = mark(record.ID), mark(record.ImportID)
	record.Inputs, record.Outputs = record.Inputs.WithChildren(mark), record.Outputs.WithChildren(mark)
	step.Next, step.After, step.Declared = record, wanted.Inputs, wanted.Inputs
	defer r.finish(step)
	return r.note(func() state.Entry { return state.Entry{Put: []*state.Record{record}} })
}

// declaringInputs are those that the user named, or else those that the provider says match the object.
func (t *task) declaringInputs(wanted *Import, found *state.Record) (value.Value, error) {
	described, err := schema.ResolveResource(wanted.Schema, found.Type)
	if err != nil {
		return value.Value{}, err
	}
	inputs := found.Inputs
	if len(wanted.Properties) == 0 {
		inputs, err = query(t.caller(), callpolicy.Plan, func(ctx context.Context) (value.Value, error) {
			return contained(func() (value.Value, error) { return providers.Declare(ctx, t.via.Provider, t.urn, found.Object()) })
		})
	}
	inputs = spreadTopMarks(copySecrecy(found.Inputs, inputs)).WithChildren(t.Secrets.Mark)
	inputs = value.Map(slices.DeleteFunc(slices.Clone(inputs.Fields()), func(f value.Field) bool {
		return f.Value.IsNull() || described.Inputs.Property(f.Key) == nil || (len(wanted.Properties) > 0 && !slices.Contains(wanted.Properties, f.Key))
	})...)
	return markDeclared(inputs, described.Inputs), err
}

// markDeclared marks what the schema calls secret, and drops a plugin's bookkeeping.
func markDeclared(v value.Value, shape *schema.Type) value.Value {
	if v.Kind() == value.KindMap {
		v = v.Without("__defaults")
	}
	if shape == nil || shape.Kind != schema.Object || v.Kind() != value.KindMap {
		if shape != nil && shape.Kind != schema.Object {
			shape = shape.Elem
		}
		return v.WithChildren(func(child value.Value) value.Value { return markDeclared(child, shape) })
	}
	for _, field := range v.Fields() {
		if p := shape.Property(field.Key); p != nil && !field.Value.IsNull() {
			v = v.With(field.Key, markDeclared(field.Value, p.Type).SecretIf(p.Secret || p.WriteOnly))
		}
	}
	return v
}

// tryInputs plans what a program that declares these inputs would do to a record.
func (t *task) tryInputs(record *state.Record, inputs value.Value) (*providers.Plan, error) {
	validated, err := t.caller().validate(inputs)
	if err != nil {
		return nil, err
	}
	return t.caller().plan(providers.PlanRequest{Prior: record.Object(), Inputs: validated.Inputs, Preview: true, Seed: t.seed()})
}

func describeMismatch(proposal *providers.Plan) string {
	verb, names := "update", []string{}
	for _, path := range proposal.Replace {
		verb, names = "replace", append(names, path[0].Key)
	}
	for _, field := range slices.Concat(proposal.Before.Fields(), proposal.After.Fields()) {
		if after := proposal.After.Get(field.Key); verb == "update" && !after.IsUnknown() && !after.Equal(proposal.Before.Get(field.Key)) {
			names = append(names, field.Key)
		}
	}
	message := "with this declaration, its provider would " + verb + " it"
	if slices.Sort(names); len(names) > 0 {
		message += ", because of " + strings.Join(slices.Compact(names), ", ")
	}
	return message
}

func (t *task) warnOfMismatch(message string) {
	t.Report(t.place(diag.Diagnostic{
		Severity: diag.Warning, Message: message,
		Hint: "Complete the declaration, or give it `ignoreChanges`, and read `corbel preview` before the next update.",
	}))
}

// trackingIdentity goes by the ID that an object was imported with, if its own tells nothing.
func trackingIdentity(record *state.Record) identity {
	if id := identityOf(record); providers.Identifies(id.id) {
		return id
	}
	return identity{record.Type, record.ImportID.Text()}
}

// track notes a record's object, and returns the records that had its identity before.
func (all *Imports) track(record *state.Record) []*state.Record {
	id := trackingIdentity(record)
	if !record.HasObject() || record.External || id.id == "" {
		return nil
	}
	earlier := slices.Clip(all.tracked[id])
	all.tracked[id] = append(earlier, record)
	return earlier
}

// refuseSecondRecord keeps an object from having two records, of which either could delete it.
func (t *task) refuseSecondRecord(found *state.Record) (err error) {
	for _, other := range locked(t.run, func() []*state.Record { return t.Imports.track(found) }) {
		// Two regions or accounts can each have an object with this ID.
		same := t.providerOf(other).Inputs.Equal(t.via.config)
		if !same {
			if same, err = t.isSameObject(found, other); err != nil {
				return err
			}
		}
		if same {
			return diag.Diagnostic{
				Message: fmt.Sprintf("its object is also that of %s, and an object can have only one record", other.URN.Name()),
				Hint:    "`corbel state rename` gives a resource another name.",
			}
		}
	}
	return nil
}
