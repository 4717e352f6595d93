package builtin

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// harness drives one resource of one type, as the engine would.
type harness struct {
	providers.Provider
	t     *testing.T
	dir   string
	token string
	urn   urn.URN

	mu    sync.Mutex
	logs  diag.List
	onLog func()
}

func start(t *testing.T, shortToken string) *harness {
	t.Helper()
	pkg, _ := Package(urn.Package(shortToken))
	described, _ := pkg.Schema(t.Context())
	r, err := schema.ResolveResource(described, shortToken)
	must(t, err)
	h := &harness{t: t, dir: t.TempDir(), token: r.Token, urn: urn.New("dev", "test", "", r.Token, "it")}
	h.Provider, err = pkg.Start(t.Context(), providers.StartOptions{
		Dir: h.dir, Env: []string{"PATH=" + os.Getenv("PATH"), "GIVEN=given"},
		Log: func(d diag.Diagnostic) {
			h.mu.Lock()
			defer h.mu.Unlock()
			if h.logs = append(h.logs, d); h.onLog != nil {
				h.onLog()
			}
		},
	})
	must(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parse reads JSON in which "?" is unknown and a string that starts with "!!" is secret.
func parse(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v.Transform(func(node value.Value) value.Value {
		if hidden, ok := strings.CutPrefix(node.Text(), "!!"); ok {
			return value.String(hidden).Secret()
		} else if node.Text() == "?" {
			return value.Unknown()
		}
		return node
	})
}

func (h *harness) validate(inputs string) (value.Value, error) {
	validated, err := h.Validate(h.t.Context(), providers.ValidateRequest{URN: h.urn, Type: h.token, Inputs: parse(inputs)})
	return validated.Inputs, err
}

func (h *harness) plan(prior *providers.Object, inputs string, ignore ...value.Path) *providers.Plan {
	h.t.Helper()
	valid, err := h.validate(inputs)
	must(h.t, err)
	plan, err := h.Plan(h.t.Context(), providers.PlanRequest{URN: h.urn, Type: h.token, Prior: prior, Inputs: valid, IgnoreChanges: ignore})
	must(h.t, err)
	return plan
}

func (h *harness) try(prior *providers.Object, inputs string) (*providers.Object, error) {
	h.t.Helper()
	return h.Apply(h.t.Context(), providers.ApplyRequest{URN: h.urn, Prior: prior, Plan: h.plan(prior, inputs)})
}

// apply also checks that the plan told the truth, and that the next one is empty.
func (h *harness) apply(prior *providers.Object, inputs string) *providers.Object {
	h.t.Helper()
	planned := h.plan(prior, inputs).Object
	actual, err := h.try(prior, inputs)
	must(h.t, err)
	if actual.ID.Text() == "" || actual.Outputs.ContainsUnknown() || actual.Outputs.Len() != planned.Outputs.Len() {
		h.t.Errorf("planned %v, got %v with the ID %v", planned.Outputs, actual.Outputs, actual.ID)
	}
	for _, field := range planned.Outputs.With("id", planned.ID).Fields() {
		if got := actual.Outputs.With("id", actual.ID).Get(field.Key); !field.Value.IsUnknown() && !field.Value.Identical(got) {
			h.t.Errorf("%s: planned %v, got %v", field.Key, field.Value, got)
		}
	}
	if next := h.plan(actual, inputs); next.Changed || !next.Object.Outputs.Identical(actual.Outputs) || !next.Object.ID.Identical(actual.ID) {
		h.t.Errorf("the next plan goes from %v to %v", actual.Outputs, next.Object.Outputs)
	}
	return actual
}

func (h *harness) remove(prior *providers.Object) error {
	_, err := h.Apply(h.t.Context(), providers.ApplyRequest{URN: h.urn, Prior: prior})
	return err
}

func (h *harness) find(id string) (*providers.Object, error) {
	return h.Import(h.t.Context(), providers.ImportRequest{URN: h.urn, Type: h.token, ID: value.String(id)})
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "canary") {
			t.Errorf("got the error %v, want one with %q and no secret", err, part)
		}
	}
}

func TestPackagesRefuseWhatTheyLack(t *testing.T) {
	for _, name := range Names() {
		pkg, _ := Package(name)
		described, _ := pkg.Schema(t.Context())
		_, err := schema.ResolveResource(described, name+":Absent")
		wantError(t, err, "packages: {"+name+": ")
		_, err = schema.ResolveFunction(described, name+":absent")
		wantError(t, err, "packages: {"+name+": ")

		p, err := pkg.Start(t.Context(), providers.StartOptions{})
		must(t, err)
		_, err = p.PlanConfig(t.Context(), providers.ConfigRequest{Config: parse(`{"region": "!!canary", "zone": 1}`)})
		wantError(t, err, "region: ", "zone: ", "takes no configuration")
		_, err = p.PlanConfig(t.Context(), providers.ConfigRequest{})
		must(t, err)
	}
	if _, ok := Package("aws"); ok {
		t.Error("aws is built in")
	}
}

func TestBadInputs(t *testing.T) {
	for _, c := range []struct {
		token, inputs string
		want          []string
	}{
		{"random:RandomString", `{}`, []string{`"length" is missing`}},
		{"random:RandomString", `{"length": 0, "minUpper": -1, "uper": true}`, []string{"length: must be between", "minUpper: ", `"upper"?`}},
		{"random:RandomString", `{"length": 1e30}`, []string{"and 65536"}},
		{"random:RandomString", `{"length": 3, "minUpper": 2, "minLower": 2}`, []string{"the sum of"}},
		{"random:RandomString", `{"length": 3, "number": true, "numeric": false}`, []string{"contradicts"}},
		{"random:RandomPassword", `{"length": 3, "upper": false, "lower": false, "number": false, "special": false}`, []string{"at least one"}},
		{"random:RandomPassword", `{"length": "!!canary"}`, []string{"expected an integer"}},
		{"random:RandomBytes", `{"length": 1000000000}`, []string{"length: must be between"}},
		{"random:RandomId", `{"byteLength": 0}`, []string{"byteLength: must be between"}},
		{"random:RandomPet", `{"length": 101}`, []string{"and 100"}},
		{"random:RandomInteger", `{"min": 2, "max": 1}`, []string{"less than min"}},
		{"random:RandomInteger", `{"min": 0, "max": 1e19}`, []string{"max: must be between"}},
		{"random:RandomShuffle", `{"inputs": [null], "resultCount": -1}`, []string{"hold null", "resultCount: "}},
		{"local:File", `{"filename": "a/", "content": "", "filePermission": "0888"}`, []string{"filename: ", "filePermission: "}},
		{"local:File", `{"filename": "", "content": "", "filePermission": 420}`, []string{"filename: ", "quoted"}},
		{"local:File", `{"filename": "a", "filePermission": "4755"}`, []string{`"content" is missing`, "filePermission: "}},
		{"command:local:Command", `{"logging": "all", "environment": {"A=B": ""}, "create": "\u0000"}`, []string{"logging: ", "environment: ", "create: "}},
		{"command:local:Command", `{"assetPaths": ["*", "!!{canary"], "archivePaths": ["[a"]}`, []string{"assetPaths: pattern 2", "archivePaths: pattern 1"}},
	} {
		_, err := start(t, c.token).validate(c.inputs)
		wantError(t, err, c.want...)
	}
}

func TestEveryInputMayBeUnknown(t *testing.T) {
	for _, name := range Names() {
		pkg, _ := Package(name)
		described, _ := pkg.Schema(t.Context())
		for _, token := range described.Resources() {
			h := start(t, token)
			plan := h.plan(nil, `"?"`)
			if !plan.Changed || !plan.Before.IsNull() || plan.After.Len() != len(plan.Shape.Properties) {
				t.Errorf("%s: planned %+v", token, plan)
			}
			if slices.ContainsFunc(plan.Object.Outputs.Fields(), func(f value.Field) bool { return !f.Value.IsUnknown() }) {
				t.Errorf("%s: predicted %v", token, plan.Object.Outputs)
			}
			_, err := h.Apply(t.Context(), providers.ApplyRequest{Plan: plan})
			wantError(t, err, "known inputs")
		}
	}
}
