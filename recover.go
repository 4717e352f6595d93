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
)

// RecoverOptions settle operations in doubt. Resources are given by name or URN.
type RecoverOptions struct {
	// Results is the content of a file in which a run left what it could not store.
	Results []byte
	// Adopt gives, for creates in doubt, the ID of the object that was made.
	Adopt map[string]string
	// Drop lists operations that had no effect. The next update tries them again.
	Drop []string
}

// Recover takes in the results that earlier runs could not store, settles the doubts that
// options name, and returns those that remain.
func (s *Stack) Recover(ctx context.Context, options RecoverOptions) (remaining []Doubt, err error) {
	key, err := s.dataKey()
	if err != nil {
		return nil, err
	}
	err = s.withLease(ctx, key, false, func(writer *journal.Writer, current *state.State) error {
		if options.Results != nil {
			count, err := writer.Recover(ctx, options.Results, current)
			s.workspace.inform("Recorded %s.", diag.Count(count, "result"))
			if err != nil {
				return fmt.Errorf("reading the saved results: %w", err)
			}
		}
		entries, err := s.settlements(ctx, current, options)
		if err == nil && len(entries) > 0 {
			err = writer.Commit(ctx, journal.Edit{Update: s.describeUpdate("recover", ""), Entries: entries}, current)
		}
		remaining = doubtsOf(current)
		return err
	})
	return remaining, err
}

func (s *Stack) settlements(ctx context.Context, current *state.State, options RecoverOptions) (entries []state.Entry, err error) {
	open := current.Pending()
	take := func(name string) (*state.Operation, error) {
		records := make([]*state.Record, len(open))
		for i, operation := range open {
			records[i] = operation.Record
		}
		u, err := resolve(records, name)
		if err != nil {
			return nil, fmt.Errorf("%q does not name one resource in doubt; `corbel recover` lists them", name)
		}
		at := slices.IndexFunc(records, func(record *state.Record) bool { return record.URN == u })
		taken := open[at]
		open = slices.Delete(open, at, at+1)
		return taken, nil
	}
	for _, name := range options.Drop {
		operation, err := take(name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, state.Entry{End: operation.ID})
	}
	if len(options.Adopt) == 0 {
		return entries, nil
	}
	code, err := s.providerCode()
	if err != nil {
		return nil, err
	}
	packages := s.workspace.catalogWith(s.project, code)
	err = s.withEngine(code, packages, func(running *engine.Engine) error {
		for _, name := range slices.Sorted(maps.Keys(options.Adopt)) {
			operation, err := take(name)
			if err != nil {
				return err
			}
			if operation.Action != state.Creating {
				return fmt.Errorf("%s was not being created; the next run settles it by reading", name)
			}
			entry, err := running.Adopt(ctx, current, operation, options.Adopt[name])
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, errors.Join(err, packages.Close(), code.Close())
}
