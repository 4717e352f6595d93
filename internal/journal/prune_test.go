package journal

import (
	"slices"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

func TestRetention(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	good, bad, edit := Update{Kind: "update", Result: Succeeded}, Update{Kind: "update", Result: Failed}, Update{Kind: "edit", Result: Succeeded}
	back := func(to int, result string) Update { return Update{Kind: KindRollback, Result: result, Restores: &to} }
	for name, c := range map[string]struct {
		oldestFirst []Update
		retention   Retention
		kept        int
		held        bool
	}{
		"empty":                  {nil, Retention{Keep: 2}, 0, false},
		"by count":               {[]Update{good, good, good}, Retention{Keep: 2}, 2, false},
		"by time":                {[]Update{good, good, good}, Retention{Since: day(2)}, 2, false},
		"whichever keeps more":   {[]Update{good, good, good, good}, Retention{Keep: 3, Since: day(3)}, 3, false},
		"always the latest":      {[]Update{good, good}, Retention{Since: day(9)}, 1, false},
		"failed updates":         {[]Update{good, good, bad, bad, edit}, Retention{Keep: 1}, 4, true},
		"a failed first update":  {[]Update{bad, edit}, Retention{Keep: 1}, 2, true},
		"a failure that is past": {[]Update{good, bad, good}, Retention{Keep: 1}, 1, false},
		"an unfinished rollback": {[]Update{good, good, good, good, back(2, Failed), edit}, Retention{Keep: 1}, 5, true},
		"a finished rollback":    {[]Update{good, good, good, back(1, Failed), back(1, Succeeded)}, Retention{Keep: 1}, 1, false},
	} {
		history := slices.Clone(c.oldestFirst)
		for i := range history {
			history[i].Number, history[i].Start, history[i].After, history[i].Last = i+1, day(i+1), store.Seq(i), store.Seq(i+1)
		}
		slices.Reverse(history)
		if kept, held := c.retention.Kept(history); kept != c.kept || held != c.held {
			t.Errorf("%s: keeps %d, held %v", name, kept, held)
		}
	}
}

func TestNumbersGoOnAfterDamageToAPrunedHistory(t *testing.T) {
	if got := lastNumber([][]byte{[]byte("damaged"), []byte(`{"number":41}`)}); got != 42 {
		t.Errorf("got %d", got)
	}
}
