package terraform

import (
	"cmp"
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

// change is the Handle of a plan. Its values hold the loan's timeouts.
type change struct {
	prior, config *tfplugin.DynamicValue
	planned       state
	loan          loan
	// former is the object that the plan starts from, and recorded its attributes.
	former   *providers.Object
	recorded value.Value
}

func (p *provider) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	r, err := p.resource(request.URN, request.Type)
	if err != nil {
		return nil, err
	}
	config, err := r.config(request.Inputs)
	if err != nil {
		return nil, err
	}
	var prior state
	var replaced *change
	if request.Prior != nil {
		if prior, err = r.load(ctx, request.Prior); err != nil {
			return nil, err
		}
		if len(request.IgnoreChanges) > 0 {
			config = r.shape.without(r.ignoring(request.IgnoreChanges, prior.attributes, config), func(f *field) bool { return !f.configurable() })
		}
	} else if request.Replaces != nil {
		if first, ours := request.Replaces.Handle.(*change); ours {
			prior.private, replaced = first.planned.private, first
		}
	}

	c := &change{loan: r.lend(request.Timeouts, config), former: request.Prior, recorded: prior.attributes}
	before, config := c.loan.into(r.shape, prior.attributes), c.loan.into(r.shape, config)
	c.prior, c.config = r.shape.encode(before), r.shape.encode(config)
	proposed := c.config
	if request.Prior != nil {
		proposed = r.shape.encode(r.shape.propose(before, config))
	}
	var reply tfplugin.PlanResourceChange_Response
	if err := r.call(ctx, "PlanResourceChange", &tfplugin.PlanResourceChange_Request{
		TypeName: r.kind.tfName, PriorState: c.prior, ProposedNewState: proposed, Config: c.config, PriorPrivate: prior.private,
		PriorIdentity: prior.identity, ProviderMeta: p.catalog.meta, ClientCapabilities: clientCapabilities(),
	}, &reply); err != nil {
		return nil, err
	}
	after, err := r.checkedPlan(&reply, before, config)
	if err != nil {
		return nil, err
	}
	legacy := reply.GetLegacyTypeSystem()
	if legacy && request.Prior != nil {
		// The older SDK can plan changes that the configuration does not ask for.
		after = r.ignoring(request.IgnoreChanges, before, after)
	}
	c.planned = state{attributes: after, private: reply.GetPlannedPrivate(), identity: reply.GetPlannedIdentity(), legacy: legacy}

	plan := &providers.Plan{Changed: true, Shape: r.kind.schema.Outputs, Handle: c}
	if request.Prior != nil {
		plan.Replace = r.replacements(reply.GetRequiresReplace(), before, after)
		plan.Changed = len(plan.Replace) > 0 || after.ContainsUnknown() || !r.shape.same(before, after)
	}
	if !plan.Changed {
		prior.legacy = legacy
		object, err := r.object(prior, request.Inputs)
		plan.Object, plan.Before = *object, r.shown(prior.attributes, request.Inputs, request.Prior.Inputs)
		plan.After = plan.Before
		return plan, err
	}
	after = c.loan.outOf(after)
	plan.Object = r.expected(state{attributes: after}, request.Inputs)
	from := cmp.Or(replaced, c)
	var priorInputs value.Value
	if before = from.recorded; from.former != nil {
		priorInputs = from.former.Inputs
	}
	if r.kind.hasWriteOnly {
		priorConfig, _ := r.shape.toRaw(priorInputs)
		before, after = r.shape.withWriteOnly(before, priorConfig), r.shape.withWriteOnly(after, config)
	}
	if legacy {
		// An update that is all noise is still a change, and shows as it is.
		if quietBefore, quietAfter := r.shape.withoutNoise(before, after, config); request.Prior == nil || !quietBefore.Equal(quietAfter) {
			before, after = quietBefore, quietAfter
		}
	}
	if plan.After = r.shown(after, request.Inputs, priorInputs); from.former != nil {
		plan.Before = r.shown(before, request.Inputs, priorInputs)
	}
	return plan, nil
}

func (r resource) checkedPlan(reply *tfplugin.PlanResourceChange_Response, prior, config value.Value) (value.Value, error) {
	planned, err := r.decode(reply.GetPlannedState(), "plan")
	if err != nil {
		return planned, err
	}
	if absent(planned) {
		return planned, r.fault(problems{{text: "it planned no object"}}, "plan")
	}
	planned = r.withoutWriteOnly(planned)
	var found problems
	found.checkPlanned(r.shape, prior, r.withoutWriteOnly(config), planned, make(value.Path, 0, 8))
	return planned, r.tolerate(found, "plan", reply.GetLegacyTypeSystem()).Err()
}

func (r resource) ignoring(paths []value.Path, prior, desired value.Value) value.Value {
	for _, path := range paths {
		desired = r.shape.restore(prior, desired, path)
	}
	return desired
}

func (r resource) replacements(required []*tfplugin.AttributePath, prior, planned value.Value) (paths []value.Path) {
	newID := false
	for _, attribute := range required {
		raw := rawPath(attribute)
		switch path := r.shape.corbelPath(raw); {
		case !r.shape.forcesReplacement(prior, planned, raw):
		case slices.Equal(raw, value.KeyPath("id")) && planned.Get("id").IsUnknown():
			newID = true
		case !slices.ContainsFunc(paths, func(other value.Path) bool { return slices.Equal(other, path) }):
			paths = append(paths, path)
		}
	}
	// The older SDK adds the ID to every replacement, of which it is an effect and no cause.
	if newID && len(paths) == 0 {
		paths = append(paths, r.shape.corbelPath(value.KeyPath("id")))
	}
	return paths
}

// shown is a state as a diff shows it. What is secret in any of the inputs is secret in it.
func (r resource) shown(attributes value.Value, inputs ...value.Value) value.Value {
	v := r.shape.fromRaw(attributes, unset).Without("id")
	for _, given := range inputs {
		v = r.shape.markSets(given, v, false)
	}
	return v
}

// withWriteOnly puts config's write-only values, which no state holds, into one that is to be shown.
func (t *typ) withWriteOnly(v, config value.Value) value.Value {
	if t.kind == kindSet { // sets hold none
		return v
	}
	return t.rebuild(v, func(c part) value.Value {
		if c.field != nil && c.field.writeOnly {
			return child(config, c.step)
		}
		return c.typ.withWriteOnly(c.value, child(config, c.step))
	})
}
