package testrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/simulated"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

var (
	// errReported ends a test whose errors are among its messages.
	errReported = errors.New("already reported")
	errEarlier  = errors.New("the earlier revision cannot be simulated; any position above is in its files, or in the test's")
)

// trial is one test as it runs.
type trial struct {
	*Runner
	*Case
	messages diag.List
	// secrets holds those of each update, and dirs finds the folder of each revision.
	secrets []*secret.Set
	dirs    []*regexp.Regexp
}

// update is one simulated `up`.
type update struct {
	project *project.Project
	config  []*yamldoc.Node
	// earlier marks the one that only sets the scene.
	earlier bool
	fault   *injection
}

// injection fails one change of one resource.
type injection struct {
	urn       urn.URN
	operation string
	// hit is the operation that has failed.
	hit atomic.Pointer[string]
}

// fail reports an unknown outcome, the one failure after which the engine goes on with all
// that does not depend on the step. After any other, timing decides how far it gets.
func (i *injection) fail(request providers.ApplyRequest) error {
	operation := OperationOf(request)
	if request.URN != i.urn || i.operation != "" && i.operation != operation {
		return nil
	}
	i.hit.CompareAndSwap(nil, &operation)
	return providers.ErrUnknownOutcome
}

// simulate gives the snapshot of what the test does.
func (t *trial) simulate(ctx context.Context) (value.Value, error) {
	if err := errors.Join(t.problems.Err(), t.checkStack()); err != nil {
		return value.Null(), err
	}
	before := state.New()
	if t.From != nil {
		if err := t.setScene(ctx, before); err != nil {
			if !errors.Is(err, errReported) {
				t.messages = append(t.messages, placed(err, t.From.pos)...)
			}
			return value.Null(), errEarlier
		}
	}
	latest, after := update{project: t.Project, config: []*yamldoc.Node{t.config}}, before.Clone()
	steps, err := t.apply(ctx, latest, after)
	if err == nil {
		err = t.mocks.Unmatched().Err()
	}
	if err != nil {
		return value.Null(), err
	} else if t.Fail == nil {
		return t.describe(story{before: before, after: after, steps: steps, showChanges: t.From != nil}), nil
	}

	// The update that went through has shown which steps there are.
	if latest.fault, err = t.aim(steps); err != nil {
		return value.Null(), err
	}
	left := before.Clone()
	done, err := t.apply(ctx, latest, left)
	if err != nil {
		return value.Null(), err
	} else if latest.fault.hit.Load() == nil {
		return value.Null(), diag.Errorf(t.Fail.pos, "this change asks no provider to %s %s, so that cannot fail", t.Fail.verb(), t.Fail.Resource)
	}
	return t.describe(story{before: before, after: left, steps: done, showChanges: true, intended: steps, fault: latest.fault}), nil
}

func placed(err error, pos diag.Pos) diag.List {
	problems := diag.From(err)
	for i := range problems {
		if problems[i].Pos.File == "" {
			problems[i].Pos = pos
		}
	}
	return problems
}

// checkStack refuses a stack that the test names and that has no file: it would run on defaults.
func (t *trial) checkStack() error {
	if t.stackPos.File == "" || t.problems.Err() != nil {
		return nil
	}
	files, err := t.Project.StackFiles()
	if err == nil && files[t.stack] == "" {
		return diag.Errorf(t.stackPos, "the stack %q has no config file in this project", t.stack).WithHint("Commit its file, or remove `stack`.")
	}
	return err
}

func (f *Fault) verb() string {
	if f.Operation == "" {
		return "create, update or delete"
	}
	return f.Operation
}

func (t *trial) aim(steps []*event.Step) (*injection, error) {
	var names []string
	var matches []urn.URN
	for _, step := range steps {
		names = append(names, step.URN.Name())
		if (step.URN.Name() == t.Fail.Resource || string(step.URN) == t.Fail.Resource) && hasObject(step) && !slices.Contains(matches, step.URN) {
			matches = append(matches, step.URN)
		}
	}
	switch len(matches) {
	case 0:
		return nil, diag.Errorf(t.Fail.pos, "no resource that a provider manages is named %q", t.Fail.Resource).WithHint("%s", diag.Suggest(t.Fail.Resource, names))
	case 1:
		return &injection{urn: matches[0], operation: t.Fail.Operation}, nil
	}
	slices.Sort(matches)
	return nil, diag.Errorf(t.Fail.pos, "several resources are named %q", t.Fail.Resource).WithHint("Give one of their URNs: %v", matches)
}

func hasObject(step *event.Step) bool {
	return step.Next != nil && step.Next.HasObject() || step.Prior != nil && step.Prior.HasObject()
}

// setScene brings the state to where the earlier revision leaves it.
func (t *trial) setScene(ctx context.Context, current *state.State) (err error) {
	of, dir := t.Project, t.From.Dir
	if t.From.Ref != "" {
		if err := os.MkdirAll(t.Scratch, 0o700); err != nil {
			return err
		}
		scratch, err := os.MkdirTemp(t.Scratch, "revision-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		if dir, err = t.checkOut(ctx, t.From.Ref, scratch); err != nil {
			return err
		}
	}
	if dir != "" {
		if of, err = project.Find(dir); err != nil && !errors.Is(err, project.ErrNotFound) {
			return err
		} else if err != nil || !sameFolder(of.Dir, dir) {
			return errors.New("it has no project file")
		}
	}
	_, err = t.apply(ctx, update{project: of, config: []*yamldoc.Node{t.config, t.From.config}, earlier: true}, current)
	return err
}

// wholePath matches dir where it starts a path, with a group for the character on each side.
func wholePath(dir string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(dir, "\uFFFD")) + `($|[^\w.-])`)
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// apply folds an update into current, and returns the steps that succeeded.
func (t *trial) apply(ctx context.Context, u update, current *state.State) (_ []*event.Step, err error) {
	revision := Revision{Project: u.project, Stack: t.stack, Simulation: simulated.Options{Mocks: &t.mocks}}
	revision.ConfigFile, revision.Config, err = t.configure(u.project, u.config...)
	if err = errors.Join(u.project.Problems.Err(), err); err != nil {
		return nil, err
	}
	if t.From != nil && !u.earlier {
		revision.Simulation.Generation = 1
	}
	if u.fault != nil {
		revision.Simulation.Fail = u.fault.fail
	}
	// The engine's account of the injected failure is not the test's.
	injected := func(d diag.Diagnostic) bool {
		return u.fault != nil && u.fault.hit.Load() != nil && d.URN == u.fault.urn
	}
	var listening sync.Mutex
	revision.Events = func(happened event.Event) {
		listening.Lock()
		defer listening.Unlock()
		if said, ok := happened.(event.Message); ok && !injected(said.Diagnostic) && (!u.earlier || said.Diagnostic.Severity != diag.Warning) {
			t.messages = append(t.messages, said.Diagnostic)
		}
	}
	options, release, err := t.Prepare(revision)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()
	t.secrets, t.dirs = append(t.secrets, options.Secrets), append(t.dirs, wholePath(u.project.Dir))
	if u.earlier {
		options.Rules = nil // it stands for what is there already
	}
	outcome, closeErr := UpInMemory(ctx, options, current, false)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the test was stopped: %w", ctx.Err())
	} else if slices.ContainsFunc(outcome.Problems, func(d diag.Diagnostic) bool { return !injected(d) }) {
		return nil, errReported
	}
	return outcome.Summary.Steps, closeErr
}
