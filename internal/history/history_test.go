package history

import (
	"fmt"
	"testing"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func part(key state.Key, name, content string) *state.Record {
	return &state.Record{
		Key: key, URN: urn.URN("urn:pulumi:dev::shop::a:b:Part::" + name), Type: "a:b:Part",
		Outputs: value.MapOf(map[string]value.Value{"content": value.String(content)}),
	}
}

func TestResourcesArePairedByKeyAndThenByName(t *testing.T) {
	put := func(records ...*state.Record) state.Entry { return state.Entry{Put: records} }
	drop := state.Entry{Remove: []state.Key{2}}
	for name, c := range map[string]struct {
		between []state.Entry
		want    string
	}{
		"a key is used again":  {[]state.Entry{drop, put(part(2, "c", "2"))}, "[create c delete b]"},
		"a name is used again": {[]state.Entry{drop, put(part(3, "b", "new"))}, "[update b]"},
		"a name passes on":     {[]state.Entry{put(part(1, "c", "1")), put(part(2, "a", "2"))}, "[same c same a]"},
		"a rename by reset":    {[]state.Entry{{Reset: true, Put: []*state.Record{part(1, "a", "1"), part(2, "c", "2")}}}, "[same c]"},
	} {
		from, breaks := state.New(), Breaks{}
		if err := from.Apply(put(part(1, "a", "1"), part(2, "b", "2"))); err != nil {
			t.Fatal(err)
		}
		to := from.Clone()
		for _, entry := range c.between {
			breaks.Note(entry, to)
			if err := to.Apply(entry); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for _, step := range Compare(from, to, breaks).Steps {
			got = append(got, string(step.Op), step.URN.Name())
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
