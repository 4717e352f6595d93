package engine

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// shortestInvented is the least length of a secret that a provider is taken to have made up.
// A shorter output is a word or a code, which other outputs hold for reasons of their own.
const shortestInvented = 8

// marker puts back the secret marks that a round trip through a provider loses. A value is
// secret if it sits where a secret input does, or if it holds the text of any secret that
// the provider has been given for this resource, now or earlier.
type marker struct {
	prior, next *state.Record
	known       secret.Set
	all         *secret.Set
	// open holds the inputs that the program gave and that its provider has not marked.
	open value.Value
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
		m.known.Add(prior.Inputs, m.telling(outputs), id)
		// What the program now gives in the open is no longer a secret.
		m.known.Release(next.Inputs)
	}
	m.known.Add(next.Inputs, next.ImportID, via.config)
	return m
}

// learn takes in secrets, but for what is recorded in clear anyway.
func (m *marker) learn(values ...value.Value) {
	m.known.Add(values...)
	m.known.Release(m.open)
}

// telling leaves out the short outputs that are secret by name.
func (m *marker) telling(outputs value.Value) value.Value {
	for _, name := range m.next.AdditionalSecretOutputs {
		if text := outputs.Get(name).Text(); text != "" && len(text) < shortestInvented {
			outputs = outputs.Without(name)
		}
	}
	return outputs
}

// complete returns record with the object's values.
func (m *marker) complete(record *state.Record, object providers.Object) *state.Record {
	record = record.Copy()
	record.Inputs, record.Native = copySecrecy(m.next.Inputs, object.Inputs.WithoutOrigins()).Sharing(m.next.Inputs), object.Native
	m.open = copySecrecy(record.Inputs, m.next.Inputs)
	record.ID = object.ID.SecretIf(slices.Contains(m.next.AdditionalSecretOutputs, "id"))
	if record.ID.IsNull() {
		record.ID = value.Unknown()
	}
	for _, name := range m.next.AdditionalSecretOutputs {
		if text := object.Outputs.Get(name).Text(); len(text) < shortestInvented {
			var brief secret.Set
			brief.Add(value.String(text).Secret())
			record.ID = brief.Mark(record.ID)
		}
	}
	m.learn(record.ID)
	record.Outputs = m.after(object.Outputs.WithoutOrigins()).Sharing(record.Inputs)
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
	if m.next.Type == urn.StackReferenceType { // what is open here is open in the other stack
		return outputs
	}
	m.learn(m.telling(outputs))
	if outputs.IsSecret() {
		return outputs
	}
	return outputs.WithChildren(m.known.Mark) // its own keys are the names of properties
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
