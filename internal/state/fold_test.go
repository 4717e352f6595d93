package state_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

type (
	record  = state.Record
	entries = []state.Entry
)

func renamed(r *record, name string) *record {
	return st.With(r, func(r *record) { r.URN = r.URN.WithName(name) })
}

func withID(r *record, id string) *record {
	return st.With(r, func(r *record) { r.ID = value.String(id) })
}

func childOf(parent, r *record) *record { return st.With(r, func(r *record) { r.Parent = parent.URN }) }

// linkedTo has every kind of edge to one resource.
func linkedTo(r *record, name string) *record {
	u := st.URN(name)
	return st.With(r, func(r *record) {
		r.Parent, r.DeletedWith, r.Dependencies, r.ReplaceWith = u, u, []urn.URN{u}, []urn.URN{u}
		r.PropertyDependencies, r.Follows = map[string][]urn.URN{"p": {u}}, map[urn.URN]int{u: 1}
		r.Sources = map[string]value.Origin{"p": {Resource: u, Output: "id"}}
	})
}

func TestFold(t *testing.T) {
	a, b, c := st.Resource(3, "a"), st.Resource(4, "b"), st.Resource(5, "c")
	z := renamed(a, "z")
	newProvider := withID(st.Provider(), "p2")
	for name, test := range map[string]struct{ history, want entries }{
		"a put replaces by key": {entries{st.Base(a), st.Put(withID(a, "2"))}, entries{st.Base(withID(a, "2"))}},
		"reset forgets records and operations": {
			entries{st.Base(a), st.Begin("1", state.Updating, a), {Reset: true, Put: st.Base(b).Put}}, entries{st.Base(b)},
		},
		"an end comes before the removal": {entries{st.Base(a), st.Begin("1", state.Deleting, a), st.End("1", st.Remove(3))}, entries{st.Base()}},
		"records of one entry come in any order": {
			entries{st.Put(linkedTo(b, "a"), a, st.Provider(), st.Root())}, entries{st.Base(a, linkedTo(b, "a"))},
		},
		"edges, old objects and operations follow a rename": {
			entries{st.Base(a, linkedTo(b, "a"), st.Condemned(6, a)), st.Begin("1", state.Creating, linkedTo(c, "a")), st.Begin("2", state.Creating, a), st.Put(z)},
			entries{st.Base(z, linkedTo(b, "z"), st.Condemned(6, z)), st.Begin("1", state.Creating, linkedTo(c, "z")), st.Begin("2", state.Creating, z)},
		},
		"a removal drops edges and hands on children": {
			entries{st.Base(a, linkedTo(b, "a")), st.Begin("1", state.Creating, linkedTo(c, "a")), st.Remove(3)},
			entries{st.Base(b), st.Begin("1", state.Creating, c)},
		},
		"edges stay while an old object does": {
			entries{st.Base(a, linkedTo(b, "a"), st.Condemned(6, a)), st.Remove(3)}, entries{st.Base(linkedTo(b, "a"), st.Condemned(6, a))},
		},
		"no child becomes its own parent": {
			entries{st.Base(childOf(b, a), st.Condemned(6, childOf(a, b))), st.Remove(6)},
			entries{st.Base(st.With(a, func(r *record) { r.Parent = "" }))},
		},
		"a replaced provider goes on serving": {
			entries{st.Base(a), st.Put(newProvider, st.Condemned(6, st.Provider()))}, entries{st.Put(st.Root(), newProvider, st.Condemned(6, st.Provider()), a)},
		},
	} {
		t.Run(name, func(t *testing.T) { st.Same(t, st.Fold(t, test.history...), st.Fold(t, test.want...)) })
	}
}

func TestUnsoundEntriesAreRefusedWhole(t *testing.T) {
	a, b, fresh := st.Resource(3, "a"), st.Resource(4, "b", "a"), st.Resource(9, "fresh")
	broken := func(edit func(*record)) state.Entry { return st.Put(st.With(fresh, edit)) }
	provider := st.With(renamed(st.Provider(), "other"), func(r *record) { r.Key = 5 })
	served := st.With(st.Resource(6, "served"), func(r *record) { r.Provider = provider.Ref() })
	history := entries{st.Base(a, b, provider), st.Begin("open", state.Updating, b), st.Begin("create", state.Creating, served)}
	for _, test := range []struct {
		want  string
		entry state.Entry
	}{
		{"is not a URN", broken(func(r *record) { r.URN = "fresh" })},
		{"has no key", broken(func(r *record) { r.Key = 0 })},
		{"has no type", broken(func(r *record) { r.Type = "" })},
		{"has no ID", broken(func(r *record) { r.ID = value.Null() })},
		{"has no provider", broken(func(r *record) { r.Provider = urn.ProviderRef{} })},
		{"refers to the provider", broken(func(r *record) { r.Provider.ID = "other" })},
		{"refers to the provider", broken(func(r *record) { r.Provider = a.Ref() })},
		{"refers to the provider", st.Put(withID(st.Provider(), "p2"))},
		{"refers to the provider", st.Put(withID(provider, "p2"))},
		{"not in the state", broken(func(r *record) { r.Parent = st.URN("x") })},
		{"not in the state", broken(func(r *record) { r.DeletedWith = st.URN("x") })},
		{"not in the state", broken(func(r *record) { r.ReplaceWith = []urn.URN{st.URN("x")} })},
		{"not in the state", broken(func(r *record) { r.PropertyDependencies = map[string][]urn.URN{"p": {st.URN("x")}} })},
		{"not in the state", st.Begin("2", state.Creating, st.Resource(9, "fresh", "x"))},
		{"not in the state", state.Entry{Reset: true, Put: []*record{a}}},
		{"depends on itself", st.Put(st.Resource(9, "fresh", "fresh"))},
		{"both deletion and creation", broken(func(r *record) { r.Condemned, r.PendingReplacement = true, true })},
		{"what implements it", st.Put(st.With(provider, func(r *record) { r.Package.Source = "" }))},
		{"second root", st.Put(st.With(renamed(st.Root(), "two"), func(r *record) { r.Key = 9 }))},
		{"recorded twice", st.End("open", st.Put(renamed(a, "z"), fresh, st.Resource(10, "b")))},
		{"without having begun", st.End("never", st.Put(fresh))},
		{"two operations open", st.Begin("2", state.Deleting, b)},
		{"unknown type", st.Begin("2", "melting", a)},
		{"has no record", st.Begin("2", state.Updating, fresh)},
		{"does not exist", st.Remove(3, 1, 99)},
		{"an operation on it is open", st.Remove(4)},
		{"still serves", st.Remove(2)},
		{"still serves", st.Remove(5)},
	} {
		t.Run(test.want, func(t *testing.T) {
			s := st.Fold(t, history...)
			if err := s.Apply(test.entry); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v", err)
			}
			st.Same(t, s, st.Fold(t, history...))
			if err := s.Check(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// Apply lets no such record in, so these are changed behind its back.
func TestCheckReportsEveryProblem(t *testing.T) {
	a, b, intent := st.Resource(3, "a"), st.Resource(4, "b"), st.Begin("1", state.Creating, st.Resource(5, "c"))
	s := st.Fold(t, st.Base(a, b), intent)
	a.Type, b.Parent, intent.Begin[0].Record.Provider.ID = "", st.URN("x"), "gone"
	for _, want := range []string{"::a has no type", "::b refers to", "::c refers to the provider"} {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in %v", want, err)
		}
	}
}

func TestCycles(t *testing.T) {
	s := st.Fold(t, st.Base(st.Resource(3, "a"), st.Resource(4, "b", "a"), st.Resource(5, "c", "b")))
	if err := s.Apply(st.Put(st.Resource(3, "a", "c"))); err != nil {
		t.Fatal(err)
	}
	if err := s.Check(); err == nil || !strings.Contains(err.Error(), "depend on each other") {
		t.Errorf("a cycle gave %v", err)
	}
	// An old object's edges may run against today's, even where it lies between live records.
	st.Fold(t, st.Base(st.Resource(3, "a", "old"), st.Resource(4, "b", "a"), st.Condemned(5, st.Resource(0, "old", "b"))))
}

func TestOrder(t *testing.T) {
	s := st.Fold(t, st.Base(st.Condemned(3, st.Resource(0, "old", "c")), st.Resource(4, "a", "b"), st.Resource(5, "b", "c"), st.Resource(6, "c"), st.Resource(7, "d", "old")))
	keys := func(records []*record) (keys []state.Key) {
		for _, r := range records {
			keys = append(keys, r.Key)
		}
		return keys
	}
	if got := keys(s.Ordered()); !slices.Equal(got, []state.Key{1, 2, 6, 5, 4, 3, 7}) {
		t.Errorf("Ordered gives %v", got)
	}
	if got := keys(s.Dependents(st.URN("c"))); !slices.Equal(got, []state.Key{5, 4, 3}) {
		t.Errorf("Dependents gives %v", got)
	}
}

func TestNewKeyIsNew(t *testing.T) {
	s := st.Fold(t, st.Base(), st.Begin("1", state.Creating, st.Resource(9, "a")), state.Entry{Reset: true})
	if key := s.NewKey(); key != 10 {
		t.Errorf("got %d", key)
	}
}

func TestRenamedReachesValuesAndOperations(t *testing.T) {
	before := st.Fold(t, st.Varied()...)
	after := st.Fold(t, before.Snapshot().Renamed(func(u urn.URN) urn.URN { return u.InStack("live", "shop") }))
	if after.Get(5).Inputs.Get("of").Ref().URN != after.Get(3).URN || after.Operation("6").Record.URN.Stack() != "live" || after.Root().URN != urn.Root("live", "shop") {
		t.Error("something stayed in the old stack")
	}
	st.Same(t, before, st.Fold(t, st.Varied()...))
}
