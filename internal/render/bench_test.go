package render

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
)

// manySteps have a property of 1 KB each.
func manySteps(op event.Op, count int) []*event.Step {
	properties := `{"length": %d, "special": false, "keepers": {"pad": "` + strings.Repeat("x", 1024) + `"}}`
	before := map[event.Op]string{event.Create: "null", event.Update: fmt.Sprintf(properties, 8), event.Same: fmt.Sprintf(properties, 16)}[op]
	model, steps := step(op, "model", before, fmt.Sprintf(properties, 16)), make([]*event.Step, count)
	for i := range steps {
		s := *model
		s.URN = s.URN.WithName(fmt.Sprint("thing-", i))
		if s.Prior != nil {
			s.Prior = s.Prior.Copy()
			s.Prior.URN = s.URN
		}
		steps[i] = &s
	}
	return steps
}

type handler interface {
	Handle(event.Event)
	Close() error
}

func play(d handler, whole *event.Summary) error {
	opening := began(whole.Preview)
	d.Handle(opening)
	for _, s := range whole.Steps {
		if !whole.Preview && s.Op != event.Same {
			d.Handle(event.StepStarted{Time: opening.Time, Step: s})
		}
		d.Handle(event.StepEnded{Time: opening.Time, Step: s})
	}
	d.Handle(event.Ended{Time: opening.Time, Summary: whole})
	return d.Close()
}

func BenchmarkPass(b *testing.B) {
	pipe := func() handler { return NewText(Options{Out: io.Discard}) }
	live := func() handler { return NewText(Options{Out: io.Discard, Live: true, Color: true}) }
	stream := func() handler { return NewJSON(Options{Out: io.Discard}, false) }
	document := func() handler { return NewJSON(Options{Out: io.Discard}, true) }
	for _, c := range []struct {
		name    string
		open    func() handler
		op      event.Op
		preview bool
	}{
		{"pipe-unchanged", pipe, event.Same, true},
		{"pipe-preview", pipe, event.Create, true},
		{"pipe-diffs", pipe, event.Update, true},
		{"pipe-apply", pipe, event.Create, false},
		{"live-preview", live, event.Create, true},
		{"live-apply", live, event.Create, false},
		{"json-document", document, event.Create, true},
		{"json-preview", stream, event.Create, true},
		{"json-apply", stream, event.Create, false},
		{"json-unchanged", stream, event.Same, false},
	} {
		for _, count := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(c.name, "/", count), func(b *testing.B) {
				whole := summary(c.preview, manySteps(c.op, count)...)
				b.ReportAllocs()
				for b.Loop() {
					if err := play(c.open(), whole); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/resource")
			})
		}
	}
}

// BenchmarkFrame redraws the live view late in an apply, with 16 calls running.
func BenchmarkFrame(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			p := newProgress(began(false), Options{Live: true, Color: true})
			for i, s := range manySteps(event.Create, count) {
				if p.start(event.StepStarted{Step: s}); i >= 16 {
					p.end(event.StepEnded{Step: s})
				}
			}
			for b.Loop() {
				p.frame(time.Now(), 120, 40)
			}
		})
	}
}
