package journal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/store"
)

// historyOf reads words such as "update", "update!" (failed), "update=" (no change) and "rollback>2",
// with "~" for a partial one.
func historyOf(words string) (history []Update) {
	var seq store.Seq
	for i, word := range strings.Fields(words) {
		update := Update{Number: i + 1, Result: Succeeded, After: seq}
		if word, failed := strings.CutSuffix(word, "!"); failed {
			update.Result, update.Kind = Failed, word
		} else {
			update.Kind = word
		}
		kind, idle := strings.CutSuffix(update.Kind, "=")
		if !idle {
			seq += 10
		}
		kind, restores, _ := strings.Cut(kind, ">")
		if update.Kind, update.Last = kind, seq; restores != "" {
			update.Restores, update.Partial = new(int(restores[0]-'0')), strings.HasSuffix(restores, "~")
		} else if kind == "migrate" {
			update.Migration = "001-move"
		}
		history = append(history, update)
	}
	slices.Reverse(history)
	return history
}

func TestChooseTarget(t *testing.T) {
	for _, test := range []struct {
		history string
		to      *int
		want    string
	}{
		{"update update", nil, "{1 10 false}"},
		{"update update update= refresh edit", nil, "{1 10 false}"},
		{"update update!", nil, "{1 10 true}"},
		{"update update! update!", nil, "{1 10 true}"},
		{"update update! update", nil, "{1 10 false}"},
		{"update update! update= update", nil, "{3 20 false}"},
		{"update! update= update!", nil, "{2 10 true}"},
		{"update update! update=", nil, "{1 10 false}"},
		{"update update update! rollback>2~", nil, "{2 20 false}"},
		{"update update update! rollback>2~ update", nil, "{4 40 false}"},
		{"update!", nil, "{0 0 true}"},
		{"update update update rollback>2", nil, "{1 10 false}"},
		{"update update update! rollback>2", nil, "{1 10 false}"},
		{"update update update rollback>1!", nil, "{1 10 false}"},
		{"update update update rollback>1=!", nil, "{1 10 false}"},
		{"update destroy", nil, "{1 10 false}"},
		{"update", nil, "other than the empty stack"},
		{"refresh", nil, "no update in the history"},
		{"", nil, "no update to roll back"},
		{"update update", new(2), "{2 20 false}"},
		{"update update", new(3), "there is no update 3"},
		{"update update", new(-1), "there is no update -1"},
		{"update migrate update", new(1), "migration 001-move"},
		{"update migrate update", new(2), "{2 20 false}"},
		{"update import update", new(1), "imported a whole state"},
	} {
		target, err := ChooseTarget(historyOf(test.history), test.to)
		got := fmt.Sprint(target)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%q gives %s, want %s", test.history, got, test.want)
		}
	}
}
