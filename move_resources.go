package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
)

// MoveOptions steer MoveResources.
type MoveOptions struct {
	// IncludeParents also moves the resources' ancestors, and so all of their descendants.
	IncludeParents bool
	// DestPassphrase, if set, is called when the workspace's passphrase does not open the other stack.
	DestPassphrase func() (string, error)
	// Confirm, if set, is given the URNs of all that would move. Its error ends the move there.
	Confirm func(ctx context.Context, urns []string) error
}

// MoveResources hands resources, given by name or URN, and their descendants to another stack
// of the same store, and calls no provider. If it is interrupted, this stack refuses other work
// until the same call, or Recover, has settled which of the two has them.
func (s *Stack) MoveResources(ctx context.Context, names []string, to *Stack, options MoveOptions) (err error) {
	switch {
	case len(names) == 0:
		return errors.New("name the resources to move")
	case to.workspace.workspaceCore != s.workspace.workspaceCore:
		return errors.New("resources move between the stacks of one workspace")
	case to.stored.ID == s.stored.ID:
		return fmt.Errorf("resources cannot move from stack '%s' to itself", s.Name())
	}
	key, err := s.unlock(ctx)
	if err == nil {
		err = to.learnPassphrase(ctx, options.DestPassphrase)
	}
	if err != nil {
		return err
	}
	ctx, held, release, err := s.takeLease(ctx, moveCommand, key)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	earlier := s.stored.Leaving
	if arrived, err := s.settleMoveByHand(ctx, held); err != nil {
		return err
	} else if arrived && earlier.To == to.stored.ID {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return slices.ContainsFunc(earlier.Resources, func(u urn.URN) bool { return string(u) == name || u.Name() == name })
		})
	}
	if err := s.checkNotMoving(); err != nil || len(names) == 0 {
		return err
	}
	update := s.describeUpdate(journal.KindMove, fmt.Sprintf("take %s from %s/%s", strings.Join(names, ", "), s.Project(), s.Name()))
	if options.IncludeParents {
		names = withAncestors(held.current, names)
	}
	failure := s.handOver(ctx, held, names, to, update, s.stored, func(move plan.Move) error {
		if options.Confirm == nil {
			return nil
		}
		var urns []string
		for _, u := range slices.Backward(move.Leaving) {
			urns = append(urns, string(u))
		}
		return guard("Confirm", func() error { return options.Confirm(ctx, urns) })
	})
	if arrived, err := s.settleMoveByHand(context.WithoutCancel(ctx), held); err != nil {
		return errors.Join(failure, err, s.checkNotMoving())
	} else if !arrived {
		return failure
	}
	return nil
}

// learnPassphrase gives the workspace the key of a stack that has a passphrase of its own.
func (s *Stack) learnPassphrase(ctx context.Context, ask func() (string, error)) error {
	provider, keys := s.stored.Secrets, s.workspace.keys
	if ask == nil || provider.Type != secret.Passphrase {
		return nil
	} else if _, err := keys.Unlock(ctx, provider); err == nil || ctx.Err() != nil {
		return err
	}
	var passphrase string
	if err := guard("DestPassphrase", func() (err error) {
		passphrase, err = ask()
		return err
	}); err != nil {
		return err
	}
	own := &secret.Keyring{Passphrase: func() (string, bool, error) { return passphrase, true, nil }}
	key, err := own.Unlock(ctx, provider)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the passphrase given for stack '%s' is incorrect", s.Name()))
	}
	keys.Remember(provider, key)
	return nil
}

// withAncestors leaves a name that fits no resource for the move to report.
func withAncestors(current *state.State, names []string) []string {
	picked, _ := pick(current, names)
	names = slices.Clone(names)
	for _, record := range picked {
		for parent := current.Live(record.Parent); parent != nil && !parent.IsRoot(); parent = current.Live(parent.Parent) {
			names = append(names, string(parent.URN))
		}
	}
	return names
}

// settleMoveByHand ends what MoveResources began, one way or the other, if there is such a thing.
func (s *Stack) settleMoveByHand(ctx context.Context, held lease) (arrived bool, err error) {
	leaving, described := s.stored.Leaving, s.stored
	if leaving == nil || !leaving.ByHand {
		return false, nil
	}
	removal, to, err := s.moveOutcome(ctx, held.current, true)
	if err != nil {
		return false, fmt.Errorf("finding out whether the resources have moved: %w", err)
	}
	count := diag.Count(len(leaving.Resources), "resource")
	if described.Leaving = nil; removal == nil {
		err = held.writer.Describe(ctx, described)
	} else {
		update := s.describeUpdate(journal.KindMove, fmt.Sprintf("give %s to %s/%s", count, to.Project, to.Name))
		err = held.writer.Commit(ctx, journal.Edit{Update: update, Entries: removal, Stack: &described}, held.current)
	}
	if err != nil {
		return false, err
	}
	if s.stored = described; removal == nil {
		s.workspace.inform("The move of %s did not happen: stack '%s' still has all that it had.", count, s.Name())
		return false, nil
	}
	s.announceMove(count, to)
	return true, nil
}

func (s *Stack) announceMove(count string, to store.Stack) {
	from := s.Project() + "/" + s.Name()
	s.workspace.inform("Moved %s from %s to %s/%s.", count, from, to.Project, to.Name)
	s.workspace.inform("Now move the declarations too. Until then, an update of %s/%s deletes what it was given, and one of %s creates that again.", to.Project, to.Name, from)
}
