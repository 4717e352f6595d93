package engine

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// marker puts back the secret marks that a round trip through a provider loses. A value is
// secret if it sits where a secret input does, or if it holds the text of any secret that
// the provider has been given for this resource, now or earlier.
type marker struct {
	prior, next *state.Record
	known       secret.Set
	all         *secret.Set
}

func (e *Engine) marker(prior, next *state.Record, via *instance) *marker {
	m := &marker{prior: prior, next: next, all: e.Secrets}
	if prior != nil {
		outputs, id := prior.Outputs, prior.ID
		for _, name := range prior.AdditionalSecretOutputs {
			if slices.Contains(next.AdditionalSecretOutputs, name) {
				continue
			}
			if outputs = outputs.Without(name); name == "id" {
				id = value.Null()
			}
		}
		m.known.Add(prior.Inputs, outputs, id)
		// What the program now gives in the open is no longer a secret.
		m.known.Release(next.Inputs)
	}
	m.known.Add(next.Inputs, next.ImportID, via.config)
	return m
}

// complete returns record with the object's values.
func (m *marker) complete(record *state.Record, object providers.Object) *state.Record {
	record = record.Copy()
	record.Inputs, record.Native = copySecrecy(m.next.Inputs, object.Inputs.WithoutOrigins()), object.Native
	record.ID = object.ID.SecretIf(slices.Contains(m.next.AdditionalSecretOutputs, "id"))
	if record.ID.IsNull() {
		record.ID = value.Unknown()
	}
	m.known.Add(record.ID)
	record.Outputs = m.after(object.Outputs.WithoutOrigins())
	record.ID, record.ImportID = m.known.Mark(record.ID), m.known.Mark(record.ImportID)
	m.all.Add(record.ID, record.Outputs)
	return record
}

// completeFound is complete for an object whose inputs come from its provider.
func (m *marker) completeFound(record *state.Record, object providers.Object) *state.Record {
	record = m.complete(record, object)
	record.Inputs = m.known.Mark(record.Inputs)
	return record
}

// after marks what a provider says the object is, or will be.
func (m *marker) after(outputs value.Value) value.Value {
	outputs = copySecrecy(m.next.Inputs, outputs)
	for _, name := range m.next.AdditionalSecretOutputs {
		if output, found := outputs.Lookup(name); found {
			outputs = outputs.With(name, output.Secret())
		}
	}
	m.known.Add(outputs)
	return m.known.Mark(outputs)
}

// before marks what a provider says the object was.
func (m *marker) before(outputs value.Value) value.Value {
	if m.prior != nil {
		outputs = copySecrecy(m.prior.Outputs, copySecrecy(m.prior.Inputs, outputs))
	}
	return m.after(outputs)
}

// copySecrecy marks the places in to that are secret in from. Where the two differ in shape,
// it errs toward secrecy.
func copySecrecy(from, to value.Value) value.Value {
	switch {
	case to.IsSecret() || to.IsNull() || !from.ContainsSecret():
		return to
	case from.IsSecret() || from.Kind() != to.Kind():
		return to.Secret()
	case from.Kind() == value.KindMap:
		for _, field := range from.Fields() {
			if entry, found := to.Lookup(field.Key); found && field.Value.ContainsSecret() {
				to = to.With(field.Key, copySecrecy(field.Value, entry))
			}
		}
		return to
	case from.Kind() == value.KindList && from.Len() == to.Len():
		items := make([]value.Value, to.Len())
		for i, item := range to.Items() {
			items[i] = copySecrecy(from.Items()[i], item)
		}
		return value.List(items...).MarkedLike(to)
	case from.Identical(to):
		return to
	}
	return to.Secret()
}
