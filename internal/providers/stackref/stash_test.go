package stackref

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestAStashKeepsItsFirstInput(t *testing.T) {
	var p Package
	var prior *providers.Object
	first := value.String("first").Secret()
	for i, step := range []struct {
		input   value.Value
		changed bool
	}{{first, true}, {first, false}, {value.String("second"), true}} {
		plan, err := p.Plan(t.Context(), providers.PlanRequest{Type: urn.StashType, Prior: prior, Inputs: value.Map().With("input", step.input)})
		if err != nil || plan.Changed != step.changed || len(plan.Replace) > 0 {
			t.Fatalf("step %d: plan %+v, error %v", i, plan, err)
		}
		object, err := p.Apply(t.Context(), providers.ApplyRequest{Prior: prior, Plan: plan})
		if err != nil {
			t.Fatal(err)
		}
		if !object.Outputs.Get("output").Identical(first) || !object.Outputs.Get("input").Identical(step.input) {
			t.Errorf("step %d: outputs %s", i, object.Outputs)
		}
		if object.ID.Text() == "" || (prior != nil && !prior.ID.Equal(object.ID)) {
			t.Errorf("step %d: ID %s", i, object.ID)
		}
		prior = object
	}
	if left, err := p.Apply(t.Context(), providers.ApplyRequest{Prior: prior}); left != nil || err != nil {
		t.Errorf("delete left %v, error %v", left, err)
	}
}

func TestOnlyAStashWithJustAnInputIsValid(t *testing.T) {
	good := value.Map().With("input", value.String("x"))
	for _, c := range []struct {
		typ    string
		inputs value.Value
		valid  bool
	}{
		{urn.StashType, good, true},
		{urn.StashType, value.Map(), false},
		{urn.StashType, good.With("other", value.String("y")), false},
		{urn.StackReferenceType, good, false},
	} {
		if _, err := new(Package).Validate(t.Context(), providers.ValidateRequest{Type: c.typ, Inputs: c.inputs}); (err == nil) != c.valid {
			t.Errorf("%s %s: error %v", c.typ, c.inputs, err)
		}
	}
}
