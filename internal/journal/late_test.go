package journal

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func withID(r *record, id string) *record {
	return st.With(r, func(r *record) { r.ID = value.String(id) })
}

func keyed(key state.Key, r *record) *record { return st.With(r, func(r *record) { r.Key = key }) }

func TestAnUnsavedNoteEndsNoDoubt(t *testing.T) {
	a := st.Resource(3, "a")
	intent := st.Begin("op", state.Creating, a)
	noted := st.End("op", st.Begin("op", state.Creating, st.With(a, func(r *record) { r.Native.Private = []byte("polling") })))
	for name, test := range map[string]struct{ saved, late, want entries }{
		"by itself":                   {nil, entries{noted}, entries{st.Base(), intent}},
		"before the result":           {nil, entries{noted, noted, st.End("op", st.Put(a))}, entries{st.Base(a)}},
		"a saved one, and the result": {entries{noted}, entries{st.End("op", st.Put(a))}, entries{st.Base(a)}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.must(b.finishLate(b.fenced(append(entries{st.Base(), intent}, test.saved...)), test.late...))
			_, current := b.open()
			st.Same(t, current, st.Fold(t, test.want...))
		})
	}
}

func TestLateResults(t *testing.T) {
	a, b, c := st.Resource(3, "a"), st.Resource(4, "b", "a"), st.Resource(5, "c")
	a2, z := withID(a, "a2"), st.Resource(3, "z")
	awaiting := func(r *record) *record { return st.With(r, func(r *record) { r.PendingReplacement = true }) }
	rider := st.With(c, func(r *record) { r.DeletedWith = a.URN })
	newRider := st.With(rider, func(r *record) { r.Generation++ })
	twin := st.With(withID(c, "a-id"), func(r *record) { r.Outputs = value.Int(1) })
	provider := st.With(st.Provider(), func(r *record) { r.URN = r.URN.WithName("moved") })
	moved := func(r *record) *record { return st.With(r, func(r *record) { r.Provider = provider.Ref() }) }
	inLive := func(entry state.Entry) state.Entry {
		return entry.Renamed(func(u urn.URN) urn.URN { return u.InStack("live", "shop") })
	}
	create := func(r *record) state.Entry { return st.Begin("op", state.Creating, r) }
	update, remove := st.Begin("op", state.Updating, b), st.Begin("op", state.Deleting, a)
	settled, again := state.Entry{End: "op"}, st.Begin("again", state.Creating, keyed(5, a))

	for name, test := range map[string]struct {
		before, intent, result state.Entry
		meanwhile, want        entries
	}{
		"a create":      {st.Base(), create(a), st.Put(a), nil, entries{st.Base(a)}},
		"a failed call": {st.Base(), create(a), state.Entry{}, nil, entries{st.Base()}},
		"an update":     {st.Base(a, b), update, st.Put(withID(b, "2")), nil, entries{st.Base(a, withID(b, "2"))}},
		"a delete":      {st.Base(a, rider), remove, st.Remove(5, 3), nil, entries{st.Base()}},
		"a delete that comes first": {
			st.Base(a, rider), remove, st.Put(awaiting(rider), awaiting(a)), nil, entries{st.Base(awaiting(a), awaiting(rider))},
		},
		"the old object's key was taken": {
			st.Base(a), create(a2), st.Put(a2, st.Condemned(5, a)), entries{st.Put(c)}, entries{st.Base(a2, c, st.Condemned(6, a))},
		},
		"a dependency left": {st.Base(a), create(b), st.Put(b), entries{st.Remove(3)}, entries{st.Base(st.Resource(4, "b"))}},
		"a dependency and the provider were renamed": {
			st.Base(a), create(b), st.Put(b), entries{st.Put(z), st.Put(provider)},
			entries{st.Put(st.Root(), provider, moved(z), moved(st.Resource(4, "b", "z")))},
		},
		"the resource and its provider were renamed": {
			st.Base(a), st.Begin("op", state.Updating, a), st.Put(withID(a, "2")), entries{st.Put(z), st.Put(provider)},
			entries{st.Put(st.Root(), provider, moved(withID(z, "2")))},
		},
		"the stack was renamed": {
			st.Base(a), create(b), st.Put(b), entries{inLive(state.Entry{Reset: true, Put: st.Base(a).Put})}, entries{inLive(st.Base(a, keyed(5, b)))},
		},
		"a rider no longer goes with it": {st.Base(a, rider), remove, st.Remove(5, 3), entries{st.Put(c)}, entries{st.Base(c)}},
		"a rider was replaced": {
			st.Base(a, rider), remove, st.Put(awaiting(rider), awaiting(a)), entries{st.Put(newRider)}, entries{st.Base(awaiting(a), newRider)},
		},
		"a rider is in doubt": {
			st.Base(a, rider), remove, st.Remove(5, 3), entries{st.Begin("2", state.Updating, c)}, entries{st.Base(c), st.Begin("2", state.Updating, c)},
		},

		"a settled update":  {st.Base(a, b), update, st.Put(withID(b, "2")), entries{settled}, entries{st.Base(a, b)}},
		"a settled delete":  {st.Base(a), remove, st.Remove(3), entries{settled}, entries{st.Base(a)}},
		"an adopted create": {st.Base(), create(a), st.Put(a), entries{st.End("op", st.Put(a))}, entries{st.Base(a)}},
		"a dropped create":  {st.Base(), create(a), st.Put(a), entries{settled}, entries{st.Base(keyed(4, a))}},
		"a dropped create that was made again": {
			st.Base(), create(a), st.Put(a), entries{settled, st.Put(keyed(4, a2))}, entries{st.Base(keyed(4, a2), st.Condemned(5, a))},
		},
		"a dropped create that is in doubt again": {
			st.Base(), create(a), st.Put(a), entries{settled, again}, entries{st.Base(st.Condemned(6, a)), again},
		},
		"a dropped create with the ID of the object deleted first": {
			st.Base(awaiting(a)), create(a), st.Put(a), entries{settled}, entries{st.Base(a)},
		},
		"a dropped create that was imported under another name": {
			st.Base(), create(a), st.Put(a), entries{settled, st.Put(withID(c, "a-id"))}, entries{st.Base(withID(c, "a-id"))},
		},
		"a dropped create whose ID another object has": {
			st.Base(twin), create(a), st.Put(a), entries{settled},
			entries{st.Base(twin, st.With(a, func(r *record) { r.Key, r.RetainOnDelete = 6, true }))},
		},
		"a dropped create of a type without IDs": {
			st.Base(withID(c, providers.NoID)), create(a), st.Put(withID(a, providers.NoID)), entries{settled},
			entries{st.Base(withID(c, providers.NoID), keyed(6, withID(a, providers.NoID)))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			late := b.fenced(entries{test.before, test.intent})
			b.run(test.meanwhile...)
			b.must(b.finishLate(late, st.End("op", test.result)))
			b.letters(1)
			_, current := b.open()
			st.Same(t, current, st.Fold(t, test.want...))
			st.Same(t, b.load(), current)
			b.letters(0)
		})
	}
}

func TestAResultThatDoesNotFitHoldsUpNoOther(t *testing.T) {
	b, a := newBench(t), st.Resource(3, "a")
	other := st.With(st.Provider(), func(r *record) { r.Key, r.URN = 4, r.URN.WithName("other") })
	orphan := st.With(st.Resource(5, "orphan"), func(r *record) { r.Provider = other.Ref() })
	late := b.fenced(entries{st.Base(other), st.Begin("1", state.Creating, orphan), st.Begin("2", state.Creating, a)})
	b.run(st.End("1", st.Remove(4)))
	b.must(b.finishLate(late, st.End("1", st.Put(orphan)), st.End("2", st.Put(a))))
	b.run()
	st.Same(t, b.load(), st.Fold(t, st.Base(a)))
	b.run(st.Remove(3))
	b.run()
	st.Same(t, b.load(), st.Fold(t, st.Base()))
	if b.letters(1); !b.reported(`orphan was created with the ID "orphan-id"`) {
		t.Errorf("got the reports %q", b.reports)
	}
}

func TestALateResultNeverHitsAnotherRecord(t *testing.T) {
	b, a := newBench(t), st.Resource(3, "a")
	late := b.fenced(entries{st.Base(a), st.Begin("op", state.Deleting, a)})
	renumbered := st.Fold(t, st.Base(st.Resource(3, "bystander"), keyed(4, a)), st.Begin("op", state.Deleting, keyed(4, a)))
	b.run(renumbered.Snapshot())
	b.must(b.finishLate(late, st.End("op", st.Remove(3))))
	_, current := b.open()
	if st.Same(t, current, renumbered); !b.reported("does not fit") {
		t.Errorf("got the reports %q", b.reports)
	}
}

func TestAResultThatCannotBeEncodedTakesNoOtherWithIt(t *testing.T) {
	b, a := newBench(t), st.Resource(3, "a")
	bad := st.With(st.Resource(4, "bad"), func(r *record) { r.Outputs = value.Unknown() })
	late := b.fenced(entries{st.Base(), st.Begin("1", state.Creating, bad), st.Begin("2", state.Creating, a)})
	b.fails(b.finishLate(late, st.End("1", st.Put(bad)), st.End("2", st.Put(a))), `bad was created with the ID "bad-id"`)
	b.run()
	st.Same(t, b.load(), st.Fold(t, st.Base(a), st.Begin("1", state.Creating, bad)))
}

func TestRescueFiles(t *testing.T) {
	a := st.Resource(3, "a")
	hidden := st.With(st.Resource(4, "b"), func(r *record) { r.ID = value.String(st.Hidden).Secret() })
	notADir := filepath.Join(t.TempDir(), "file")
	rescue := func(b *bench, dirs ...string) error {
		b.must(os.WriteFile(notADir, nil, 0o600))
		noInbox := around(func(call string, do func() error) error {
			if call == "Post" {
				return errStore
			}
			return do()
		})
		intents := entries{st.Base(), st.Begin("1", state.Creating, a), st.Begin("2", state.Creating, hidden)}
		late := b.fenced(intents, noInbox, func(o *Options) { o.RescueDirs = dirs })
		return b.finishLate(late, st.End("1", st.Put(a)), st.End("2", st.Put(hidden)))
	}
	if err := rescue(newBench(t), notADir); err == nil || !strings.Contains(err.Error(), `"a-id"`) || strings.Contains(err.Error(), st.Hidden) {
		t.Errorf("with nowhere to write, got %v", err)
	}

	b := newBench(t)
	problems := diag.From(rescue(b, notADir, b.rescue))
	files, _ := filepath.Glob(filepath.Join(b.rescue, "*"))
	if len(files) != 1 || len(problems) != 1 || !strings.Contains(problems[0].Hint, "recover --from "+files[0]) {
		t.Fatalf("got the files %q and %v", files, problems)
	}
	if info, _ := os.Stat(files[0]); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	data, err := os.ReadFile(files[0])
	b.must(err)
	w, current := b.open()
	for want, text := range map[string]string{
		"does not hold results": string(data[:len(data)/2]),
		"another stack":         strings.Replace(string(data), `"stack":"id"`, `"stack":"di"`, 1),
		"upgrade Corbel":        `{"version":2,"results":[]}`,
		"damaged":               strings.Replace(string(data), `"v1:`, `"v1:AAAA`, 1),
	} {
		_, err := w.Recover(t.Context(), []byte(text), current)
		b.fails(err, want)
	}
	for _, want := range []int{2, 0} {
		if count, err := w.Recover(t.Context(), data, current); count != want || err != nil {
			t.Errorf("recovered %d results, want %d: %v", count, want, err)
		}
	}
	st.Same(t, b.load(), st.Fold(t, st.Base(a, hidden)))
}
