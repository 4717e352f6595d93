package corbel

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/testrun"
	"github.com/corbel-iac/corbel/sdk"
)

// SimulateOptions steer Simulate. With none, it creates a stack from built-in providers.
type SimulateOptions struct {
	// Options are those of the workspace, whose Project is named "test" if there is none. Schemas
	// come from the real providers, so any that is not built in needs Env or Home to be found.
	// With no home, a temporary one is used. No store is opened, and corbel.lock is only read.
	Options Options
	// Packages are added to the project's.
	Packages map[string]string
	// Stack is "test" if empty.
	Stack string
	// Config is as for WithConfig.
	Config map[string]any

	// Mocks take the place of invented values. One that matches nothing is an error.
	Resources []ResourceMock
	Functions []FunctionMock
	// Stacks has the outputs of other stacks, by their names as the program spells them.
	Stacks map[string]map[string]any
	// Fail, if set, fails one change.
	Fail *Failure

	// From is an earlier simulation of the same project and stack, whose state this one starts with.
	From *Simulation
	// PreviewOnly stops after the preview, so that values to come are unknown.
	PreviewOnly bool
}

// Simulation is what a simulated update did.
type Simulation struct {
	// Summary has the steps and the outputs.
	*Summary
	// Resources are those of the state afterwards, with dependencies first. After a preview
	// they are the declared ones, as it expects them.
	Resources []*Record
	Doubts    []Doubt
	// Messages are all that the run said.
	Messages []Diagnostic

	of         stackName
	state      *state.State
	generation int
}

// Resource finds a resource by its name or URN. It is nil unless exactly one has that.
func (s *Simulation) Resource(name string) (found *Record) {
	for _, record := range s.Resources {
		if !record.Condemned && isNamed(record.URN, name) {
			if found != nil {
				return nil
			}
			found = record
		}
	}
	return found
}

// Ops lists what was done to the resources with this name or URN.
func (s *Simulation) Ops(name string) (ops []Op) {
	for _, step := range s.Steps {
		if isNamed(step.URN, name) {
			ops = append(ops, step.Op)
		}
	}
	return ops
}

func isNamed(resource URN, name string) bool {
	return string(resource) == name || resource.Name() == name && !resource.IsDefaultProvider()
}

// Simulate runs an update of a program against simulated providers, in memory, for a unit test.
// Inputs are checked against the real schemas, and what providers would compute is invented, the
// same each time. An update that fails gives both a Simulation and a RunError.
func Simulate(ctx context.Context, program sdk.Program, options SimulateOptions) (_ *Simulation, err error) {
	result := &Simulation{state: state.New()}
	w, closeWorkspace, err := options.open(program, result)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, closeWorkspace()) }()
	s, err := w.unstoredStack(cmp.Or(options.Stack, "test"))
	if err != nil {
		return nil, err
	}
	s, result.of = s.WithConfig(options.Config), stackName{s.Project(), s.Name()}
	if from := options.From; from != nil && from.of != result.of {
		return nil, errors.New("the simulation in From is not one of " + result.of.String())
	} else if from != nil {
		result.state, result.generation = from.state.Clone(), from.generation+1
	}
	ctx, conclude := s.supervise(ctx, &RunOptions{})
	outcome, err := s.simulate(ctx, options, result)
	if err = conclude(err); outcome.Summary == nil {
		return nil, err
	}
	result.Summary, result.Doubts = outcome.Summary, doubtsOf(result.state)
	if !options.PreviewOnly {
		result.Resources = result.state.Ordered()
		return result, err
	}
	for _, step := range result.Steps {
		if step.Next != nil {
			result.Resources = slices.DeleteFunc(result.Resources, func(earlier *Record) bool { return earlier.URN == step.URN })
			result.Resources = append(result.Resources, step.Next)
		}
	}
	return result, err
}

func (o SimulateOptions) open(program sdk.Program, result *Simulation) (w *Workspace, release func() error, err error) {
	options := o.Options
	described := *cmp.Or(options.Project, &Project{Name: "test"})
	packages := map[string]string{}
	maps.Copy(packages, described.Packages)
	maps.Copy(packages, o.Packages)
	described.Packages, options.Project, options.Program = packages, &described, program
	options.Events = func(happened Event) {
		if said, ok := happened.(Message); ok {
			result.Messages = append(result.Messages, said.Diagnostic)
		}
		if o.Options.Events != nil {
			o.Options.Events(happened)
		}
	}
	if w, err = Open(options); err == nil {
		return w, w.Close, nil
	} else if !errors.Is(err, errNoHome) {
		return nil, nil, err
	}
	if options.Home, err = os.MkdirTemp("", "corbel-simulation-"); err != nil {
		return nil, nil, err
	}
	if w, err = Open(options); err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(options.Home))
	}
	return w, func() error { return errors.Join(w.Close(), os.RemoveAll(options.Home)) }, nil
}

// unstoredStack is a stack of an inline project that no store holds.
func (w *Workspace) unstoredStack(name string) (s *Stack, err error) {
	s = &Stack{workspace: w.about(name)}
	if s.project, err = w.project(); err != nil {
		return nil, err
	}
	s.stored = store.Stack{Project: s.project.Name, Name: name}
	s.config, err = config.Load("", "", s.Project())
	return s, errors.Join(err, project.ValidStackName(name))
}

func (s *Stack) simulate(ctx context.Context, options SimulateOptions, result *Simulation) (outcome engine.Outcome, err error) {
	settings, problems := s.given.Resolve(s.project, s.config, secret.Locked)
	mocks, mockErr := options.mocks()
	fault, faultErr := inject(options.Fail)
	if err := errors.Join(s.givenErr, problems.Err(), mockErr, faultErr); err != nil {
		return outcome, err
	}
	engineOptions, release, err := s.simulatedUpdate(settings, simulated.Options{Mocks: mocks, Generation: result.generation, Fail: fault.fail}, true)
	if err != nil {
		return outcome, err
	}
	// What a failure keeps from happening must not depend on timing.
	engineOptions.ContinueOnError = options.Fail != nil
	outcome, err = testrun.UpInMemory(ctx, engineOptions, result.state, options.PreviewOnly)
	if err = errors.Join(verdict(outcome, RunOptions{}, true), err, release()); err != nil || options.PreviewOnly {
		return outcome, err
	}
	return outcome, errors.Join(mocks.Unmatched().Err(), fault.missed())
}
