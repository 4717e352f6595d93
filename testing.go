package corbel

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/testrun"
)

type (
	// TestResult is what came of one test. It holds no secret.
	TestResult = testrun.Result
	// TestDifference is one way in which a result differs from its snapshot.
	TestDifference = testrun.Difference
	// TestStatus is how a test ended.
	TestStatus = testrun.Status
)

// The ways in which a test ends.
const (
	TestPassed  = testrun.Passed
	TestUpdated = testrun.Updated
	TestShown   = testrun.Shown
	TestDiffers = testrun.Differs
	TestFailed  = testrun.Failed
)

// TestOptions steer Test.
type TestOptions struct {
	// Names picks tests. With none, all run.
	Names []string
	// Update writes the snapshots that are missing or differ.
	Update bool
	// From, a folder or a git ref, and Fail, a resource, take the place of each test's own.
	// No snapshot describes such a run, so its result is only shown.
	From, Fail string
	// FailOperation is create, update or delete. If it is empty, the resource's first one fails.
	FailOperation string
	// Done, if set, gets each result as soon as it is there.
	Done func(TestResult)
}

// Test runs the project's tests against simulated providers. It opens no store and needs no key.
// How each test ended is in its result: the error is for what keeps them all from running.
func (w *Workspace) Test(ctx context.Context, options TestOptions) ([]TestResult, error) {
	found, err := w.project()
	if err != nil {
		return nil, err
	}
	runner := &testrun.Runner{
		Project: found, Env: w.options.Env, Scratch: filepath.Join(string(w.home), "cache"), Verbose: w.options.Verbose, Prepare: w.prepareTest,
	}
	switch improvised := options.From != "" || options.Fail != ""; {
	case options.FailOperation != "" && (options.Fail == "" || !slices.Contains(testrun.Operations, options.FailOperation)):
		return nil, fmt.Errorf("an operation to fail needs a resource, and is one of %s", strings.Join(testrun.Operations, ", "))
	case improvised && options.Update:
		return nil, errors.New("only what a test's own file describes can be kept as its snapshot")
	case improvised:
		runner.Mode = testrun.Show
	case options.Update:
		runner.Mode = testrun.Update
	}
	cases, err := testrun.Find(found, options.Names)
	if err != nil {
		return nil, err
	}
	var results []TestResult
	for _, c := range cases {
		if options.From != "" {
			c.Start(w.options.Dir, options.From)
		}
		if options.Fail != "" {
			c.Fail = &testrun.Fault{Resource: options.Fail, Operation: options.FailOperation}
		}
		result := runner.Run(ctx, c)
		if ctx.Err() != nil {
			return results, ctx.Err()
		}
		if results = append(results, result); options.Done != nil {
			options.Done(result)
		}
	}
	return results, nil
}

// prepareTest sets up an update as Up does, for a stack that no store holds.
func (w *Workspace) prepareTest(revision testrun.Revision) (options engine.Options, release func() error, err error) {
	if own, _ := w.project(); own != revision.Project && w.options.Program != nil {
		return options, nil, errors.New("a program that runs in this process has no earlier revision to run: use Simulate, with From")
	}
	// What tools and packages say belongs to the test.
	w = w.withEvents(revision.Events)
	s := &Stack{workspace: w, project: revision.Project, config: revision.ConfigFile, stored: store.Stack{Project: revision.Project.Name, Name: revision.Stack}}
	return s.simulatedUpdate(revision.Config, revision.Simulation, false)
}

func (s *Stack) simulatedUpdate(settings Value, simulation simulated.Options, keepLock bool) (options engine.Options, release func() error, err error) {
	problems := slices.Concat(s.project.Problems, s.rules().problems, s.unknownSettings(settings))
	if problems.Err() != nil {
		return options, nil, problems
	}
	code := s.code(settings)
	sources := s.workspace.catalogOptions(s.project, code)
	sources.KeepLock = keepLock
	packages := catalog.New(sources)
	release = func() error { return errors.Join(packages.Close(), code.Close()) }
	options = s.engineOptions(event.KindUpdate, settings, simulated.New(packages, simulation), RunOptions{})
	options.Secrets, options.Calls = code.secrets, callpolicy.Policy{} // a simulation has nothing to wait for
	if options.Program, err = code.program(RunOptions{}, problems); err != nil {
		return options, nil, errors.Join(err, release())
	}
	return options, release, nil
}
