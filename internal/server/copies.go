package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/store"
)

// Runs, notices and plans hold copies of a stack's values, which must go when its history does.
// No transaction spans them and the store. So each stack's row has the base that its copies have
// followed, and a sweep makes up for a request that was cut off, or a writer that uses the store directly.
const copiesTable = `CREATE TABLE service.copies (stack TEXT PRIMARY KEY, base BIGINT NOT NULL);`

func (s *Server) addCopies(ctx context.Context) error {
	s.hooks.leased = append(s.hooks.leased, s.expectCopies)
	s.every(time.Minute, nil, "deleting copies of what is pruned or removed", s.sweepCopies)
	return s.db.Prepare(ctx, "copies", copiesTable)
}

// expectCopies gives a stack its row. It reads first, which spares most leases a wait for the disk.
func (s *Server) expectCopies(ctx context.Context, stack store.Stack) error {
	_, known, err := database.One(ctx, s.db, database.Column[int], "SELECT 1 FROM service.copies WHERE stack = $1", stack.ID)
	if err == nil && !known {
		_, err = s.db.Exec(ctx, "INSERT INTO service.copies VALUES ($1, 0) ON CONFLICT DO NOTHING", stack.ID)
	}
	return err
}

func (s *Server) erasing(c *call) {
	for _, hook := range s.hooks.erasing {
		if err := hook(c, c.stack.ID); err != nil {
			s.log.Error("reading a history before it goes", "error", err)
		}
	}
}

func (s *Server) pruned(ctx context.Context, stackID string, base store.Seq, firstUpdate int) error {
	for _, hook := range s.hooks.pruned {
		if err := hook(ctx, stackID, firstUpdate); err != nil {
			return err
		}
	}
	_, err := s.db.Exec(ctx, "UPDATE service.copies SET base = $2 WHERE stack = $1", stackID, int64(base))
	return err
}

func (s *Server) forget(ctx context.Context, stackID string) (err error) {
	s.recent.drop()
	for _, hook := range s.hooks.forget {
		err = errors.Join(err, hook(ctx, stackID))
	}
	if err == nil {
		_, err = s.db.Exec(ctx, "DELETE FROM service.copies WHERE stack = $1", stackID)
	}
	return err
}

func (s *Server) sweepCopies(ctx context.Context) error {
	followed := map[string]store.Seq{}
	err := s.db.Each(ctx, func(row database.Row) error {
		var stackID string
		var base int64
		err := row.Scan(&stackID, &base)
		followed[stackID] = store.Seq(base)
		return err
	}, "SELECT stack, base FROM service.copies")
	stacks, listErr := s.store.List(ctx, "")
	if err = cmp.Or(err, listErr); err != nil {
		return err
	}
	for _, stack := range stacks {
		if _, known := followed[stack.ID]; !known {
			followed[stack.ID], err = 0, cmp.Or(err, s.expectCopies(ctx, stack))
		}
	}
	for stackID, base := range followed {
		if failure := s.followStore(ctx, stackID, base); failure != nil {
			err = cmp.Or(err, fmt.Errorf("stack %s: %w", stackID, failure))
		}
	}
	return err
}

func (s *Server) followStore(ctx context.Context, stackID string, followed store.Seq) error {
	extent, err := s.store.Extent(ctx, stackID)
	if errors.Is(err, store.ErrNotFound) {
		return s.forget(ctx, stackID)
	} else if err != nil || extent.Base == followed {
		return err
	}
	updates, err := journal.History(ctx, s.store, stackID, 0)
	if err != nil {
		return err
	}
	firstUpdate := math.MaxInt32 // a stack that has moved away keeps none
	if len(updates) > 0 {
		firstUpdate = updates[len(updates)-1].Number
	}
	return s.pruned(ctx, stackID, extent.Base, firstUpdate)
}
