package graph

import (
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

func named(name string) urn.URN { return urn.New("dev", "shop", "", "app:index:Part", name) }

func draw(t *testing.T, o Options, records ...*state.Record) string {
	t.Helper()
	current := state.New()
	for _, record := range records {
		record.Key, record.Type = current.NewKey(), "app:index:Part"
	}
	if err := current.Apply(state.Entry{Put: records}); err != nil {
		t.Fatal(err)
	}
	text, err := Draw(current, o)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestEdgesDoNotDependOnTheOrderOfRecords(t *testing.T) {
	records := []*state.Record{
		{URN: named("a")}, {URN: named("b")},
		{
			URN: named("c"), Parent: named("b"), Dependencies: []urn.URN{named("a"), named("b")}, DeletedWith: named("a"),
			PropertyDependencies: map[string][]urn.URN{"y": {named("a")}, "x": {named("a")}},
		},
	}
	const want = `flowchart TD
    r0["a"]
    r1["b"]
    r2["c"]
    r0 -->|"x, y, #40;deletedWith#41;"| r2
    r1 --> r2
    r2 -.-> r1
    linkStyle 0,1 stroke:#246C60
    linkStyle 2 stroke:#AA6639
`
	for range 2 {
		if got := draw(t, Options{Format: Mermaid, ShortNames: true}, records...); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
		slices.Reverse(records)
	}
}

func TestNamesStayText(t *testing.T) {
	for _, c := range []struct{ name, dot, mermaid string }{
		{`a"]; x -> y`, `"a\"]; x -> y"`, `"a#34;#93;#59; x -#62; y"`},
		{`\N\`, `"\\N\\"`, `"#92;N#92;"`},
		{"a\nb\x1b", `"a\\nb\\x1b"`, `"a#92;nb#92;x1b"`},
		{"<b>&lt;", `"<b>&amp;lt;"`, `"#60;b#62;#38;lt#59;"`},
		{"- *é*", `"- *é*"`, `"#45; #42;é#42;"`},
		{"direction LR", `"direction LR"`, `"direction#32;LR"`},
		{strings.Repeat("x", 20000), `xx…"`, `xx#8230;"`},
	} {
		for format, want := range map[string]string{DOT: c.dot, Mermaid: c.mermaid} {
			if got := draw(t, Options{Format: format, ShortNames: true}, &state.Record{URN: named(c.name)}); !strings.Contains(got, want+"]") {
				t.Errorf("want %s in:\n%s", want, got)
			}
		}
	}
}
