package render

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/fleet"
)

// FleetText is the display for people when several stacks run at once. Each has the lines of a
// Text in a pipe, behind its folder's name. It is safe for concurrent use.
type FleetText struct {
	options Options
	own     *Text

	// mu keeps together the lines that one event gives, such as those of a preview.
	mu     sync.Mutex
	stacks map[string]*Text
	gate   gate
}

// NewFleetText makes a display. It must be closed.
func NewFleetText(o Options) *FleetText {
	o.Live = false
	return &FleetText{options: o, own: NewText(o), stacks: map[string]*Text{}}
}

// Handle shows an event that is about no one project.
func (f *FleetText) Handle(e event.Event) { f.HandleIn("", e) }

// HandleIn shows an event of the project in dir.
func (f *FleetText) HandleIn(dir string, e event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if dir == "" {
		f.own.Handle(e)
		return
	}
	if f.stacks[dir] == nil {
		o, tints := f.options, []color{cyan, magenta, green, yellow}
		prefix := painter(o.Color).paint(tints[len(f.stacks)%len(tints)], "["+Clean(dir)+"]") + " "
		o.Out, o.Err = prefixed{&f.gate, o.Out, prefix}, prefixed{&f.gate, o.Err, prefix}
		f.stacks[dir] = NewText(o)
		f.stacks[dir].noRefreshHint = true
	}
	f.stacks[dir].Handle(e)
}

// Pause holds back the stacks' lines until Resume, so that a caller can ask a question.
func (f *FleetText) Pause() { f.gate.hold(true) }

// Resume ends a Pause.
func (f *FleetText) Resume() { f.gate.hold(false) }

// Close reports the writes that failed.
func (f *FleetText) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Resume()
	err := f.own.Close()
	for _, text := range f.stacks {
		err = errors.Join(err, text.Close())
	}
	return err
}

// Summarize prints the table of results. preview says that nothing has been applied.
func (f *FleetText) Summarize(results []fleet.Result, preview bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	header, rows, unrefreshed := []string{"STACK", "FOLDER", "RESULT", "CHANGES", "TIME", ""}, [][]string{}, false
	for _, r := range results {
		changes, took := "", ""
		if s := r.Summary; s != nil {
			changes, took = changesText(s, preview), durationText(r.Duration)
			unrefreshed = unrefreshed || (preview && !s.Refreshed)
		}
		if r.Reason != "" {
			header[len(header)-1] = "WHY"
		}
		rows = append(rows, []string{r.Name(), r.Dir, outcomeText(r.Outcome, preview), changes, took, shorten(Clean(r.Reason), 160)})
	}
	var table strings.Builder
	Table(&table, header, rows)
	lines := strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n")
	p := painter(f.options.Color)
	lines[0] = "\n" + p.paint(bold, lines[0])
	for i, r := range results {
		lines[i+1] = p.paint(map[event.Outcome]color{event.Failed: red, event.Cancelled: yellow, fleet.Blocked: yellow, fleet.LeftOut: dim}[r.Outcome], lines[i+1])
	}
	if unrefreshed {
		lines = append(lines, p.paint(dim, refreshHint))
	}
	f.own.mu.Lock()
	defer f.own.mu.Unlock()
	f.own.print(lines...)
}

func outcomeText(outcome event.Outcome, preview bool) string {
	if outcome == event.Succeeded && preview {
		return "previewed"
	}
	return cmp.Or(map[event.Outcome]string{event.Cancelled: "cancelled", fleet.LeftOut: "left out"}[outcome], string(outcome))
}

// changesText counts what a stack's last pass did, or in a fleet's preview would do.
func changesText(s *event.Summary, preview bool) string {
	t, p := &tally{}, newProgress(event.Began{Kind: s.Kind, Preview: s.Preview}, Options{})
	p.addChanges(t, textCounts(s, 0))
	p.addRecordChanges(t, s)
	switch {
	case s.Preview && s.Outcome != event.Succeeded:
		return ""
	case len(t.phrases) == 0 && s.Outcome == event.Succeeded && !s.PriorOutputs.Equal(s.Outputs):
		return "only outputs"
	case len(t.phrases) == 0, s.Preview && !preview:
		return "none"
	}
	return t.String()
}

// FleetDetails shows the previews among results again, with every property in full.
func FleetDetails(results []fleet.Result, o Options) error {
	o.Diff = true
	details := NewFleetText(o)
	for _, r := range results {
		if r.Outcome == event.Succeeded {
			details.HandleIn(r.Dir, event.Began{Time: time.Now(), Kind: r.Summary.Kind, Preview: true, Project: r.Project, Stack: r.Stack})
			details.HandleIn(r.Dir, event.Ended{Time: time.Now(), Summary: r.Summary})
		}
	}
	return details.Close()
}

// gate lets one write through at a time, or holds them all back.
type gate struct {
	mu   sync.Mutex
	shut bool
	held []func()
}

func (g *gate) hold(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shut = shut; !shut {
		for _, write := range g.held {
			write()
		}
		g.held = nil
	}
}

// prefixed takes whole lines, and passes on those that are not empty behind a prefix.
type prefixed struct {
	gate   *gate
	to     io.Writer
	prefix string
}

func (p prefixed) Write(data []byte) (n int, err error) {
	var text strings.Builder
	for line := range strings.Lines(string(data)) {
		if line != "\n" {
			text.WriteString(p.prefix + line)
		}
	}
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	if p.gate.shut {
		p.gate.held = append(p.gate.held, func() { _, _ = io.WriteString(p.to, text.String()) }) // the next write reports a failure
		return len(data), nil
	}
	_, err = io.WriteString(p.to, text.String())
	return len(data), err
}
