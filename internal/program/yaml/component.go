package yaml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxSelfNesting stops a component that declares itself without end.
const maxSelfNesting = 8

// An enclosure is the component instance that a run fills. It is zero for a program.
type enclosure struct {
	urn    urn.URN
	inputs value.Value
}

// childName keeps the children of two instances apart. An empty name, which is unknown, stays so.
func (e enclosure) childName(name string) string {
	if e.urn == "" || name == "" {
		return name
	}
	return e.urn.Name() + "-" + name
}

// formerly gives the identity that earlier versions of Pulumi gave a child, without the prefix,
// unless that could be a sibling's.
func (e enclosure) formerly(goal program.Goal) []program.Alias {
	prefix := e.urn.Name() + "-"
	name := strings.TrimPrefix(goal.Name, prefix)
	if e.urn == "" || strings.HasPrefix(name, prefix) {
		return nil
	}
	return []program.Alias{{Name: name, Parent: e.urn, Implied: true}}
}

// nesting counts a type among a resource's own and its ancestors'.
func nesting(u urn.URN, token string) (count int) {
	for typ := range strings.SplitSeq(u.QualifiedType(), "$") {
		if typ == token {
			count++
		}
	}
	return count
}

// A componentProvider serves one stack.
type componentProvider struct {
	pkg *componentPackage
	dir string // where relative paths start: as under Pulumi, not the package's folder

	mu       sync.Mutex
	prepared map[*component]*preparation
}

// A preparation is a component's template, which all its instances share.
type preparation struct {
	mu         sync.Mutex
	template   *template
	problems   diag.List
	reportedTo program.Monitor
}

// Construct implements program.Constructor.
func (cp *componentProvider) Construct(ctx context.Context, monitor program.Monitor, goal program.Goal) (program.Result, error) {
	found, err := schema.ResolveResource(cp.pkg, goal.Type)
	if err != nil {
		return program.Result{}, err
	}
	c := cp.pkg.components[found.Token]
	if nesting(goal.Parent, goal.Type) >= maxSelfNesting {
		return program.Result{}, fmt.Errorf("%s is nested inside itself more than %d levels deep", goal.Type, maxSelfNesting)
	}
	inputs, problems := schema.Conform(c.Inputs, goal.Inputs)
	for _, input := range c.Inputs.Properties {
		if given, set := goal.Inputs.Lookup(input.Name); set && given.IsNull() && input.Required {
			problems = append(problems, diag.Diagnostic{Path: value.KeyPath(input.Name), Message: "this required input is null"})
		}
	}
	if err := problems.Err(); err != nil {
		return program.Result{}, err
	}
	t, err := cp.template(ctx, monitor, c)
	if err != nil {
		return program.Result{}, err
	}

	goal.Remote, goal.Custom, goal.Inputs = false, false, inputs
	self, err := monitor.Register(ctx, goal)
	if err != nil {
		return program.Result{}, err
	}
	outputs, err := t.deploy(ctx, monitor, self.URN, enclosure{self.URN, withDependencies(inputs, goal.PropertyDependencies)})
	return program.Result{URN: self.URN, Outputs: outputs}, err
}

// withDependencies marks each input with the dependencies that its own origins do not show.
func withDependencies(inputs value.Value, dependencies map[string][]urn.URN) value.Value {
	for key, resources := range dependencies {
		input, set := inputs.Lookup(key)
		if !set {
			continue
		}
		shown := input.Resources()
		for _, resource := range resources {
			if _, found := slices.BinarySearch(shown, resource); !found {
				input = input.From(value.Origin{Resource: resource})
			}
		}
		inputs = inputs.With(key, input)
	}
	return inputs
}

// template parses and checks a component once, with unknown inputs, and shows its problems once in each run.
func (cp *componentProvider) template(ctx context.Context, monitor program.Monitor, c *component) (*template, error) {
	cp.mu.Lock()
	if cp.prepared[c] == nil {
		cp.prepared[c] = &preparation{}
	}
	prepared := cp.prepared[c]
	cp.mu.Unlock()

	prepared.mu.Lock()
	defer prepared.mu.Unlock()
	if prepared.template == nil {
		info := monitor.Info()
		p := newParser(&project.Project{Name: info.Project, Dir: cp.dir, ProgramDir: cp.dir}, "", info)
		p.sdkRoots = []string{cp.pkg.options.Dir}
		p.body(c.node, p.declareInputs(c, info.Config))
		standIn := enclosure{urn.New(info.Stack, info.Project, "", c.Token, "NAME"), value.Unknown()}
		if err := cmp.Or(p.complete(ctx, monitor, standIn), ctx.Err()); err != nil {
			return nil, err
		}
		for i := range p.problems {
			p.problems[i].URN = "" // the stand-in's
		}
		prepared.template, prepared.problems = p.template, tidy(p.problems)
	}
	if prepared.reportedTo != monitor {
		prepared.reportedTo = monitor
		for _, d := range prepared.problems {
			monitor.Report(d)
		}
	}
	if prepared.problems.Err() != nil {
		return nil, program.ErrStopped
	}
	return prepared.template, nil
}

// declareInputs returns the inputs whose default is an expression. As under Pulumi, the stack's
// config value of an input's name comes before its default.
func (p *parser) declareInputs(c *component, config value.Value) (computed []*setting) {
	for _, decl := range c.inputs {
		input := &setting{
			site: site{at: decl.Pos}, decl: decl, input: c.Inputs.Property(decl.Name),
			given: config.Get(decl.FullKey(p.project.Name)), fallbackNode: c.computed[decl.Name],
		}
		input.owner = p.declare(configKind, decl.Name, decl.Pos)
		if input.owner.value = input; input.fallbackNode != nil {
			computed = append(computed, input)
		}
	}
	return computed
}

// PlanConfig records the version among the settings, where Pulumi looks for it in an export.
func (cp *componentProvider) PlanConfig(_ context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	if asked := cp.pkg.options.AskedVersion; asked != "" {
		request.Config = request.Config.With("version", value.String(strings.TrimPrefix(asked, "v")))
	}
	return providers.ConfigPlan{Config: request.Config}, nil
}

func (*componentProvider) Configure(context.Context, value.Value) error { return nil }
func (*componentProvider) Close() error                                 { return nil }

func (*componentProvider) Call(context.Context, program.Monitor, program.Call) (value.Value, error) {
	return value.Null(), errOnlyComponents
}

func (*componentProvider) Invoke(context.Context, string, value.Value) (value.Value, error) {
	return value.Null(), errOnlyComponents
}

func (*componentProvider) Validate(context.Context, providers.ValidateRequest) (providers.Validated, error) {
	return providers.Validated{}, errOnlyComponents
}

func (*componentProvider) Plan(context.Context, providers.PlanRequest) (*providers.Plan, error) {
	return nil, errOnlyComponents
}

func (*componentProvider) Apply(context.Context, providers.ApplyRequest) (*providers.Object, error) {
	return nil, errOnlyComponents
}

func (*componentProvider) Read(context.Context, providers.ReadRequest) (*providers.Object, error) {
	return nil, errOnlyComponents
}

func (*componentProvider) Import(context.Context, providers.ImportRequest) (*providers.Object, error) {
	return nil, errOnlyComponents
}
