package terraform

import (
	"context"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

func (p *provider) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	r, err := p.recorded(request.URN, request.Prior)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.bound(ctx, "read", request.Timeouts.Read, request.Prior.Inputs)
	defer cancel()
	prior, err := r.load(ctx, request.Prior)
	if err != nil {
		return nil, err
	}
	current, err := r.read(ctx, prior, request.Timeouts)
	if err != nil || current.attributes.IsNull() {
		return nil, err
	}
	inputs, before, after := request.Prior.Inputs, prior.attributes, current.attributes
	if current.legacy && !before.Equal(after) {
		current.attributes = r.shape.keepEmpties(before, after)
		config, _ := r.shape.toRaw(inputs)
		before, after = r.shape.withoutNoise(before, after, config)
	}
	object, err := r.object(current, inputs)
	object.Before, object.After, object.Shape = r.shown(before, inputs), r.shown(after, inputs), r.kind.schema.Outputs
	return object, err
}

// read gives null attributes for an object that is gone.
func (r resource) read(ctx context.Context, prior state, timeouts providers.Timeouts) (state, error) {
	lent := r.lend(providers.Timeouts{Read: timeouts.Read}, prior.attributes)
	var reply tfplugin.ReadResource_Response
	if err := r.call(ctx, "ReadResource", &tfplugin.ReadResource_Request{
		TypeName: r.kind.tfName, CurrentState: r.shape.encode(lent.into(r.shape, prior.attributes)), Private: lent.intoPrivate(prior.private),
		CurrentIdentity: prior.identity, ProviderMeta: r.catalog.meta, ClientCapabilities: clientCapabilities(),
	}, &reply); err != nil {
		return state{}, err
	}
	// Only an explicit null says that an object is gone.
	if wire := reply.GetNewState(); len(wire.GetMsgpack())+len(wire.GetJson()) == 0 {
		return state{}, r.fault(problems{{text: "the reply to a read has none"}}, "state")
	}
	attributes, err := r.decodeState(reply.GetNewState())
	return state{attributes: lent.outOf(attributes), private: reply.GetPrivate(), identity: reply.GetNewIdentity()}.inheriting(prior), err
}

func (p *provider) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	r, err := p.resource(request.URN, request.Type)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.bound(ctx, "read", request.Timeouts.Read, request.Hints)
	defer cancel()
	var reply tfplugin.ImportResourceState_Response
	if err := r.call(ctx, "ImportResourceState", &tfplugin.ImportResourceState_Request{
		TypeName: r.kind.tfName, Id: request.ID.Text(), ClientCapabilities: clientCapabilities(),
	}, &reply); err != nil {
		return nil, err
	}
	// Some imports bring along related objects of other types.
	matches := slices.DeleteFunc(reply.GetImportedResources(), func(i *tfplugin.ImportResourceState_ImportedResource) bool {
		return i.GetTypeName() != r.kind.tfName
	})
	if len(matches) > 1 {
		return nil, diag.Diagnostic{URN: r.urn, Message: fmt.Sprintf("%s found %d objects under this ID, and a resource is one", p.process.label, len(matches))}
	}
	if len(matches) == 0 {
		return nil, nil
	}
	found := state{private: matches[0].GetPrivate(), identity: matches[0].GetIdentity()}
	if found.attributes, err = r.decodeState(matches[0].GetState()); err != nil || found.attributes.IsNull() {
		return nil, err
	}
	if found.attributes, err = r.hinted(found.attributes, request.Hints); err != nil {
		return nil, err
	}
	if found, err = r.read(ctx, found, request.Timeouts); err != nil || found.attributes.IsNull() {
		return nil, err
	}
	object, err := r.object(found, r.shape.fromRaw(found.attributes, r.undeclared))
	object.ID = object.ID.SecretIf(request.ID.IsSecret())
	return object, err
}

// hinted fills attributes that the import left unset.
func (r resource) hinted(attributes, hints value.Value) (value.Value, error) {
	if hints.Len() == 0 {
		return attributes, nil
	}
	raw, err := r.config(hints)
	raw = r.withoutWriteOnly(raw)
	return r.shape.rebuild(attributes, func(c part) value.Value {
		if hint := raw.Get(c.step.Key); unset(c.field, c.value) && !hint.ContainsUnknown() {
			return hint
		}
		return c.value
	}), err
}

// undeclared matches what a program would not write: what the provider alone sets, and what it
// would fill in the same if left out.
func (r resource) undeclared(f *field, v value.Value) bool {
	return !f.configurable() || unset(f, v) || (f.computed && (isEmpty(v) || f == r.kind.id))
}
