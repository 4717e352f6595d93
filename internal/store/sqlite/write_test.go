package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/corbel-iac/corbel/internal/store"
)

func TestWritesThatWaitTogether(t *testing.T) {
	refused := errors.New("refused")
	for name, c := range map[string]struct {
		// middle ends the second of three writes, each of which has added a stack.
		middle  func(ctx context.Context, tx *sql.Tx, cancel func()) error
		results []error
		kept    []string
	}{
		"a failure undoes only itself": {
			func(context.Context, *sql.Tx, func()) error { return refused }, []error{nil, refused, nil}, []string{"a", "c"},
		},
		"a late cancellation harms nobody": {
			func(_ context.Context, _ *sql.Tx, cancel func()) error { cancel(); return nil }, []error{nil, nil, nil}, []string{"a", "b", "c"},
		},
		"a lost transaction fails them all": {
			func(ctx context.Context, tx *sql.Tx, _ func()) error {
				_, err := tx.ExecContext(ctx, "ROLLBACK")
				return errors.Join(refused, err)
			}, []error{refused, refused, refused}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, err := Open(t.Context(), t.TempDir())
				must(t, err)
				defer s.Close()
				s.turn <- struct{}{}
				var writers sync.WaitGroup
				transactions := map[*sql.Tx]bool{}
				for i, id := range []string{"a", "b", "c"} {
					writers.Go(func() {
						ctx, cancel := context.WithCancel(t.Context())
						defer cancel()
						err := s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
							transactions[tx] = true
							err := saveStack(ctx, tx, "INSERT INTO stacks (project, name, description, id) VALUES (?, ?, ?, ?)", store.Stack{ID: id, Name: id})
							if err == nil && i == 1 {
								err = c.middle(ctx, tx, cancel)
							}
							return err
						})
						if !errors.Is(err, c.results[i]) {
							t.Errorf("%s gave %v, want %v", id, err, c.results[i])
						}
					})
					synctest.Wait()
				}
				impatient, giveUp := context.WithCancel(t.Context())
				giveUp()
				if err := s.Create(impatient, store.Stack{ID: "d", Name: "d"}); !errors.Is(err, context.Canceled) {
					t.Errorf("a write that gave up waiting gave %v", err)
				}
				<-s.turn
				writers.Wait()
				stacks, err := s.List(t.Context(), "")
				must(t, err)
				var kept []string
				for _, stack := range stacks {
					kept = append(kept, stack.Name)
				}
				if !slices.Equal(kept, c.kept) || len(transactions) != 1 {
					t.Errorf("%d transactions kept %q, want one that keeps %q", len(transactions), kept, c.kept)
				}
			})
		})
	}
}
