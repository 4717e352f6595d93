package stackref

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Validate implements providers.Provider. Only a stash can be managed.
func (*Package) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	if request.Type != urn.StashType {
		return providers.Validated{}, errUnsupported
	}
	var problems diag.List
	for _, field := range request.Inputs.Without("input").Fields() {
		problems = append(problems, diag.Diagnostic{Path: value.KeyPath(field.Key), Message: "a stash has only the property `input`"})
	}
	if _, given := request.Inputs.Lookup("input"); !given {
		problems = append(problems, diag.Diagnostic{Message: "a stash needs the property `input`"})
	}
	return providers.Validated{Inputs: request.Inputs}, problems.Err()
}

// Plan implements providers.Provider. A stash's output stays the input that it was created with.
func (*Package) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	inputs := request.Inputs.WithoutOrigins()
	plan := &providers.Plan{Changed: true, After: inputs}
	id, output := value.Unknown(), inputs.Get("input")
	if prior := request.Prior; prior != nil {
		id, output = prior.ID, prior.Outputs.Get("output")
		plan.Before, plan.Changed = prior.Inputs, inputs.ContainsUnknown() || !inputs.Equal(prior.Inputs)
	}
	plan.Object = providers.Object{Type: request.Type, ID: id, Inputs: request.Inputs, Outputs: inputs.With("output", output)}
	return plan, nil
}

// Apply implements providers.Provider. A stash exists in the state alone.
func (*Package) Apply(_ context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	if request.Plan == nil {
		return nil, nil
	}
	object := request.Plan.Object
	if request.Prior == nil {
		object.ID = value.String(strings.ToLower(rand.Text()))
	}
	return &object, nil
}
