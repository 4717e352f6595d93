package render

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/event"
)

func TestGrantsInAnyOrder(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join("testdata", "set-diff", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	const removed, edited = `: {path: "/reports", read: true, remove: false, write: false}`, `~ grants[path="/stock"].remove: true => false`
	for name, want := range map[string]struct{ asSet, withoutSchema string }{
		"reordered":   {"", "~ grants: (reordered)"},
		"one-removed": {"- grants[]" + removed, "~ grants: (reordered)\n- grants[7]" + removed},
		"one-edited":  {edited, "~ grants: (reordered)\n" + edited},
	} {
		t.Run(name, func(t *testing.T) {
			s := step(event.Update, "role", read("recorded"), read(name))
			if want.asSet != "" {
				expect(t, strings.Join(details(s, Options{}), "\n"), want.asSet)
			} else if changes := compareStep(s, false).changes; len(changes) > 0 {
				t.Errorf("%s differs", changes[0].name)
			}
			s.Shape = nil
			expect(t, strings.Join(details(s, Options{}), "\n"), want.withoutSchema)
		})
	}
}

func TestAReorderedListKeepsItsSecretsInJSON(t *testing.T) {
	s := step(event.Update, "r", `{"l": [{"n": "a", "pw": {"!": "old"}}, 1, 2]}`, `{"l": [1, 2, {"n": "a", "pw": "new"}]}`)
	got, err := json.Marshal(changesJSON(compareStep(s, false)))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, string(got), `[{"path":"l","kind":"update","reordered":true},{"path":"l[n=\"a\"].pw","kind":"update","before":"[secret]","after":"[secret]"}]`)
}
