package state_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/value"
)

// TestMain fixes the seed, so that every run checks the same cases unless -rapid.seed is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// anyEntry draws an entry that is often valid. Edges lead to lower keys, which makes cycles rare.
func anyEntry(t *rapid.T, s *state.State) (entry state.Entry) {
	name := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f"})
	anyRecord := func() *record {
		r := st.Resource(state.Key(rapid.IntRange(3, 9).Draw(t, "key")), name.Draw(t, "name"))
		if current := s.Get(r.Key); current != nil && rapid.Bool().Draw(t, "keeps its name") {
			r.URN = current.URN
		}
		if lower := s.Get(state.Key(rapid.IntRange(3, 9).Draw(t, "needs"))); lower != nil && lower.Key < r.Key && !lower.Condemned {
			r = linkedTo(r, lower.URN.Name())
		}
		text := value.String(string(rapid.SliceOfN(rapid.Byte(), 1, 4).Draw(t, "text")))
		r.ID, r.Outputs = text.SecretIf(rapid.Bool().Draw(t, "secret")), value.MapOf(map[string]value.Value{text.Text(): text.Secret()})
		r.Native.State, r.Native.Private = rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, "state"), rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, "private")
		r.Condemned = rapid.IntRange(0, 4).Draw(t, "condemned") == 4
		return r
	}
	for range rapid.IntRange(1, 2).Draw(t, "parts") {
		switch rapid.SampledFrom([]string{"put", "put", "remove", "begin", "end"}).Draw(t, "part") {
		case "put":
			entry.Put = append(entry.Put, anyRecord())
		case "remove":
			entry.Remove = append(entry.Remove, anyRecord().Key)
		case "begin":
			action := rapid.SampledFrom([]state.Action{state.Creating, state.Updating, state.Deleting}).Draw(t, "action")
			entry.Begin = append(entry.Begin, st.Begin(fmt.Sprint(s.NewKey()), action, anyRecord()).Begin...)
		case "end":
			if open := s.Pending(); len(open) > 0 {
				entry.End = rapid.SampledFrom(open).Draw(t, "operation").ID
			}
		}
	}
	return entry
}

func TestRandomHistories(t *testing.T) {
	accepted, refused := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		s, replayed := st.Fold(t, st.Base()), st.Fold(t, st.Base())
		for range 30 {
			entry, clone := anyEntry(t, s), s.Clone()
			err := s.Apply(entry)
			st.Same(t, clone, replayed)
			indexesAgree(t, clone)
			if err != nil {
				refused++
			} else if accepted++; replayed.Apply(throughStorage(t, entry)) != nil {
				t.Fatal("an entry applies, but not once it has been stored")
			}
			st.Same(t, s, replayed)
			indexesAgree(t, s)
			// A cycle is the one fault that Apply cannot see.
			for _, problem := range diag.From(s.Check()) {
				if !strings.Contains(problem.Message, "depend on each other") {
					t.Fatalf("Apply let in %v", problem)
				}
			}
			if s.Check() != nil {
				return
			}
			st.Same(t, st.Fold(t, st.Base(st.Resource(20, "earlier")), throughStorage(t, s.Snapshot())), s)
		}
	})
	if accepted < refused/2 || refused == 0 {
		t.Errorf("%d entries were accepted and %d refused, which tests too little", accepted, refused)
	}
}

func indexesAgree(t *rapid.T, s *state.State) {
	for _, r := range s.Records() {
		users := slices.DeleteFunc(s.Records(), func(user *record) bool { return !slices.Contains(user.Needs(), r.URN) })
		namesakes := slices.DeleteFunc(s.Records(), func(other *record) bool { return other.URN != r.URN })
		generations := s.Generations(r.URN)
		if !slices.Equal(s.Users(r.URN), users) || len(generations) != len(namesakes) || !slices.Contains(generations, r) || (s.Live(r.URN) == r) == r.Condemned {
			t.Fatalf("the indexes are wrong about %s", r.URN)
		}
	}
}
