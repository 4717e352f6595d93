package terraform

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const testURN = urn.URN("urn:pulumi:dev::p::t:index:T::r")

// parse reads JSON, in which the string "?" is an unknown.
func parse(t testing.TB, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	must(t, err)
	return v.Transform(func(node value.Value) value.Value {
		if node.Text() == "?" {
			return value.Unknown()
		}
		return node
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantValue(t testing.TB, got value.Value, want string) {
	t.Helper()
	if !got.Equal(parse(t, want)) {
		t.Errorf("got %s, want %s", got.Revealed(), want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func paths(t testing.TB, texts ...string) (parsed []value.Path) {
	t.Helper()
	for _, text := range texts {
		path, err := value.ParsePath(text)
		must(t, err)
		parsed = append(parsed, path)
	}
	return parsed
}

// driver calls a configured provider as the engine would.
type driver struct {
	providers.Provider
	t     testing.TB
	dir   string
	mu    sync.Mutex
	heard diag.List
}

func start(t testing.TB, pkg providers.Package, options providers.StartOptions, config value.Value) *driver {
	t.Helper()
	d := &driver{t: t, dir: options.Dir}
	options.Log = func(heard diag.Diagnostic) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.heard = append(d.heard, heard)
	}
	var err error
	d.Provider, err = pkg.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	plan, err := d.PlanConfig(t.Context(), providers.ConfigRequest{Config: config})
	must(t, err)
	must(t, d.Configure(t.Context(), plan.Config))
	return d
}

func fakeOptions(t testing.TB, version string) Options {
	return Options{
		Name: "fake", Implementation: providers.Implementation{Source: faketf.Source, Version: version},
		Binary: faketf.Binary(faketf.Build(t), version),
	}
}

func startFake(t testing.TB, version, dir string, env ...string) *driver {
	t.Helper()
	return start(t, New(fakeOptions(t, version)), providers.StartOptions{Dir: dir, Env: env}, parse(t, `{"dir":"."}`))
}

// eachProtocol runs a test against the fake's two versions, which speak protocols 5 and 6.
func eachProtocol(t *testing.T, test func(t *testing.T, d *driver)) {
	for _, version := range []string{faketf.V1, faketf.V2} {
		t.Run(version, func(t *testing.T) { test(t, startFake(t, version, t.TempDir())) })
	}
}

func (d *driver) tryPlan(request providers.PlanRequest) (*providers.Plan, error) {
	validated, err := d.Validate(d.t.Context(), providers.ValidateRequest{URN: testURN, Type: request.Type, Inputs: request.Inputs})
	if err != nil {
		return nil, err
	}
	request.URN, request.Type, request.Inputs = testURN, validated.Schema.Token, validated.Inputs
	return d.Plan(d.t.Context(), request)
}

func (d *driver) planWith(request providers.PlanRequest) *providers.Plan {
	d.t.Helper()
	plan, err := d.tryPlan(request)
	must(d.t, err)
	return plan
}

func (d *driver) plan(prior *providers.Object, inputs string) *providers.Plan {
	d.t.Helper()
	return d.planWith(providers.PlanRequest{Type: prior.Type, Prior: prior, Inputs: parse(d.t, inputs)})
}

func (d *driver) tryApply(prior *providers.Object, plan *providers.Plan) (*providers.Object, error) {
	return d.Apply(d.t.Context(), providers.ApplyRequest{URN: testURN, Prior: prior, Plan: plan})
}

func (d *driver) apply(prior *providers.Object, plan *providers.Plan) *providers.Object {
	d.t.Helper()
	object, err := d.tryApply(prior, plan)
	must(d.t, err)
	if (object == nil) != (plan == nil) {
		d.t.Fatalf("the change gave the object %v", object)
	}
	return object
}

func (d *driver) create(token, inputs string) *providers.Object {
	d.t.Helper()
	return d.apply(nil, d.planWith(providers.PlanRequest{Type: token, Inputs: parse(d.t, inputs)}))
}

func (d *driver) update(prior *providers.Object, inputs string) *providers.Object {
	d.t.Helper()
	plan := d.plan(prior, inputs)
	if !plan.Changed || len(plan.Replace) > 0 {
		d.t.Fatalf("%s: want an update, got changed=%t replace=%v", prior.Type, plan.Changed, plan.Replace)
	}
	return d.apply(prior, plan)
}

func (d *driver) replace(prior *providers.Object, inputs, because string) *providers.Object {
	d.t.Helper()
	first := d.plan(prior, inputs)
	if len(first.Replace) != 1 || first.Replace[0].String() != because {
		d.t.Fatalf("%s is replaced for %v, want %s", prior.Type, first.Replace, because)
	}
	second := d.planWith(providers.PlanRequest{Type: prior.Type, Inputs: parse(d.t, inputs), Replaces: first})
	d.apply(prior, nil)
	return d.apply(nil, second)
}

func (d *driver) unchanged(prior *providers.Object, inputs string) *providers.Object {
	d.t.Helper()
	plan := d.plan(prior, inputs)
	if plan.Changed {
		d.t.Fatalf("%s changes\nfrom %s\n  to %s", prior.Type, plan.Before, plan.After)
	}
	return &plan.Object
}

func (d *driver) read(prior *providers.Object) *providers.Object {
	d.t.Helper()
	object, err := d.Read(d.t.Context(), providers.ReadRequest{URN: testURN, Prior: prior})
	must(d.t, err)
	return object
}

func (d *driver) adopt(token, id string) *providers.Object {
	d.t.Helper()
	object, err := d.Import(d.t.Context(), providers.ImportRequest{URN: testURN, Type: token, ID: value.String(id)})
	must(d.t, err)
	return object
}

func (d *driver) file(name string) string {
	d.t.Helper()
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	must(d.t, err)
	return string(data)
}

func (d *driver) logged(severity diag.Severity, text string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc(d.heard, func(heard diag.Diagnostic) bool {
		return heard.Severity == severity && strings.Contains(heard.Error(), text)
	})
}
