package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/relocate"
)

// MoveStackOptions say where a stack goes.
type MoveStackOptions struct {
	// To is the URL of the other store.
	To string
	// KeepKeyFile lets a stack whose key is a file go to a shared store.
	KeepKeyFile bool
	// Force lets an unfinished move start again with a store that lacks its copy.
	Force bool
	// OldStoreLost, with none of the above, is for a workspace on the new store: it puts the
	// verified copy of an unfinished move into use. If the old store still exists, both may accept changes.
	OldStoreLost bool
	// Confirm, if set, is called before anything is copied or put into use. Its error ends the move there.
	Confirm func(ctx context.Context, stack, from, to string) error
}

// MoveStack carries a stack, or with no name the selected one, to another store with its history
// and its id. It needs no key. The workspace's store keeps only a note of where the stack went.
// If the move is interrupted, at most one store accepts changes, and the same call finishes it.
func (w *Workspace) MoveStack(ctx context.Context, name string, options MoveStackOptions) error {
	if options.OldStoreLost {
		return w.useMovedCopy(ctx, name, options)
	}
	to, err := w.resolve(backend{url: options.To, namedBy: "--to", base: w.options.Dir})
	if err != nil {
		return err
	}
	s, err := w.Stack(ctx, name, StackOptions{evenIfAway: true})
	if err != nil {
		return err
	}
	target, err := to.open(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(s.moveTo(ctx, relocate.End{Store: target, URL: to.url}, options), target.Close()); err != nil {
		return err
	}
	w.inform("Stack '%s' is now in the store %s.", s.Name(), to.url)
	if named, _ := w.backend(); named.namedBy == "" || named.namedBy == namedByLogin { // it has opened
		w.inform("To go on with it, run `corbel login` with that URL.")
	} else {
		w.inform("To go on with it, set %s to that URL.", named.namedBy)
	}
	return s.selectIn(to.url)
}

func (s *Stack) moveTo(ctx context.Context, to relocate.End, options MoveStackOptions) error {
	w := s.workspace
	url, err := w.BackendURL()
	term, termErr := w.leaseTerm()
	if err := cmp.Or(err, termErr); err != nil {
		return err
	} else if url == to.URL {
		return cmp.Or(s.stored.CheckPresent(), fmt.Errorf("stack '%s' is in the store %s already", s.Name(), url))
	}
	move := relocate.Move{From: relocate.End{Store: s.store, URL: url}, To: to, ID: s.stored.ID, Term: term, Recopy: options.Force}
	move.Approve = func(stored store.Stack) error {
		s.stored = stored
		err := s.checkMayLeave(ctx)
		if err = cmp.Or(err, s.checkKeyCanMove(to.URL, options.KeepKeyFile)); err != nil || options.Confirm == nil {
			return err
		}
		return guard("Confirm", func() error { return options.Confirm(ctx, s.Name(), url, to.URL) })
	}
	err = s.queue(ctx, func(bool) error {
		move.Holder = s.holder("stack move")
		return move.Run(ctx)
	})
	if err != nil {
		return err
	}
	if err := s.store.Scrub(ctx); errors.Is(err, store.ErrCopiesStay) {
		w.report(diag.Warningf(diag.Pos{}, "the stack's history is removed from the old store, but %v", err))
	} else if err != nil {
		w.report(diag.Warningf(diag.Pos{}, "the old store may still hold the bytes of the stack's history: %v", err).WithHint("Run the command again."))
	}
	return nil
}

// useMovedCopy finishes a move from its far end.
func (w *Workspace) useMovedCopy(ctx context.Context, name string, options MoveStackOptions) error {
	if options.To != "" || options.Force || options.KeepKeyFile {
		return errors.New("OldStoreLost copies nothing, so it takes no To, Force or KeepKeyFile")
	}
	s, err := w.Stack(ctx, name, StackOptions{evenIfAway: true})
	url, urlErr := w.BackendURL()
	term, termErr := w.leaseTerm()
	if err := cmp.Or(err, urlErr, termErr); err != nil {
		return err
	}
	move := relocate.Move{To: relocate.End{Store: s.store, URL: url}, ID: s.stored.ID, Term: term}
	move.Approve = func(stored store.Stack) error {
		from := stored.MovedFrom
		w.report(diag.Warningf(diag.Pos{}, "this copy was made on %s, and lacks whatever the store %s has recorded since", from.Time.Local().Format(time.DateTime), from.Store).
			WithHint("Use it only if that store is lost for good: otherwise both may accept changes."))
		if options.Confirm == nil {
			return nil
		}
		return guard("Confirm", func() error { return options.Confirm(ctx, s.Name(), from.Store, url) })
	}
	err = s.queue(ctx, func(bool) error {
		move.Holder = s.holder("stack move")
		return move.RunWithoutSource(ctx)
	})
	if err == nil {
		w.inform("Stack '%s' is now in use in the store %s. Run `corbel refresh`, and read the next preview with care.", s.Name(), url)
	}
	return err
}

// checkMayLeave keeps the two stacks of an unsettled move of resources in one store.
func (s *Stack) checkMayLeave(ctx context.Context) error {
	if s.stored.Leaving != nil {
		return s.checkNotMoving()
	}
	return s.checkNotReceiving(ctx)
}

// selectIn selects the stack in another store, if it is selected here and none is there.
func (s *Stack) selectIn(url string) error {
	if s.project == nil || s.project.Inline {
		return nil
	}
	here, err := s.workspace.selection()
	if err != nil {
		return err
	}
	there := s.workspace.home.Selection(s.project.Dir, url)
	ours, err := here.Get()
	theirs, theirErr := there.Get()
	if err = cmp.Or(err, theirErr); err != nil || ours != s.Name() || theirs != "" {
		return err
	}
	return there.Set(ours)
}

// leftover is the move that has left a note in a stack's place, or a copy that is not in use.
func leftover(stack store.Stack) *store.Passage {
	switch {
	case stack.MovedTo != nil && stack.MovedTo.Done:
		return stack.MovedTo
	case stack.MovedTo == nil && stack.MovedFrom != nil && !stack.MovedFrom.Done:
		return stack.MovedFrom
	}
	return nil
}

// RemoveForwardingNote frees the name of a stack that has moved to another store, or whose move to
// this one was given up, and reports whether it is such a name. It leaves the stack in the other
// store, and its config file, alone.
func (w *Workspace) RemoveForwardingNote(ctx context.Context, name string, confirm func(*Stack) error) (found bool, err error) {
	s, err := w.Stack(ctx, name, StackOptions{evenIfAway: true})
	if s == nil || leftover(s.stored) == nil { // the config file may well belong to another stack by now
		return false, err
	}
	left := leftover(s.stored)
	term, err := w.leaseTerm()
	if err = cmp.Or(err, confirm(s)); err != nil {
		return true, err
	}
	held, err := s.store.Acquire(ctx, s.stored.ID, s.holder("state change"), term)
	if err != nil {
		return true, err
	}
	// The stack may have arrived while the question was open.
	stored, err := s.store.Find(ctx, s.Project(), s.Name())
	if now := leftover(stored); err == nil && (now == nil || now.ID != left.ID) {
		err = fmt.Errorf("stack '%s' has just moved here", s.Name())
	} else if err == nil {
		err = held.Remove(ctx)
	}
	if err == nil && left.Done {
		w.inform("Removed the note of where the stack went. The stack itself, and its config file, are as they were.")
	} else if err == nil {
		w.inform("Removed the unused copy. The stack in the store %s, and its config file, are as they were.", left.Store)
	}
	return true, errors.Join(err, held.Release(ctx))
}
