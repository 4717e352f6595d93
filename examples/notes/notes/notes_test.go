package notes

import (
	"testing"

	"github.com/corbel-iac/corbel/provider"
)

func TestConformance(t *testing.T) {
	provider.Conform(t, Package, provider.Case{
		Type:    "notes:Note",
		Config:  Config{Folder: t.TempDir()},
		Args:    NoteArgs{Title: "shopping", Text: "milk"},
		Changes: []any{NoteArgs{Title: "shopping"}, NoteArgs{Title: "errands", Text: "post"}},
		Refused: []any{NoteArgs{Title: "a/b"}},
	})
}
