package testrun

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func TestASnapshotReadsBackAsWritten(t *testing.T) {
	pieces := []string{"a", " ", "\n", "\r", "\t", ":", "#", "-", "'", `"`, "1", "0", ".", "e", "true", "null", "~", "<<", "=", "|", "é", "\x1b", "\u2028", "\ufeff", "2001-01-01", "_", "x"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		large, _ := value.ParseNumber("123456789012345678901234567890.5")
		outputs := value.Map().With("number", large)
		for key, entry := range rapid.MapOfN(text, text, 5, 20).Draw(t, "outputs") {
			outputs = outputs.With(key, value.List(value.String(entry), value.Map().With("in", value.String(entry)), value.Null()))
		}
		snapshot := value.Map().With("outputs", outputs)
		written, err := encode(snapshot)
		read, problems := yamldoc.Parse("a.snap.yaml", []byte(strings.ReplaceAll(written, "\n", "\r\n")))
		if err != nil || len(problems) > 0 || !read.Value().Equal(snapshot) {
			t.Fatalf("%v, %v, %v:\n%s", err, problems, differences(snapshot, read.Value(), nil), written)
		}
	})
}

func TestDifferences(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a": [1, 2, 3]}`, `{"a": [1, 9, 2, 3]}`, "a[1] + 9;"},
		{`{"a": "1"}`, `{"a": 1}`, `a - "1" + 1;`},
		{`{"a": "x\ny\nz\n"}`, `{"a": "x\nq\nz\n"}`, "a -   y +   q;"},
		{`{"a": 1}`, `{"b": {"c": true}}`, "a - 1;b + c: true;"},
		{`{"a": {"b": null}}`, `{"a": {}}`, "a - b: null + {};"},
	} {
		before, _ := value.ParseJSON([]byte(c.before))
		after, _ := value.ParseJSON([]byte(c.after))
		got := ""
		for _, d := range differences(before, after, nil) {
			got += d.Path.String() + " " + strings.Join(d.Lines(), " ") + ";"
		}
		if got != c.want {
			t.Errorf("%s to %s: %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
