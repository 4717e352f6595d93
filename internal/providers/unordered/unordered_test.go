package unordered

import (
	"context"
	"fmt"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

const roleType = "app:index/role:Role"

func parse(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

// positional compares lists by position, and replaces for any change to `zones`.
type positional struct {
	providers.Package
	providers.Provider
	program.Constructor
}

func (p *positional) Close() error { return nil }

func (p *positional) Load(context.Context, providers.Request) (providers.Package, error) {
	return p, nil
}

func (p *positional) Start(context.Context, providers.StartOptions) (providers.Provider, error) {
	return p, nil
}

func (p *positional) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	return providers.Validated{Inputs: request.Inputs}, nil
}

func (p *positional) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	was := request.Prior.Outputs
	if native := request.Prior.Native.State; native != nil {
		was = parse(string(native))
	}
	return &providers.Plan{
		Changed: !was.Equal(request.Inputs), Replace: value.ChangedAt(was, request.Inputs, value.KeyPath("zones")),
		Before: was, After: request.Inputs, Object: providers.Object{Inputs: request.Inputs, Outputs: was},
	}, nil
}

func start(t *testing.T, token string, log func(diag.Diagnostic), paths ...string) providers.Provider {
	t.Helper()
	var declared []project.Unordered
	for _, text := range paths {
		path, _ := value.ParsePath(text)
		declared = append(declared, project.Unordered{Type: token, Path: path})
	}
	loaded, _ := Wrap(&positional{}, declared).Load(t.Context(), providers.Request{})
	started, err := loaded.Start(t.Context(), providers.StartOptions{Log: log})
	if _, constructs := started.(program.Constructor); err != nil || !constructs {
		t.Fatalf("got %T and %v", started, err)
	}
	return started
}

func TestPlan(t *testing.T) {
	const recorded = `{"zones":["a","b"],"rules":[{"n":1,"ports":[1,2]},{"n":2,"ports":[3]}],"args":[1,2]}`
	const rules = `"rules":[{"n":2,"ports":[3]},{"n":1,"ports":[2,1]}]`
	p := start(t, "app:*", nil, "zones", "rules", "rules[*].ports")
	for _, native := range [][]byte{nil, []byte(recorded)} {
		for name, test := range map[string]struct {
			inputs            string
			changed, replaces bool
		}{
			"reordered":                {`{"zones":["b","a"],` + rules + `,"args":[1,2]}`, false, false},
			"an ordered list":          {`{"zones":["a","b"],` + rules + `,"args":[2,1]}`, true, false},
			"reordered beside an edit": {`{"zones":["b","a"],` + rules + `,"args":[1]}`, true, false},
			"an element more":          {`{"zones":["b","a","a"],` + rules + `,"args":[1,2]}`, true, true},
		} {
			t.Run(fmt.Sprint(name, ", native ", native != nil), func(t *testing.T) {
				prior := &providers.Object{Inputs: parse(recorded), Outputs: parse(recorded), Native: providers.Native{State: native}}
				plan, err := p.Plan(t.Context(), providers.PlanRequest{Type: roleType, Prior: prior, Inputs: parse(test.inputs)})
				if err != nil || plan.Changed != test.changed || (len(plan.Replace) > 0) != test.replaces || diff.Equal(plan.Before, plan.After, plan.Shape) == test.changed {
					t.Fatalf("got %+v and %v", plan, err)
				}
				if !plan.Changed && !plan.Object.Outputs.Equal(prior.Outputs) {
					t.Errorf("the outputs become %s", plan.Object.Outputs)
				}
				keepsOrder := native != nil && (!test.changed || name == "reordered beside an edit")
				if plan.Object.Inputs.Equal(parse(test.inputs)) == keepsOrder {
					t.Errorf("the provider gets %s", plan.Object.Inputs)
				}
			})
		}
	}
}

func TestTypes(t *testing.T) {
	for token, matches := range map[string]bool{"*": true, "app:Role": true, "app:index:Role": true, "app:R*": true, roleType: true, "app:Rol": false, "ap:*": false} {
		prior := &providers.Object{Outputs: parse(`{"l":[1,2]}`)}
		plan, err := start(t, token, nil, "l").Plan(t.Context(), providers.PlanRequest{Type: roleType, Prior: prior, Inputs: parse(`{"l":[2,1]}`)})
		if err != nil || plan.Changed == matches {
			t.Errorf("%s gives %+v and %v", token, plan, err)
		}
	}
}

func TestAPathToNoListDrawsAWarning(t *testing.T) {
	var heard diag.List
	p := start(t, "app:Role", func(d diag.Diagnostic) { heard = append(heard, d) }, "name", "zones", "unset")
	_, err := p.Validate(t.Context(), providers.ValidateRequest{Type: roleType, Inputs: parse(`{"name":"n","zones":[]}`)})
	if err != nil || len(heard) != 1 || heard[0].Message != "unordered: name is not a list in app:Role" {
		t.Errorf("got %v and %v", heard, err)
	}
}
