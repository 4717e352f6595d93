package corbel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

const migrateKind = "migrate"

// standing is where a stack stands with its project's migrations.
type standing struct {
	ledger           *migrate.Ledger
	all, outstanding []*migrate.Migration
	// problems are those of the files, and their differences from the ledger.
	problems diag.List
	// empty says that there is nothing to migrate: an update marks all that is outstanding as done.
	empty bool
}

func (s *Stack) standing(ctx context.Context, current *state.State) (at standing, err error) {
	if at.ledger, err = migrate.Decode(s.stored.Migrations); err != nil {
		return at, err
	}
	at.all, at.problems = s.workspace.loadMigrations(s.project, at.ledger)
	outstanding, contradictions := at.ledger.Outstanding(at.all)
	if at.outstanding = outstanding; at.problems.Err() == nil { // a file that cannot be read would pass for an edited one
		at.problems = contradictions
	}
	if len(outstanding) == 0 || current.Len()+len(current.Pending()) > 0 {
		return at, nil
	}
	// A stack that a migration or a baseline has left empty goes on with its migrations.
	history, err := journal.History(ctx, s.store, s.stored.ID, 0)
	latest := slices.IndexFunc(history, func(u journal.Update) bool { return u.Migration != "" || u.Last > u.After })
	at.empty = latest < 0 || history[latest].Migration == ""
	return at, err
}

// needsBaseline is the refusal to guess which migrations a state from elsewhere has had.
func (at standing) needsBaseline() error {
	if !at.ledger.NeedsBaseline || at.empty || len(at.outstanding) == 0 {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "this stack's resources came from elsewhere, and nothing says which migrations it has had").
		WithHint("Run `corbel migrate baseline` if it needs none of them, `corbel migrate baseline N` if it needs those after N, or `corbel migrate baseline 0` if it needs all.")
}

func (at standing) blocksUpdate() error {
	if err := errors.Join(at.problems.Err(), at.needsBaseline()); err != nil || at.empty || len(at.outstanding) == 0 {
		return err
	}
	var names []string
	for _, m := range at.outstanding {
		names = append(names, m.Name)
	}
	return diag.Errorf(diag.Pos{}, "the stack has %s: %s", diag.Count(len(names), "pending migration"), strings.Join(names, ", ")).
		WithHint("`corbel up` is refused until `corbel migrate` has run. `corbel migrate --dry-run` shows what that would do.")
}

// blocksDestroy spares what a migration has yet to take out of the stack.
func (at standing) blocksDestroy() error {
	if steps := at.releases(); len(steps) > 0 {
		return diag.Errorf(steps[0].Pos, "a pending migration is to %s, and a destroy would delete what that keeps", steps[0]).
			WithHint("Run `corbel migrate` first, or skip it with `corbel migrate baseline`.")
	}
	if pending := at.pendingFunc(); pending != nil {
		return diag.Errorf(diag.Pos{}, "the migration %s is pending, and a destroy might delete what it keeps", pending.Name).
			WithHint("Migrate first, or skip it with a baseline.")
	}
	unread := slices.IndexFunc(at.outstanding, func(m *migrate.Migration) bool { return len(m.Steps) == 0 })
	if err := at.problems.Err(); err != nil && unread >= 0 && !at.empty {
		return errors.Join(err, diag.Errorf(at.outstanding[unread].Pos, "this pending migration cannot be read, and a destroy might delete what it keeps").
			WithHint("Correct the file, or remove it."))
	}
	return nil
}

// pendingFunc is a migration whose forgets and moves only running it reveals, or nil.
func (at standing) pendingFunc() *migrate.Migration {
	if i := slices.IndexFunc(at.outstanding, (*migrate.Migration).IsFunc); i >= 0 && !at.empty {
		return at.outstanding[i]
	}
	return nil
}

// releases lists the forgets and moves that are still to come.
func (at standing) releases() (steps []migrate.Step) {
	for _, m := range at.outstanding {
		for i, step := range m.Steps {
			_, forgets := step.Action.(migrate.Forget)
			_, moves := step.Action.(migrate.Move)
			if (forgets || moves) && !at.empty && i >= len(at.ledger.Find(m).Done) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// guardReleases has a rollback refuse to delete what those steps keep. To refuse all of it
// would leave no way back, since a rollback cannot cross the migration afterwards.
func (at standing) guardReleases(running *engine.Engine, current *state.State) {
	kept := map[state.Key]migrate.Step{}
	for _, step := range at.releases() {
		forget, _ := step.Action.(migrate.Forget)
		move, moves := step.Action.(migrate.Move)
		named, _ := pick(current, slices.Concat(forget.Resources, move.Resources)) // a name may come from an earlier step
		for _, record := range named {
			kept[record.Key] = step
			for _, dependent := range current.Dependents(record.URN) {
				if forget.Dependents || (moves && dependent.URN.Within(record.URN)) {
					kept[dependent.Key] = step
				}
			}
		}
	}
	pending := at.pendingFunc()
	if len(kept) == 0 && pending == nil {
		return
	}
	rules := running.Rules
	running.Rules = func(step *event.Step, preview bool) (problems diag.List) {
		if rules != nil {
			problems = rules(step, preview)
		}
		if loses := step.Op == event.Delete || step.Op == event.Replace; !loses || step.Retained || !step.Prior.HasObject() {
			return problems
		}
		if release, found := kept[step.Prior.Key]; found {
			problems = append(problems, diag.Errorf(release.Pos, "a pending migration is to %s, and this rollback would delete it", release).
				WithHint("Leave it out with --exclude."))
		} else if pending != nil {
			problems = append(problems, diag.Errorf(diag.Pos{}, "the pending migration %s may keep it, and this rollback would delete it", pending.Name).
				WithHint("Exclude it."))
		}
		return problems
	}
}

// checkMigrations refuses a run that must wait for a migration. A preview only warns.
func (s *Stack) checkMigrations(ctx context.Context, running *engine.Engine, kind event.Kind, current *state.State, options RunOptions) error {
	at, err := s.standing(ctx, current)
	if err != nil {
		return err
	}
	err = errors.Join(s.checkNotMoving(), s.checkConfigCurrent(at.ledger))
	switch kind {
	case event.KindUpdate, event.KindImport:
		err = errors.Join(err, at.blocksUpdate())
	case event.KindDestroy:
		err = errors.Join(err, at.blocksDestroy())
	case event.KindRollback:
		at.guardReleases(running, current)
	}
	withdrawn := len(at.outstanding) == 0 && at.problems.Err() == nil // it changed nothing, and its file is gone
	if entry := at.ledger.Unfinished(); entry != nil && kind != event.KindUpdate && !at.empty && !withdrawn {
		s.workspace.report(diag.Warningf(diag.Pos{}, "the stack is in the middle of the migration %s", entry.Name))
	}
	if !options.PreviewOnly {
		return err
	}
	for _, problem := range diag.From(err) {
		problem.Severity = diag.Warning
		s.workspace.report(problem)
	}
	return nil
}

// noteMigrations comes before an update's first change, so that one which fails halfway can
// be run again: what the program makes from nothing needs no migration.
func (s *Stack) noteMigrations(ctx context.Context, writer *journal.Writer, current *state.State, update journal.Update, options RunOptions) error {
	if options.step != nil {
		return options.step.begins()
	}
	if (update.Kind != string(event.KindUpdate) && options.importing == nil) || current.Len() > 0 {
		return nil
	}
	at, err := s.standing(ctx, current)
	if err = errors.Join(err, at.problems.Err()); err != nil || (!at.empty && !at.ledger.NeedsBaseline) {
		return err
	}
	for _, m := range at.outstanding {
		s.warnOfSkippedConfig(m)
		at.ledger.Finish(m, migrate.Baselined)
	}
	at.ledger.NeedsBaseline = false
	s.stored.Migrations = at.ledger.Encode()
	if len(at.outstanding) > 0 {
		s.workspace.inform("Marked %s as done, since the stack is empty.", diag.Count(len(at.outstanding), "migration"))
	}
	return writer.Describe(ctx, s.stored)
}

// MigrationStatus says where a stack stands with its project's migrations.
type MigrationStatus struct {
	Migrations []Migration
	// Empty says that the next update marks the pending ones as done. NeedsBaseline says that
	// nothing is known of which the stack has had.
	Empty, NeedsBaseline bool
	// Problems keep migrations and updates from running.
	Problems []Problem
	// Blocked is the error with which an update would stop because of them, or nil.
	Blocked error
}

// Migration is one of a project's migrations.
type Migration struct {
	Number            int64
	Name, Description string
	// Status is "pending", "running", "started", "failed", "in-doubt", "applied" or "baselined",
	// and Time is when that last changed.
	Status string
	Time   time.Time
	// Steps describes each step. The first Done of them are behind the stack.
	Steps []string
	Done  int
}

// Migrations compares the project's migrations with the stack's ledger. It takes no lease.
func (s *Stack) Migrations(ctx context.Context) (*MigrationStatus, error) {
	if err := s.requireProject(); err != nil {
		return nil, err
	}
	current, err := s.peek(ctx, false)
	if err != nil {
		return nil, err
	}
	at, err := s.standing(ctx, current)
	if err != nil {
		return nil, err
	}
	holder, err := s.store.Holder(ctx, s.stored.ID)
	status := &MigrationStatus{Empty: at.empty, NeedsBaseline: at.needsBaseline() != nil, Problems: at.problems, Blocked: at.blocksUpdate()}
	for _, m := range at.all {
		entry := at.ledger.Find(m)
		described := Migration{Number: m.Number, Name: m.Name, Description: m.Description, Status: string(entry.Status), Time: entry.Time, Done: len(entry.Done)}
		if entry.Finished() {
			described.Done = len(m.Steps)
		} else if entry.Status != migrate.Pending && holder != nil && holder.Command == migrateKind {
			described.Status = "running"
		}
		for _, step := range m.Steps {
			described.Steps = append(described.Steps, step.String())
		}
		status.Migrations = append(status.Migrations, described)
	}
	return status, err
}

// peek loads the state without a lease, and the ledger and the note of a move that go with it.
func (s *Stack) peek(ctx context.Context, secrets bool) (*state.State, error) {
	cipher, err := s.stateCipher(ctx, secrets)
	if err != nil {
		return nil, err
	}
	return s.peekWith(ctx, cipher)
}

func (s *Stack) peekWith(ctx context.Context, cipher value.Cipher) (*state.State, error) {
	for {
		current, err := journal.Load(ctx, s.store, s.stored.ID, cipher)
		stored, findErr := s.store.Find(ctx, s.Project(), s.Name())
		if findErr == nil && stored.ID == s.stored.ID && (stored.DataKey != s.stored.DataKey || stored.MovedTo != nil) {
			return nil, cmp.Or(stored.CheckPresent(), journal.ErrRekeyed)
		}
		if findErr != nil || stored.ID != s.stored.ID || bytes.Equal(stored.Migrations, s.stored.Migrations) && (stored.Leaving == nil) == (s.stored.Leaving == nil) {
			return current, cmp.Or(err, findErr)
		}
		s.stored = stored
	}
}

// Baseline marks the migrations up to a number, or for nil all, as done without running them.
// It returns the names of those that were not yet.
func (s *Stack) Baseline(ctx context.Context, upTo *int64) (marked []string, err error) {
	err = s.amendLedger(ctx, func(at standing) (name, message string, err error) {
		if upTo != nil && *upTo != 0 && !slices.ContainsFunc(at.all, func(m *migrate.Migration) bool { return m.Number == *upTo }) {
			return "", "", diag.Errorf(diag.Pos{}, "there is no migration %d", *upTo).WithHint("`corbel migrate status` lists them.")
		}
		name, message = "baseline", "all are still to run"
		for _, m := range at.all {
			switch within := upTo == nil || m.Number <= *upTo; {
			case within && !at.ledger.Find(m).Finished():
				at.ledger.Finish(m, migrate.Baselined)
				name, message, marked = m.Name, "baseline", append(marked, m.Name)
			case !within && at.ledger.Find(m).Finished():
				return "", "", fmt.Errorf("the stack has had %s already, and a baseline cannot take that back", m.Name)
			}
		}
		if len(marked) == 0 && !at.ledger.NeedsBaseline && !at.empty {
			name = ""
		}
		at.ledger.NeedsBaseline = false
		return name, message, nil
	})
	return marked, err
}

// ResolveMigration settles the step at which a migration stopped: it counts as done, or else
// may run again. It describes the step.
func (s *Stack) ResolveMigration(ctx context.Context, done bool) (step string, err error) {
	err = s.amendLedger(ctx, func(at standing) (name, message string, err error) {
		var entry migrate.Entry
		if len(at.outstanding) > 0 {
			entry = at.ledger.Find(at.outstanding[0])
		}
		inFunc := entry.Begun != "" && at.outstanding[0].IsFunc()
		if !inFunc && ((entry.Begun == "" && entry.Status != migrate.Failed) || len(entry.Done) >= len(at.outstanding[0].Steps)) {
			return "", "", diag.Errorf(diag.Pos{}, "no migration has stopped in the middle of a step").WithHint("`corbel migrate` goes on with any that are pending.")
		}
		m, checksum := at.outstanding[0], entry.Begun
		if step = fmt.Sprintf("step %d of %s", len(entry.Done)+1, m.Name); !inFunc {
			next := m.Steps[len(entry.Done)]
			step, checksum = fmt.Sprintf("%s (%s)", step, next), next.Checksum
		}
		if done {
			at.ledger.Advance(m, checksum)
			return m.Name, fmt.Sprintf("step %d is declared done", len(entry.Done)+1), nil
		}
		entry.Status = migrate.Failed
		at.ledger.Put(entry)
		return m.Name, fmt.Sprintf("step %d may run again", len(entry.Done)+1), nil
	})
	return step, err
}

// amendLedger commits what change makes of the ledger, as an update of the migration that it
// names. With no name, nothing has changed.
func (s *Stack) amendLedger(ctx context.Context, change func(standing) (migration, message string, err error)) error {
	if err := s.requireProject(); err != nil {
		return err
	}
	key, err := s.unlock(ctx)
	if err != nil {
		return err
	}
	return s.withLease(ctx, key, false, func(writer *journal.Writer, current *state.State) error {
		at, err := s.standing(ctx, current)
		if err = errors.Join(err, at.problems.Err(), s.checkNotMoving()); err != nil {
			return err
		}
		name, message, err := change(at)
		if err != nil || name == "" {
			return err
		}
		update := s.describeUpdate(migrateKind, message)
		update.Migration, s.stored.Migrations = name, at.ledger.Encode()
		return writer.Commit(ctx, journal.Edit{Update: update, Stack: &s.stored}, current)
	})
}

// NewMigration writes the project's next migration, and returns its path from the project's folder.
func (w *Workspace) NewMigration(name string) (string, error) {
	found, err := w.project()
	if err != nil {
		return "", err
	}
	if found.Inline {
		return "", errors.New("a project that has no files has its migrations in Options.Migrations")
	}
	return migrate.Create(found.Dir, name)
}
