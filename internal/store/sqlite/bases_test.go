package sqlite

import (
	"testing"

	"github.com/corbel-iac/corbel/internal/store"
)

func TestAStoreWithoutBasesGainsThem(t *testing.T) {
	dir := t.TempDir()
	for _, first := range []bool{true, false} {
		s, err := Open(t.Context(), dir)
		if err == nil && first {
			err = s.Create(t.Context(), store.Stack{ID: "id", Project: "shop", Name: "dev"})
		}
		if err == nil {
			err = s.Replay(t.Context(), "id", func(store.Seq, []byte, bool) error { return nil })
		}
		if err == nil {
			_, err = s.db.ExecContext(t.Context(), "DROP TABLE bases")
		}
		if err == nil {
			err = s.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
