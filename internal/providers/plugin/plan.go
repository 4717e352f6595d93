package plugin

import (
	"context"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/autonaming"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/value"
)

// ignored is a Plan's Handle: the paths that Update is told to ignore.
type ignored []string

func (p *provider) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	request.Inputs = request.Inputs.WithoutOrigins()
	if p.configUnknown {
		return p.planBlind(request), nil
	}
	naming := p.naming.For(request.URN, request.Seed)
	inputs, err := p.check(ctx, request, naming)
	if err != nil {
		return nil, err
	}
	var ignore ignored
	for _, path := range request.IgnoreChanges {
		ignore = append(ignore, path.String())
	}
	plan := &providers.Plan{
		Changed: true, DeleteFirst: naming.DeleteFirst, After: visible(inputs), Handle: ignore,
		Object: providers.Object{Type: request.Type, ID: value.Unknown(), Inputs: inputs, Outputs: p.expected(request.Type, inputs)},
	}
	if prior := request.Prior; prior != nil {
		plan.Object.ID = prior.ID
		if err := p.diff(ctx, request, plan); err != nil {
			return nil, err
		}
		if !plan.Changed {
			plan.Object.Outputs = prior.Outputs
		}
	}
	if request.Preview && p.can.preview && plan.Changed && len(plan.Replace) == 0 {
		return plan, p.preview(ctx, request, plan)
	}
	return plan, nil
}

// planBlind is the plan of a provider that cannot be configured yet.
func (p *provider) planBlind(request providers.PlanRequest) *providers.Plan {
	plan := &providers.Plan{
		Changed: true, After: visible(request.Inputs),
		Object: providers.Object{Type: request.Type, ID: value.Unknown(), Inputs: request.Inputs, Outputs: value.Unknown()},
	}
	if prior := request.Prior; prior != nil {
		plan.Object.ID = prior.ID
		plan.Before, plan.After = sides(prior, request.Inputs, nil)
		p.stack.Log(diag.Diagnostic{
			Severity: diag.Warning, URN: request.URN,
			Message: "its provider's configuration is known only after apply, and so is whether it really changes",
		})
	}
	return plan
}

func (p *provider) check(ctx context.Context, request providers.PlanRequest, naming autonaming.Choice) (value.Value, error) {
	olds := value.Map()
	if request.Prior != nil {
		olds = request.Prior.Inputs
	}
	wire := p.encoder()
	call := &pulumirpc.CheckRequest{
		Urn: string(request.URN), Name: request.URN.Name(), Type: request.Type,
		Olds: wire.encode(olds), News: wire.encode(request.Inputs), RandomSeed: request.Seed,
	}
	if wire.err != nil {
		return value.Value{}, wire.err
	}
	switch {
	case naming.Mode != autonaming.Default && p.can.autonaming:
		call.Autonaming = &pulumirpc.CheckRequest_AutonamingOptions{ProposedName: naming.Name, Mode: namingMode(naming.Mode)}
	case naming.Insist && request.Replaces == nil:
		p.stack.Log(diag.Diagnostic{
			Severity: diag.Warning, URN: request.URN, Message: "pulumi:autonaming has a setting for it, which " + p.label + " does not support",
		})
	}
	reply, err := p.client.Check(ctx, call)
	if err != nil {
		return value.Value{}, explain(err)
	}
	if err := checkFailures(reply.GetFailures()); err != nil {
		return value.Value{}, err
	}
	if request.Recorded { // Check takes a generated name for the user's, and the next one would drop it
		return request.Inputs, nil
	}
	return p.decode(reply.GetInputs(), request.Inputs)
}

func namingMode(mode autonaming.Mode) pulumirpc.CheckRequest_AutonamingOptions_Mode {
	switch mode {
	case autonaming.Enforce:
		return pulumirpc.CheckRequest_AutonamingOptions_ENFORCE
	case autonaming.Disable:
		return pulumirpc.CheckRequest_AutonamingOptions_DISABLE
	default:
		return pulumirpc.CheckRequest_AutonamingOptions_PROPOSE
	}
}

// preview has the plugin pretend to make the change, and takes its word for the result.
func (p *provider) preview(ctx context.Context, request providers.PlanRequest, plan *providers.Plan) error {
	id, properties, err := p.change(ctx, providers.ApplyRequest{URN: request.URN, Prior: request.Prior, Plan: plan, Timeouts: request.Timeouts}, true)
	if err != nil {
		return explain(err)
	}
	outputs, err := p.decode(properties, plan.Object.Inputs)
	if id != "" {
		plan.Object.ID = pulumiwire.DecodeText(id)
	}
	plan.Object.Outputs = p.expected(request.Type, outputs)
	if request.Prior != nil {
		showOutputs(plan, request.Prior.Outputs, outputs)
	}
	return err
}

// expected completes the outputs of a change to come. SDKs take a missing one for unknown by
// themselves. A program that needs telling has asked for the schema.
func (p *provider) expected(token string, outputs value.Value) value.Value {
	described := p.pkg.described.Load()
	if described == nil {
		return outputs
	}
	resource, err := (*described).Resource(token)
	if err != nil || resource.Outputs == nil {
		return outputs
	}
	var fields []value.Field
	for _, property := range resource.Outputs.Properties {
		fields = append(fields, value.Field{Key: property.Name, Value: value.Unknown().SecretIf(property.Secret)})
	}
	return value.Map(append(fields, outputs.Fields()...)...).MarkedLike(outputs)
}
