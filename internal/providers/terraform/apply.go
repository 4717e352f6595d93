package terraform

import (
	"context"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/flaky"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

func (p *provider) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	if request.Plan == nil {
		return p.delete(ctx, request)
	}
	c, ours := request.Plan.Handle.(*change)
	if !ours {
		return nil, errors.New("the plan was not made by a Terraform provider")
	}
	if request.Plan.Object.Inputs.ContainsUnknown() {
		return nil, errors.New("a plan with unknown inputs cannot be applied")
	}
	r, err := p.resource(request.URN, request.Plan.Object.Type)
	if err != nil {
		return nil, err
	}
	creating := request.Prior == nil
	operation, timeout := request.Timeout()
	ctx, cancel := r.bound(ctx, operation, timeout, request.Plan.Object.Inputs)
	defer cancel()
	actual, errs, err := r.apply(ctx, c)
	switch {
	case err != nil:
		return nil, err
	case actual.attributes.IsNull() && len(errs) > 0:
		return nil, flaky.Classify(errs)
	case actual.attributes.IsNull():
		// Typically the object was made, and could not be read back at once.
		return nil, inDoubt(fmt.Errorf("%s reported success for the %s, but returned no object", p.process.label, operation))
	case len(errs) == 0:
		var found problems
		found.checkApplied(r.shape, c.planned.attributes, actual.attributes, make(value.Path, 0, 8))
		errs = r.tolerate(found, "result", actual.legacy)
	}
	actual.attributes = c.loan.outOf(actual.attributes)
	object, err := r.object(actual, request.Plan.Object.Inputs)
	if err != nil {
		return nil, inDoubt(err)
	}
	object.Tainted = creating && len(errs) > 0
	return object, flaky.Classify(errs.Err())
}

func inDoubt(err error) error { return fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, err) }

// apply returns whatever state can be saved from the reply, and the errors that came with it.
// With err, there was no usable reply.
func (r resource) apply(ctx context.Context, c *change) (actual state, errs diag.List, err error) {
	var reply tfplugin.ApplyResourceChange_Response
	err = r.process.call(ctx, "ApplyResourceChange", &tfplugin.ApplyResourceChange_Request{
		TypeName: r.kind.tfName, PriorState: c.prior, PlannedState: r.shape.encode(c.planned.attributes), Config: c.config,
		PlannedPrivate: c.planned.private, PlannedIdentity: c.planned.identity, ProviderMeta: r.catalog.meta,
	}, &reply)
	if failed, ok := errors.AsType[*callError](err); ok && failed.sent {
		err = inDoubt(err)
	}
	if err != nil {
		return state{}, nil, err
	}
	errs = r.report(reply.GetDiagnostics())
	attributes, err := decodeUntyped(reply.GetNewState())
	if err != nil || (!attributes.IsNull() && attributes.Kind() != value.KindMap) {
		errs = append(errs, r.fault(problems{{text: "it is no object"}}, "result")...)
		return state{}, nil, inDoubt(errors.New(errs.Error())) // a wrapped diag.List would be shown without the doubt
	}
	attributes, found := r.shape.fit(attributes)
	var unknowns problems
	attributes = unknowns.settle(r.shape, r.withoutWriteOnly(attributes), nil)
	if len(errs) == 0 { // a failed change is expected to leave unknowns
		found = append(found, unknowns...)
	}
	actual = state{attributes, reply.GetPrivate(), reply.GetNewIdentity(), reply.GetLegacyTypeSystem()}
	return actual, append(errs, r.fault(found, "result")...), nil
}

func (p *provider) delete(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	r, err := p.recorded(request.URN, request.Prior)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.bound(ctx, "delete", request.Timeouts.Delete, request.Prior.Inputs)
	defer cancel()
	prior, err := r.load(ctx, request.Prior)
	if err != nil {
		return nil, err
	}
	c := &change{config: null(), loan: r.lend(request.Timeouts, prior.attributes)}
	c.prior = r.shape.encode(c.loan.into(r.shape, prior.attributes))
	c.planned = state{private: c.loan.intoPrivate(prior.private), identity: prior.identity}
	if p.catalog.capabilities.GetPlanDestroy() {
		var reply tfplugin.PlanResourceChange_Response
		if err := r.call(ctx, "PlanResourceChange", &tfplugin.PlanResourceChange_Request{
			TypeName: r.kind.tfName, PriorState: c.prior, ProposedNewState: null(), Config: null(), PriorPrivate: c.planned.private,
			PriorIdentity: prior.identity, ProviderMeta: p.catalog.meta, ClientCapabilities: clientCapabilities(),
		}, &reply); err != nil {
			return nil, err
		}
		if planned, err := decodeUntyped(reply.GetPlannedState()); err != nil || !planned.IsNull() {
			return nil, r.fault(problems{{text: "it planned an object for a delete"}}, "plan")
		}
		c.planned.private = reply.GetPlannedPrivate()
	}

	left, errs, err := r.apply(ctx, c)
	switch {
	case err != nil:
		return nil, err
	case left.attributes.IsNull():
		return nil, flaky.Classify(errs.Err())
	case len(errs) == 0:
		errs = r.fault(problems{{text: "it reported success for the delete, but returned an object"}}, "result")
	}
	left.attributes = c.loan.outOf(left.attributes)
	object, err := r.object(left.inheriting(prior), request.Prior.Inputs)
	if err != nil {
		return nil, errs
	}
	return object, flaky.Classify(errs)
}

// inheriting fills in what a reply leaves out.
func (s state) inheriting(prior state) state {
	if s.identity == nil {
		s.identity = prior.identity
	}
	s.legacy = s.legacy || prior.legacy
	return s
}
