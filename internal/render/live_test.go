package render

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/urn"
)

// played is what a terminal of unlimited size shows after the given output.
func played(t *testing.T, output string) string {
	t.Helper()
	lines, at := []string{""}, 0
	for len(output) > 0 {
		var up int
		size := 1
		switch {
		case strings.HasPrefix(output, "\r"+clearToLineEnd):
			lines[at], size = "", 1+len(clearToLineEnd)
		case strings.HasPrefix(output, clearToLineEnd):
			size = len(clearToLineEnd)
		case strings.HasPrefix(output, clearToScreenEnd):
			lines, size = lines[:at+1], len(clearToScreenEnd)
		case output[0] == '\x1b':
			if _, err := fmt.Sscanf(output, cursorUp, &up); err != nil {
				t.Fatalf("unexpected escape sequence at %.10q", output)
			}
			at, size = at-up, len(fmt.Sprintf(cursorUp, up)+"\r")
		case output[0] == '\n':
			if at++; at == len(lines) {
				lines = append(lines, "")
			}
			lines[at] = ""
		default:
			lines[at] += output[:1]
		}
		output = output[size:]
	}
	return strings.Join(lines, "\n")
}

func within(parent *event.Step) func(*event.Step) {
	return func(s *event.Step) { s.Parent = parent.URN }
}

func TestLiveApplyLeavesTheFinalTree(t *testing.T) {
	group := step(event.Same, "group", `{}`, `{}`)
	create := step(event.Create, "日本", `null`, `{}`, within(group))
	var during string
	out, _ := display(t, Options{Live: true}, func(text *Text) {
		text.Handle(began(false))
		for _, s := range []*event.Step{rootStep, step(event.Create, "default", `null`, `{}`, defaultProvider), group} {
			text.Handle(event.StepEnded{Step: s})
		}
		call(text, step(event.CreateReplacement, "key", `{}`, `{}`), time.Second, event.StepEnded{})
		text.Handle(event.StepStarted{Time: time.Now(), Step: create})
		time.Sleep(2010 * time.Millisecond)
		text.mu.Lock()
		during = fmt.Sprint(text.options.Out)
		text.mu.Unlock()
		text.Handle(event.StepEnded{Time: time.Now(), Step: create})
		call(text, step(event.DeleteReplaced, "key", `{}`, `{}`), time.Second, event.StepEnded{})
		text.Handle(event.Ended{Summary: summary(false, create, step(event.Replace, "key", `{}`, `{}`))})
	})
	expect(t, played(t, during), `
Updating shop/dev

   shop-dev    stack
+- ├─ key      app:Thing  created the replacement 1.0s
   └─ group    app:Thing
+     └─ 日本  app:Thing  ⠼ creating 2s
⠼ 3s  1 running, 1 replaced, 2 unchanged`)
	expect(t, played(t, out), `
Updating shop/dev

   shop-dev    stack
+- ├─ key      app:Thing  replaced 2.0s
   └─ group    app:Thing
+     └─ 日本  app:Thing  created 2.0s

Update complete: 1 created, 1 replaced (1.2s)
`)
}

func TestLivePreviewPutsDiffsInTheTree(t *testing.T) {
	s := summary(true, rootStep, step(event.Update, "a", `{"n": 1}`, `{"n": 2}`), step(event.Delete, "b", `{}`, `null`))
	s.Refreshed = true
	expect(t, pass(t, Options{Live: true}, s), `
Previewing update of shop/dev

   shop-dev  stack
~  ├─ a      app:Thing  update
   │     ~ n: 1 => 2
-  └─ b      app:Thing  delete
           id: "b-1"

Preview: 1 to update, 1 to delete, 1 unchanged (1.2s)
`)
}

func TestAFrameFitsTheScreen(t *testing.T) {
	p := newProgress(began(false), Options{Live: true, Color: true})
	for i := range 100_000 {
		s := &event.Step{Op: event.Create, URN: urn.New("dev", "shop", "", "app:Thing", fmt.Sprint("資源-", i)), Parent: rootURN}
		if p.start(event.StepStarted{Time: p.began.Time, Step: s}); i < 99_990 {
			p.end(event.StepEnded{Time: p.began.Time, Step: s, Failed: i == 7})
		}
	}
	for _, size := range [][2]int{{1, 1}, {5, 2}, {30, 4}, {79, 22}, {300, 100}} {
		lines := p.frame(p.began.Time, size[0], size[1])
		for _, line := range lines {
			if len(lines) > size[1] || columns(line) > size[0] {
				t.Fatalf("%v is exceeded by:\n%s", size, strings.Join(lines, "\n"))
			}
		}
	}
	frame := strings.Join(p.frame(p.began.Time, 79, 22), "\n")
	for _, want := range []string{"資源-7 ", "資源-99999", "1 failed", "10 running", "99989 created"} {
		if !strings.Contains(frame, want) {
			t.Errorf("no %q in:\n%s", want, frame)
		}
	}
}
