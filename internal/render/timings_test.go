package render

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestTimings(t *testing.T) {
	const s = time.Second
	apply := timing.Phase{Name: "apply", Start: s, Duration: 3 * s}
	db := timing.Resource{Name: "db\x1b[2J", Type: "app:index/thing:Thing", Duration: 2 * s, Spent: timing.Spent{Calls: 2 * s}}
	var out strings.Builder
	Timings(&out, &timing.Report{
		Duration: 4 * s,
		Phases:   []timing.Phase{{Name: "too brief"}, {Name: "loading", Duration: s}, apply, {Name: "starting app", Start: s, Duration: s, InPass: true}},
		Passes: []timing.Pass{{
			Phase: apply, Parallel: 2, Calls: []timing.Calls{{Provider: "app", Kind: "create", Count: 3, Total: 4 * s, Slowest: 2 * s}},
			Total: timing.Spent{Calls: 4 * s, Slot: s}, Slowest: []timing.Resource{db}, Path: []timing.Resource{db}, PathLength: 3,
			OnPath: timing.Spent{Calls: 2 * s, Other: s}, Conclusion: "It was " + db.Name + ".",
		}},
	}, false, 0)
	expect(t, out.String(), `

Timings: 4.0s in all

  PHASE           FROM  TOOK
  loading         0ms   1.0s  ██████··················
  apply           1.0s  3.0s  ······██████████████████
    starting app  1.0s  1.0s  ······██████············

The apply: 3.0s, with --parallel 2

  PROVIDER  CALL    COUNT  TOTAL  SLOWEST
  app       create  3      4.0s   2.0s
  Waits, summed over all calls: slot 1.0s

  SLOWEST    TYPE       IN CALLS
  db\x1b[2J  app:Thing  2.0s

  CRITICAL PATH          TOOK  SHARE  ON
  db\x1b[2J              2.0s  67%    calls 2.0s
  (2 more, and the end)  1.0s  33%
  (in all)               3.0s  100%   calls 2.0s, other 1.0s

  It was db\x1b[2J.
`)
}

func TestTimingsFitANarrowTerminal(t *testing.T) {
	const s = time.Second
	apply := timing.Phase{Name: "apply", Start: 2 * s, Duration: 2 * s}
	spent := timing.Spent{Calls: s, Other: s}
	db := timing.Resource{Name: "a-database-with-a-very-long-name", Duration: 2 * s, Spent: spent}
	var out strings.Builder
	Timings(&out, &timing.Report{
		Duration: 4 * s,
		Phases:   []timing.Phase{{Name: "loading the state", Duration: 2 * s}, apply},
		Passes:   []timing.Pass{{Phase: apply, Parallel: 2, Path: []timing.Resource{db}, PathLength: 1, OnPath: spent}},
	}, false, 45)
	expect(t, out.String(), `

Timings: 4.0s in all

  PHASE              FROM  TOOK
  loading the state  0ms   2.0s  ██████······
  apply              2.0s  2.0s  ······██████

The apply: 2.0s, with --parallel 2

  CRITICAL PATH       TOOK  SHARE  ON
  a-database-with-a…  2.0s  100%   calls 1.0…
  (in all)            2.0s  100%   calls 1.0…
`)
}

// writes keeps each write apart.
type writes []string

func (w *writes) Write(data []byte) (int, error) {
	*w = append(*w, string(data))
	return len(data), nil
}

func TestALargePreviewIsWrittenInChunks(t *testing.T) {
	whole := summary(true, manySteps(event.Create, 1000)...)
	for name, open := range map[string]func(Options) handler{
		"text":     func(o Options) handler { return NewText(o) },
		"stream":   func(o Options) handler { return NewJSON(o, false) },
		"document": func(o Options) handler { return NewJSON(o, true) },
	} {
		var out writes
		if err := play(open(Options{Out: &out}), whole); err != nil {
			t.Fatal(err)
		}
		all := strings.Join(out, "")
		if len(out) > len(all)/chunkSize+5 || !strings.Contains(all, "thing-999") {
			t.Errorf("the %s took %d writes for %d bytes", name, len(out), len(all))
		}
		for _, chunk := range out {
			if len(chunk) > 2*chunkSize || (name != "document" && !strings.HasSuffix(chunk, "\n")) {
				t.Fatalf("the %s has a write of %d bytes that ends in %q", name, len(chunk), chunk[len(chunk)-1:])
			}
		}
	}
}

func TestADocumentInPiecesIsIndentedAsAWhole(t *testing.T) {
	for _, count := range []int{0, 1, 2} {
		var out, want bytes.Buffer
		j, opening := NewJSON(Options{Out: &out}, true), began(true)
		if count != 1 {
			opening.Config = value.Map(value.Field{Key: "shop:a", Value: value.String("b")})
		}
		j.Handle(opening)
		j.Handle(event.Ended{Summary: summary(true, manySteps(event.Create, count)...)})
		j.ShowTimings(&timing.Report{Duration: 7})
		if err := j.Close(); err != nil {
			t.Fatal(err)
		}
		if err := json.Indent(&want, out.Bytes(), "", "    "); err != nil || !strings.Contains(out.String(), `"duration": 7`) {
			t.Fatalf("%v in\n%s", err, &out)
		}
		expect(t, out.String(), want.String())
	}
}
