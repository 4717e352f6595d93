package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/store"
)

func prune(ctx context.Context, tx *sql.Tx, id string, head store.Seq, p *store.Prune) error {
	var base store.Seq
	if err := tx.QueryRowContext(ctx, "SELECT coalesce(max(seq), 0) FROM bases WHERE stack = ?", id).Scan(&base); err != nil {
		return err
	}
	if p.Through < base || p.Through > head {
		return fmt.Errorf("the history goes from entry %d to %d, so it cannot be pruned up to %d", base, head, p.Through)
	}
	for _, statement := range []string{
		"DELETE FROM updates WHERE stack = ?1 AND number < ?4",
		"DELETE FROM journal WHERE stack = ?1 AND seq <= ?2",
		"INSERT OR REPLACE INTO bases VALUES (?1, ?2, ?3)",
		"DELETE FROM checkpoints WHERE stack = ?1 AND seq < ?2",
		"INSERT OR IGNORE INTO checkpoints VALUES (?1, ?2, ?3)",
	} {
		if _, err := tx.ExecContext(ctx, statement, id, p.Through, p.Base, p.FirstUpdate); err != nil {
			return err
		}
	}
	return nil
}

// Scrub implements store.Store. Overwriting what is deleted would not do: free pages also hold
// the checkpoints of long ago.
func (s *Store) Scrub(ctx context.Context) error {
	return s.inTurn(ctx, func() error {
		if _, err := s.db.ExecContext(ctx, "VACUUM"); err != nil {
			return err
		}
		var busy, frames, copied int
		if err := s.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied); err != nil || busy == 0 {
			return err
		}
		return errors.New("another process is still using the store")
	})
}

// Extent implements store.Lender.
func (s *Store) Extent(ctx context.Context, id string) (extent store.Extent, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT coalesce((SELECT seq FROM bases WHERE stack = ?1), 0), head FROM stacks WHERE id = ?1", id).Scan(&extent.Base, &extent.Head)
	return extent, orNotFound(err)
}
