package simulated

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/builtin"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/schema/pulumischema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	database    = "cloud:index:Database"
	cloudSchema = `{"name": "cloud",
  "types": {"cloud:index:Node": {"type": "object", "properties": {"next": {"$ref": "#/types/cloud:index:Node"}}}},
  "resources": {"cloud:index:Database": {
    "inputProperties": {"zone": {"type": "string", "willReplaceOnChanges": true}, "size": {"type": "integer"}, "note": {"type": "string"}},
    "requiredInputs": ["zone"],
    "properties": {"zone": {"type": "string"}, "size": {"type": "integer"}, "note": {"type": "string"}, "host": {"type": "string"},
      "password": {"type": "string", "secret": true}, "ports": {"type": "array", "items": {"type": "integer"}}, "chain": {"$ref": "#/types/cloud:index:Node"}},
    "required": ["size"]}},
  "functions": {"cloud:index:getImage": {
    "inputs": {"properties": {"os": {"type": "string"}}},
    "outputs": {"properties": {"os": {"type": "string"}, "image": {"type": "string"}}}}}}`
)

// cloud is a plugin that must never be started.
type cloud struct{ described schema.Package }

func (*cloud) Implementation() providers.Implementation {
	return providers.Implementation{Source: "pulumi:cloud"}
}
func (*cloud) Traits() providers.Traits                         { return providers.Traits{} }
func (c *cloud) Schema(context.Context) (schema.Package, error) { return c.described, nil }
func (*cloud) Close() error                                     { return nil }
func (*cloud) Start(context.Context, providers.StartOptions) (providers.Provider, error) {
	return nil, errors.New("the real provider was started")
}

func (c *cloud) Load(_ context.Context, request providers.Request) (providers.Package, error) {
	if pkg, found := builtin.Package(request.Name); found {
		return pkg, nil
	}
	return c, nil
}

type bench struct {
	*testing.T
	providers.Provider
	dir string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(text string) value.Value { return must(value.ParseJSON([]byte(text))) }

func start(t *testing.T, name string, options Options) bench {
	loader := New(&cloud{must(pulumischema.Parse([]byte(cloudSchema)))}, options)
	b := bench{T: t, dir: t.TempDir()}
	b.Provider = must(must(loader.Load(t.Context(), providers.Request{Name: name})).Start(t.Context(), providers.StartOptions{Dir: b.dir, Log: func(diag.Diagnostic) {}}))
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func urnOf(token string) urn.URN { return urn.New("test", "app", "", token, "it") }

func (b bench) plan(token string, prior *providers.Object, inputs string) *providers.Plan {
	validated := must(b.Validate(b.Context(), providers.ValidateRequest{URN: urnOf(token), Type: token, Inputs: parse(inputs)}))
	return must(b.Plan(b.Context(), providers.PlanRequest{URN: urnOf(token), Type: token, Prior: prior, Inputs: validated.Inputs}))
}

func (b bench) create(token, inputs string) *providers.Object {
	return must(b.Apply(b.Context(), providers.ApplyRequest{URN: urnOf(token), Plan: b.plan(token, nil, inputs)}))
}

func TestComputedValuesAreUnknownThenInvented(t *testing.T) {
	b := start(t, "cloud", Options{})
	if planned := b.plan(database, nil, `{"zone": "a"}`).Object; !planned.ID.IsUnknown() || !planned.Outputs.Get("size").IsUnknown() || !planned.Outputs.Get("note").IsNull() {
		t.Errorf("planned %v", planned.Outputs)
	}
	made := b.create(database, `{"zone": "a"}`)
	got := made.Outputs
	if got.ContainsUnknown() || !got.Get("password").IsSecret() || got.Get("ports").String() != "[1]" || !strings.HasPrefix(got.Get("host").Text(), "it-host-sim") {
		t.Errorf("made %v", got)
	}
	if again := start(t, "cloud", Options{}).create(database, `{"zone": "a"}`); !again.Outputs.Identical(got) {
		t.Errorf("a second run made %v", again.Outputs)
	}
	if next := start(t, "cloud", Options{Generation: 1}).create(database, `{"zone": "a"}`); next.ID.Equal(made.ID) {
		t.Errorf("the next generation has the same ID, %v", next.ID)
	}
}

func TestUpdateOrReplace(t *testing.T) {
	b := start(t, "cloud", Options{Mocks: &Mocks{Resources: []*ResourceMock{{Type: "cloud:Database", ReplaceOn: []value.Path{value.KeyPath("note")}}}}})
	prior := b.create(database, `{"zone": "a"}`)
	for inputs, want := range map[string]string{
		`{"zone": "a"}`: "false []", `{"zone": "a", "size": 2}`: "true []", `{"zone": "b"}`: "true [zone]", `{"zone": "a", "note": "x"}`: "true [note]",
	} {
		plan := b.plan(database, prior, inputs)
		if got := fmt.Sprint(plan.Changed, plan.Replace); got != want || !plan.Object.Outputs.Get("host").Equal(prior.Outputs.Get("host")) {
			t.Errorf("%s: %s, want %s; outputs %v", inputs, got, want, plan.Object.Outputs)
		}
	}
}

func TestBuiltInsTouchNothing(t *testing.T) {
	files, commands := start(t, "local", Options{}), start(t, "command", Options{})
	files.create("local:index/file:File", `{"filename": "made", "content": "x"}`)
	ran := commands.create("command:local:Command", `{"create": "echo > made", "delete": "echo > gone"}`)
	must(commands.Apply(t.Context(), providers.ApplyRequest{Prior: ran}))
	must(commands.Invoke(t.Context(), "command:local:run", parse(`{"command": "echo > called"}`)))
	if left := append(must(os.ReadDir(files.dir)), must(os.ReadDir(commands.dir))...); len(left) > 0 || ran.Outputs.Get("stdout").Text() == "" {
		t.Errorf("left %v, with the outputs %v", left, ran.Outputs)
	}
}

func TestProvidersJudgeAllButInventedValues(t *testing.T) {
	b := start(t, "command", Options{})
	for logging, valid := range map[string]bool{"loud": false, "it-mode-sim00aa11": true} {
		inputs := value.Map().With("logging", value.String(logging))
		validated, err := b.Validate(t.Context(), providers.ValidateRequest{Type: "command:local:Command", Inputs: inputs})
		if (err == nil) != valid || !validated.Inputs.Equal(inputs) {
			t.Errorf("%s: %v, %v", logging, validated.Inputs, err)
		}
	}
}

func TestLookupsAreInventedOrUnknown(t *testing.T) {
	for _, unknown := range []bool{false, true} {
		b, stacks := start(t, "cloud", Options{Unknown: unknown}), start(t, "pulumi", Options{Unknown: unknown})
		for what, got := range map[string]value.Value{
			"function": must(b.Invoke(t.Context(), "cloud:index:getImage", parse(`{"os": "linux"}`))),
			"object":   must(b.Import(t.Context(), providers.ImportRequest{URN: urnOf(database), Type: database, ID: value.String("db-1")})).Outputs,
			"stack":    must(stacks.Import(t.Context(), providers.ImportRequest{Type: urn.StackReferenceType, ID: value.String("a/b/c")})).Outputs,
		} {
			if got.ContainsUnknown() != unknown || got.IsNull() {
				t.Errorf("with Unknown %t the %s is %v", unknown, what, got)
			}
		}
	}
}

func TestFunctionMocksMatchByArguments(t *testing.T) {
	mock := func(os string) *FunctionMock {
		return &FunctionMock{Token: "cloud:getImage", Arguments: value.Map().With("os", value.String(os)), Result: value.Map().With("image", value.String(os+"-1"))}
	}
	mocks := &Mocks{Functions: []*FunctionMock{mock("linux"), mock("bsd")}}
	got := must(start(t, "cloud", Options{Mocks: mocks}).Invoke(t.Context(), "cloud:index:getImage", parse(`{"os": "linux"}`)))
	if !got.Equal(parse(`{"os": "linux", "image": "linux-1"}`)) || len(mocks.Unmatched()) != 1 {
		t.Errorf("got %v, and %v", got, mocks.Unmatched())
	}
}
