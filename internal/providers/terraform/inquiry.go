package terraform

import (
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// Investigate implements providers.Investigator, for the types whose ID follows from their inputs.
// Even if the first call is still under way, a second one can only make that same object.
func (p *provider) Investigate(ctx context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	plan, err := p.Plan(ctx, providers.PlanRequest{URN: inquiry.URN, Type: inquiry.Type, Inputs: inquiry.Inputs, Timeouts: inquiry.Timeouts})
	if err != nil || !namedByInputs(plan.Object.ID, inquiry.Inputs) {
		return providers.Finding{}, err
	}
	object, err := p.Import(ctx, providers.ImportRequest{URN: inquiry.URN, Type: inquiry.Type, ID: plan.Object.ID, Timeouts: inquiry.Timeouts})
	if err != nil {
		return providers.Finding{}, err
	}
	return providers.Finding{Absent: object == nil, Object: object}, nil
}

// namedByInputs reports whether an ID is, or ends in, one of the inputs. That rules out one that
// is the same for every object, or that each plan draws anew.
func namedByInputs(id, inputs value.Value) bool {
	return slices.ContainsFunc(inputs.Fields(), func(field value.Field) bool {
		name := field.Value.Text()
		before, ends := strings.CutSuffix(id.Text(), name)
		return field.Value.Kind() == value.KindString && name != "" && ends && (before == "" || strings.ContainsAny(before[len(before)-1:], "/:,|"))
	})
}
