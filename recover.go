package corbel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// RecoverOptions settle operations in doubt. Resources are given by name or URN.
type RecoverOptions struct {
	// Results is the content of a file in which a run left what it could not store.
	Results []byte
	// Adopt gives, for creates in doubt, the ID of the object that was made.
	Adopt map[string]string
	// Drop lists operations that had no effect. The next update tries them again.
	Drop []string
	// Retry lists creates to make again now, from their recorded inputs.
	Retry []string
	// Abort is as in RunOptions.
	Abort <-chan struct{}
}

// Recover takes in the results that earlier runs could not store, settles an interrupted
// MoveResources and the doubts that options name, and returns the doubts that remain.
func (s *Stack) Recover(ctx context.Context, options RecoverOptions) (remaining []Doubt, err error) {
	key, err := s.unlock(ctx)
	if err != nil {
		return nil, err
	}
	err = s.withLease(ctx, key, false, func(writer *journal.Writer, current *state.State) error {
		defer func() { remaining = doubtsOf(current) }()
		if _, err := s.settleMoveByHand(ctx, lease{writer, current}); err != nil {
			return err
		}
		if options.Results != nil {
			count, err := writer.Recover(ctx, options.Results, current)
			s.workspace.inform("Recorded %s.", diag.Count(count, "result"))
			if err != nil {
				return fmt.Errorf("reading the saved results: %w", err)
			}
		}
		chosen, err := chooseDoubts(current, options)
		if err != nil {
			return err
		}
		if len(chosen.adopt)+len(chosen.retry) == 0 {
			return s.settle(ctx, nil, writer, current, chosen)
		}
		code, err := s.providerCode()
		if err != nil {
			return err
		}
		packages := s.workspace.catalogWith(s.project, code)
		var failed error
		err = s.withEngine(code, packages, func(running *engine.Engine) error {
			err := s.settle(ctx, running, writer, current, chosen)
			if running.Abort = options.Abort; err == nil && len(chosen.retry) > 0 {
				failed = s.retry(ctx, running, writer, current, chosen.retry)
			}
			return err
		})
		return errors.Join(failed, err, packages.Close(), code.Close())
	})
	return remaining, err
}

// settlements are the doubts that RecoverOptions name.
type settlements struct {
	drop, adopt, retry []*state.Operation
	// ids go with adopt.
	ids []string
}

func chooseDoubts(current *state.State, options RecoverOptions) (chosen settlements, problems error) {
	open := current.Pending()
	take := func(names []string, onlyCreates bool) (taken []*state.Operation) {
		for _, name := range names {
			at := findDoubt(open, name)
			if at < 0 {
				problems = errors.Join(problems, fmt.Errorf("%q does not name one resource in doubt; `corbel recover` lists them", name))
				continue
			}
			if onlyCreates && open[at].Action != state.Creating {
				problems = errors.Join(problems, fmt.Errorf("%s was not being created; the next run settles it by reading", name))
			}
			taken, open = append(taken, open[at]), slices.Delete(open, at, at+1)
		}
		return taken
	}
	adopted := slices.Sorted(maps.Keys(options.Adopt))
	for _, name := range adopted {
		chosen.ids = append(chosen.ids, options.Adopt[name])
	}
	chosen.drop, chosen.adopt, chosen.retry = take(options.Drop, false), take(adopted, true), take(options.Retry, true)
	return chosen, problems
}

func findDoubt(open []*state.Operation, name string) int {
	records := make([]*state.Record, len(open))
	for i, operation := range open {
		if records[i] = operation.Record; operation.ID == name {
			return i
		}
	}
	u, err := resolve(records, name)
	return slices.IndexFunc(records, func(record *state.Record) bool { return err == nil && record.URN == u })
}

// settle records the drops and adoptions, all or none. Only adoptions need the engine.
func (s *Stack) settle(ctx context.Context, running *engine.Engine, writer *journal.Writer, current *state.State, chosen settlements) error {
	var entries []state.Entry
	for _, operation := range chosen.drop {
		entries = append(entries, state.Entry{End: operation.ID})
	}
	// Each adoption sees those before it, so that two cannot take one object.
	trial := current.Clone()
	for i, operation := range chosen.adopt {
		entry, err := running.Adopt(ctx, trial, operation, chosen.ids[i])
		if err == nil {
			err = trial.Apply(entry)
		}
		if err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil
	}
	return writer.Commit(ctx, journal.Edit{Update: s.describeUpdate("recover", ""), Entries: entries}, current)
}

// retry makes creates again, as one update of the history.
func (s *Stack) retry(ctx context.Context, running *engine.Engine, writer *journal.Writer, current *state.State, doubts []*state.Operation) error {
	if err := writer.Start(ctx, s.describeUpdate("recover", "retry "+diag.Count(len(doubts), "create")), value.Null(), current); err != nil {
		return err
	}
	var failure error
	if problems := running.Retry(ctx, current, writer, doubts); len(problems) > 0 || ctx.Err() != nil {
		failure = &RunError{problems: problems, Cancelled: ctx.Err() != nil}
	}
	if writer.Flush() != nil { // the engine has reported why
		return failure
	}
	return errors.Join(failure, writer.Finish(context.WithoutCancel(ctx), failure == nil, nil, current))
}
