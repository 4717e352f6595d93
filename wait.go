package corbel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
)

// The pause between two looks at a held lease grows from the one to the other.
const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second

var errChangedMeanwhile = errors.New("the stack's key or config file has just changed: run the command again")

// queue calls attempt, and while that finds the lease held and Options.Wait allows, again each
// time that the lease is free.
func (s *Stack) queue(ctx context.Context, attempt func(waited bool) error) error {
	patience, began, pause := s.workspace.options.Wait, time.Now(), firstPause
	var announced store.Holder
	for err := attempt(false); ; {
		locked, held := errors.AsType[*store.LockedError](err)
		if !held || patience <= 0 || (s.waitsFor != nil && !s.waitsFor(locked.Holder)) {
			return err
		}
		left := patience - time.Since(began)
		if left <= 0 {
			return errors.Join(err, diag.Errorf(diag.Pos{}, "gave up after waiting for %s", patience))
		}
		if h := locked.Holder; h.Host != announced.Host || h.PID != announced.PID || h.Command != announced.Command {
			announced = h
			s.workspace.inform("Waiting for %s@%s (pid %d, %s), who has held stack '%s' since %s.", h.User, h.Host, h.PID, h.Command, s.Name(), h.Since.Local().Format(time.DateTime))
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for stack '%s': %w", s.Name(), ctx.Err())
		case <-time.After(min(left, pause/2+rand.N(pause))):
		}
		pause = min(pause*3/2, longestPause)
		// Looking is cheaper than trying. What goes wrong with it, the attempt will explain.
		if holder, _ := s.store.Holder(ctx, s.stored.ID); holder != nil {
			err = &store.LockedError{Holder: *holder}
		} else {
			err = attempt(true)
		}
	}
}

// reopen reads the stack's description and config file again, and checks them as opening it did.
func (s *Stack) reopen(ctx context.Context) error {
	fresh := *s
	if s.config != nil {
		var err error
		if fresh.config, err = s.config.Reloaded(); err != nil {
			return err
		}
	}
	if err := fresh.find(ctx); err != nil {
		return err
	} else if fresh.stored.ID != s.stored.ID {
		return fmt.Errorf("another stack has taken the name '%s' meanwhile: run the command again if that one is meant", s.Name())
	}
	if err := fresh.checkIdentity(ctx, !s.namedConfig); err != nil {
		return err
	}
	s.stored, s.config = fresh.stored, fresh.config
	return nil
}

// awaitTurn is for work that prepares much before it takes the lease. It reserves nothing.
func (s *Stack) awaitTurn(ctx context.Context) error {
	if s.workspace.options.Wait <= 0 {
		return nil
	}
	return s.queue(ctx, func(waited bool) error {
		if waited {
			return s.reopen(ctx)
		}
		holder, err := s.store.Holder(ctx, s.stored.ID)
		if holder != nil {
			return &store.LockedError{Holder: *holder}
		}
		return err
	})
}
