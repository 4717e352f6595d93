package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/fleet"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/store"
)

// fleetRun is one command over the projects under a folder.
type fleetRun struct {
	FleetOptions
	kind    event.Kind
	members []*fleetMember
	// stores has each store by its URL. Its projects share one connection to it.
	stores      map[string]store.Store
	unreachable map[string]error
	// emitting and asking see to it that the caller gets one event, and one question, at a time.
	emitting, asking sync.Mutex
}

// fleetMember is one project of a fleet. Its Outcome is empty until something is known.
type fleetMember struct {
	fleet.Result
	index     int
	workspace *Workspace
	// storeURL is empty if the project's store is not known, and stack is nil unless it can run.
	storeURL string
	stack    *Stack
	// known names the project's stacks, in the store or in files.
	known []string
	// leftOut can be read while members run, unlike their Outcome.
	leftOut bool

	mu sync.Mutex
	// reads holds the members that it is known to reference.
	reads map[int]bool

	// previewed is what its part in a round of previews found. acts says that it has something to do.
	previewed *shownPreview
	acts      bool
}

func (f *fleetRun) open(ctx context.Context, where Options) error {
	if receive := where.Events; f.Events == nil && receive != nil {
		f.Events = func(_ string, happened Event) { receive(happened) }
	}
	where.AskPassphrase, where.Events = askOnce(where.AskPassphrase), f.receiver("")
	top, err := Open(where)
	if err != nil {
		return err
	}
	if f.Stack = cmp.Or(f.Stack, top.getenv("PULUMI_STACK")); f.Stack != "" {
		if err := project.ValidStackName(f.Stack); err != nil {
			return diag.Errorf(diag.Pos{}, "%v", err).WithHint("Name the stack without its project, since each project has its own.")
		}
	}
	found, warnings, err := fleet.Discover(top.options.Dir)
	for _, warning := range warnings {
		top.report(warning)
	}
	if err != nil {
		return err
	}
	f.stores, f.unreachable = map[string]store.Store{}, map[string]error{}
	fresh := f.kind == event.KindUpdate
	for i, one := range found {
		m := &fleetMember{Result: fleet.Result{Dir: one.Dir, Project: one.Name, Stack: f.Stack}, index: i, reads: map[int]bool{}}
		f.members = append(f.members, m)
		if one.Err != nil {
			f.fail(m, one.Err)
		} else if err := f.connect(ctx, m, where, one.Project); err != nil {
			f.fail(m, err)
		}
		fresh = fresh && !one.HasStackFiles && len(m.known) == 0 && (m.Err == nil || one.Err != nil)
	}
	for _, m := range f.members {
		if m.Outcome == "" {
			f.pickStack(ctx, m, fresh, where.SecretsProvider)
		}
	}
	if !slices.ContainsFunc(f.members, func(m *fleetMember) bool { return m.Outcome != LeftOut }) {
		return fmt.Errorf("no project in or below %s has %s", top.options.Dir, describeWanted(f.Stack))
	}
	// No question can be asked once the stacks are running.
	if slices.ContainsFunc(f.members, func(m *fleetMember) bool { return m.stack != nil && m.stack.stored.Secrets.Type == secret.Passphrase }) {
		if _, _, err := top.passphrase(false); err != nil {
			for _, m := range f.members {
				if m.Outcome == "" {
					m.Outcome, m.Reason = Cancelled, notStarted
				}
			}
			return err
		}
	}
	return nil
}

func describeWanted(stack string) string {
	if stack == "" {
		return "a stack"
	}
	return "a stack '" + stack + "'"
}

func askOnce(ask func(isNew bool) (string, error)) func(bool) (string, error) {
	if ask == nil {
		return nil
	}
	var once sync.Once
	passphrase, err := "", errors.New("no passphrase was given") // stays if ask panics
	return func(isNew bool) (string, error) {
		once.Do(func() { passphrase, err = ask(isNew) })
		return passphrase, err
	}
}

// connect gives a member its workspace and its store. Relative paths in the environment start at
// the fleet's folder, for all members alike.
func (f *fleetRun) connect(ctx context.Context, m *fleetMember, where Options, found *project.Project) error {
	where.Events = f.receiver(m.Dir)
	w, err := Open(where)
	if err != nil {
		return err
	}
	m.workspace, w.project = w, func() (*project.Project, error) { return found, nil }
	if m.storeURL, err = w.BackendURL(); err == nil {
		err = f.unreachable[m.storeURL]
	}
	if err != nil {
		return err
	}
	w.store = f.stores[m.storeURL]
	opened, err := w.openStore(ctx)
	if err != nil {
		f.unreachable[m.storeURL] = err
		return err
	}
	f.stores[m.storeURL] = opened
	files, stored, err := w.knownStacks(ctx)
	m.known = slices.Concat(files, stored)
	return err
}

// pickStack opens the member's stack. Only in a fresh fleet, which has no stack at all, is one created.
func (f *fleetRun) pickStack(ctx context.Context, m *fleetMember, fresh bool, secretsProvider string) {
	w := m.workspace
	var err error
	if m.Stack == "" {
		m.Stack, err = w.Selected()
	}
	switch {
	case err != nil:
	case fresh && cmp.Or(m.Stack, firstStack) == firstStack, slices.Contains(m.known, m.Stack), m.Stack == "" && len(m.known) > 0:
		var opened *Stack
		opened, err = w.Stack(ctx, m.Stack, StackOptions{CreateFirst: fresh, SecretsProvider: secretsProvider})
		if err == nil && !opened.config.Exists() {
			// A lone run only warns of this, but there someone has chosen the folder.
			err = diag.Errorf(opened.config.Pos(""), "the store has the stack '%s', but its config file is missing: this may not be the folder that made it", opened.Name()).
				WithHint("Restore the file, give this project another name, or run it by itself.")
		} else if err == nil {
			m.stack, m.Stack = opened, opened.Name()
		}
	case m.Stack == "":
		m.Outcome, m.Reason = LeftOut, "it has no stack; `corbel stack init` in its folder makes one"
	default:
		m.Outcome, m.Reason = LeftOut, fmt.Sprintf("it has no stack '%s'", m.Stack)
	}
	if m.leftOut = m.Outcome == LeftOut; err != nil {
		f.fail(m, err)
	}
}

func (f *fleetRun) close() (err error) {
	for _, m := range f.members {
		if m.workspace != nil {
			err = errors.Join(err, m.workspace.common.Close())
		}
	}
	for _, opened := range f.stores {
		err = errors.Join(err, opened.Close())
	}
	return err
}

func (f *fleetRun) receiver(dir string) func(Event) {
	return func(happened Event) {
		if f.Events != nil {
			f.emitting.Lock()
			defer f.emitting.Unlock()
			f.Events(dir, happened)
		}
	}
}

// report says something about a member, or with nil about the fleet.
func (f *fleetRun) report(m *fleetMember, d diag.Diagnostic) {
	message, dir := event.Message{Time: time.Now(), Diagnostic: d}, ""
	if m != nil {
		message.Stack, dir = m.Stack, m.Dir
	}
	// As in a workspace, a receiver's panic outside a run has nothing to stop.
	_ = guard("the receiver of events", func() error {
		f.receiver(dir)(message)
		return nil
	})
}

func (f *fleetRun) inform(m *fleetMember, format string, args ...any) {
	f.report(m, diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf(format, args...)})
}
