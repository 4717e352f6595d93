package yaml

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	boxToken = "test:index/box:Box"
	password = "hunter2-canary"
)

var (
	lidType = &schema.Type{Kind: schema.Object, Single: true, Properties: []*schema.Property{
		{Name: "hingeCount", Alias: "hinge_count", Type: integerType}, {Name: "colour", Type: stringType},
	}}
	boxInputs = []*schema.Property{
		{Name: "label", Type: stringType}, {Name: "size", Type: integerType}, {Name: "open", Type: boolType},
		{Name: "tags", Type: stringMapType}, {Name: "items", Type: stringListType}, {Name: "any"},
		{Name: "topLid", Alias: "top_lid", Type: lidType},
	}
	testResources = map[string]*schema.Resource{
		boxToken: {Token: boxToken, Inputs: object(boxInputs...), Outputs: object(append([]*schema.Property{
			{Name: "serialNumber", Alias: "serial_number", Type: stringType}, {Name: "code", Type: stringType, Secret: true},
		}, boxInputs...)...)},
		"test:index/pin:Pin": {Token: "test:index/pin:Pin", Inputs: object(&schema.Property{Name: "length", Type: integerType, Required: true}), Outputs: object()},
	}
	testFunction = &schema.Function{
		Token:   "test:index/getZone:getZone",
		Inputs:  object(&schema.Property{Name: "name", Type: stringType, Required: true}),
		Outputs: object(&schema.Property{Name: "zoneId", Alias: "zone_id", Type: stringType}),
	}
)

func object(properties ...*schema.Property) *schema.Type {
	return &schema.Type{Kind: schema.Object, Properties: properties}
}

type testPackage struct{}

func (testPackage) Name() string         { return "test" }
func (testPackage) Config() *schema.Type { return objectOf(stringType, "region") }
func (testPackage) Resources() []string  { return slices.Sorted(maps.Keys(testResources)) }
func (testPackage) Functions() []string  { return []string{testFunction.Token} }

func (testPackage) Resource(token string) (*schema.Resource, error) {
	if r := testResources[token]; r != nil {
		return r, nil
	}
	return nil, &schema.NotFoundError{Token: token}
}

func (testPackage) Function(token string) (*schema.Function, error) {
	if token == testFunction.Token {
		return testFunction, nil
	}
	return nil, &schema.NotFoundError{Token: token}
}

// fakeMonitor echoes inputs as outputs. In a preview, id, serialNumber and code are unknown.
type fakeMonitor struct {
	program.Monitor // YAML calls only the methods below
	t               *testing.T
	preview         bool
	// before runs outside the lock, and may block or fail a registration.
	before func(program.Goal) error
	// others are packages besides test, and constructor serves their components.
	others      map[string]schema.Package
	constructor program.Constructor

	mu        sync.Mutex
	goals     map[string]program.Goal
	urns      map[urn.URN]bool
	calls     []program.Call
	schemas   []program.PackageRef
	outputs   value.Value
	problems  diag.List
	covers    []func(urn.URN) bool
	protected []string
}

func (m *fakeMonitor) Info() program.Info {
	return program.Info{Organization: "org", Project: "shop", Stack: "dev", Preview: m.preview, Parallel: 8}
}

func (m *fakeMonitor) Register(ctx context.Context, goal program.Goal) (program.Result, error) {
	if goal.Remote {
		return m.constructor.Construct(ctx, m, goal)
	}
	if m.before != nil {
		if err := m.before(goal); err != nil {
			return program.Result{}, err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.goals == nil {
		m.goals, m.urns = map[string]program.Goal{}, map[urn.URN]bool{}
	}
	for _, named := range slices.Concat(goal.DependsOn, goal.ReplaceWith, goal.Inputs.Resources(), []urn.URN{goal.Parent, goal.Provider, goal.DeletedWith}) {
		if named != "" && !m.urns[named] {
			m.t.Errorf("%s names %s, which is not registered", goal.Name, named)
		}
	}
	result := program.Result{URN: urn.New("dev", "shop", goal.Parent, goal.Type, goal.Name), ID: value.String(goal.Name + "-id")}
	m.goals[goal.Name], m.urns[result.URN] = goal, true
	serial, code := value.String("sn-"+goal.Name), value.String(password)
	if m.preview {
		result.ID, serial, code = value.Unknown(), value.Unknown(), value.Unknown()
	}
	result.Outputs = goal.Inputs.WithoutOrigins().With("serialNumber", serial).With("code", code.Secret())
	if goal.Type == urn.StackReferenceType {
		result.Outputs = goal.Inputs.WithoutOrigins().With("outputs", value.MapOf(map[string]value.Value{"vpc": value.String("vpc-1"), "key": code.Secret()}))
	}
	return result, nil
}

func (m *fakeMonitor) RegisterOutputs(_ context.Context, _ urn.URN, outputs value.Value) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.outputs = outputs
	return nil
}

func (m *fakeMonitor) Invoke(_ context.Context, call program.Call) (value.Value, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call)
	if call.Args.Get("name").Text() == "missing" {
		return value.Null(), errors.New("no such zone")
	}
	return value.Map(value.Field{Key: "zoneId", Value: value.String("z-" + call.Args.Get("name").Text())}).MadeFrom(call.Args), nil
}

func (m *fakeMonitor) Schema(_ context.Context, pkg program.PackageRef) (schema.Package, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.schemas = append(m.schemas, pkg); m.others[pkg.Name] != nil {
		return m.others[pkg.Name], nil
	} else if pkg.Name != "test" {
		return nil, errors.New("no provider for " + pkg.Name)
	}
	return testPackage{}, nil
}

func (m *fakeMonitor) Undecided(_ diag.Diagnostic, covers func(urn.URN) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.covers = append(m.covers, covers)
}

func (m *fakeMonitor) Protect(v value.Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for node := range v.Nodes() {
		if node.IsSecret() {
			m.protected = append(m.protected, node.Text())
		}
	}
}

func (m *fakeMonitor) Report(d diag.Diagnostic) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.problems = append(m.problems, d); strings.Contains(d.Error(), password) {
		m.t.Errorf("a message quotes a secret: %v", d)
	}
}

func (m *fakeMonitor) covered(name string) bool {
	return slices.ContainsFunc(m.covers, func(covers func(urn.URN) bool) bool { return covers(boxURN(name)) })
}

// names lists what was registered, without the root.
func (m *fakeMonitor) names() string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(m.goals)), func(name string) bool { return name == "shop-dev" }), " ")
}

func boxURN(name string) urn.URN { return urn.New("dev", "shop", "", boxToken, name) }

// A fixture is a project. Unless files has a project file, main is Main.yaml.
type fixture struct {
	main    string
	files   map[string]string
	config  map[string]value.Value
	preview bool
}

func (f fixture) program(t *testing.T) program.Program {
	t.Helper()
	dir := t.TempDir()
	files := map[string]string{"Pulumi.yaml": "name: shop\nruntime: yaml\n"}
	if f.main != "" {
		files["Main.yaml"] = f.main
	}
	maps.Copy(files, f.files)
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	proj, err := project.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	config := map[string]value.Value{"shop:password": value.String(password).Secret()}
	maps.Copy(config, f.config)
	return New(Options{Project: proj, Config: value.MapOf(config), Problems: proj.Problems, Env: os.Environ(), Cwd: "/here"})
}

func (f fixture) run(t *testing.T) (*fakeMonitor, error) {
	t.Helper()
	m := &fakeMonitor{t: t, preview: f.preview}
	return m, f.program(t).Run(t.Context(), m)
}

func (f fixture) succeed(t *testing.T) *fakeMonitor {
	t.Helper()
	m, err := f.run(t)
	if err != nil || m.problems.Err() != nil {
		t.Fatalf("Run: %v\n%v", err, m.problems)
	}
	return m
}

// refuse expects exactly the wanted problems, in order, and that nothing is registered.
func (f fixture) refuse(t *testing.T, want ...string) {
	t.Helper()
	m, err := f.run(t)
	if !errors.Is(err, program.ErrStopped) || len(m.goals) > 0 {
		t.Errorf("Run = %v, after %d registrations", err, len(m.goals))
	}
	expectProblems(t, m, want...)
}

// expectProblems matches each problem against fragments joined by "…".
func expectProblems(t *testing.T, m *fakeMonitor, want ...string) {
	t.Helper()
	if len(m.problems) != len(want) {
		t.Fatalf("got %d problems, want %q:\n%v", len(m.problems), want, m.problems)
	}
	for i, d := range m.problems {
		for fragment := range strings.SplitSeq(want[i], "…") {
			if !strings.Contains(d.Error(), fragment) {
				t.Errorf("problem %d lacks %q:\n%v", i, fragment, d)
			}
		}
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// show is v as JSON, with ? for an unknown and secret(…) around a secret.
func show(v value.Value) string {
	var parts []string
	text := "?"
	switch v.Kind() {
	case value.KindUnknown:
	case value.KindList:
		for _, item := range v.Items() {
			parts = append(parts, show(item))
		}
		text = "[" + strings.Join(parts, ",") + "]"
	case value.KindMap:
		for _, field := range v.Fields() {
			parts = append(parts, field.Key+":"+show(field.Value))
		}
		text = "{" + strings.Join(parts, ",") + "}"
	case value.KindRef:
		text = "&" + v.Ref().URN.Name()
	default:
		text = v.Revealed().String()
	}
	if v.IsSecret() {
		return "secret(" + text + ")"
	}
	return text
}

func namesOf(urns []urn.URN) string {
	var names []string
	for _, u := range urns {
		names = append(names, u.Name())
	}
	return strings.Join(names, " ")
}
