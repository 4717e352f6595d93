package journal

import (
	"slices"
	"testing"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/value"
)

type outputs = map[string]value.Value

func exporting(all value.Value) state.Entry {
	return statetest.Put(statetest.With(statetest.Root(), func(r *record) { r.Outputs = all }))
}

func TestAnUpdateNamesTheOutputsThatItChanged(t *testing.T) {
	one, two := value.String("one"), value.String("two")
	first := exporting(value.MapOf(outputs{"url": one, "key": one.Secret()}))
	for name, test := range map[string]struct {
		entry state.Entry
		want  []string
		// withoutKey is what a writer that cannot read secrets says of a killed update, if that differs.
		withoutKey []string
	}{
		"the same again":   {first, nil, []string{"key"}},
		"another resource": {statetest.Put(statetest.Provider()), nil, nil},
		"a secret":         {exporting(value.MapOf(outputs{"url": one, "key": two.Secret()})), []string{"key"}, nil},
		"made secret":      {exporting(value.MapOf(outputs{"url": one.Secret(), "key": one.Secret()})), []string{"url"}, []string{"key", "url"}},
		"one for another":  {exporting(value.MapOf(outputs{"url": one, "none": value.Null()})), []string{"key", "none"}, nil},
		"a destroy":        {statetest.Remove(1), []string{"key", "url"}, nil},
		"secret names":     {exporting(value.MapOf(outputs{"hidden": one}).Secret()), []string{"[secret]"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(how string, want []string, end func(*bench)) {
				b := newBench(t)
				b.run(first)
				if end(b); !slices.Equal(b.history()[0].ChangedOutputs, want) {
					t.Errorf("%s, it names %q, want %q", how, b.history()[0].ChangedOutputs, want)
				}
			}
			check("finished", test.want, func(b *bench) { b.run(test.entry) })
			check("as an edit", test.want, func(b *bench) {
				w, current := b.open()
				b.must(w.Commit(b.Context(), Edit{Entries: entries{test.entry}}, current))
			})
			check("killed", test.want, func(b *bench) {
				b.fenced(entries{test.entry})
				b.open()
			})
			if test.withoutKey == nil {
				test.withoutKey = test.want
			}
			check("killed, and closed without the key", test.withoutKey, func(b *bench) {
				b.fenced(entries{test.entry})
				b.open(locked)
			})
		})
	}
}
