package render

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
)

// Text is the display for people. It writes nothing between passes unless it is given a
// Message, so that a caller can ask a question there. It is safe for concurrent use.
type Text struct {
	options Options
	painter

	mu     sync.Mutex
	screen screen
	pass   *progress     // nil between passes
	stop   chan struct{} // ends the pass's clock
	clock  sync.WaitGroup
	passes int
	paused bool
	warned map[string]bool
	errors []string // of this pass
	// noRefreshHint is for one stack of many, whose summary has the hint once.
	noRefreshHint bool
}

const refreshHint = "Nothing was refreshed; add --refresh to see changes made outside Corbel."

// NewText makes a text display. It must be closed.
func NewText(o Options) *Text {
	return &Text{options: o, painter: painter(o.Color), screen: screen{out: o.Out}, warned: map[string]bool{}}
}

// Handle shows one event.
func (t *Text) Handle(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := e.(type) {
	case event.Began:
		t.begin(e)
	case event.Message:
		t.message(e.Diagnostic)
	case event.StepStarted:
		if t.pass != nil {
			t.stepStarted(e)
		}
	case event.StepEnded:
		if t.pass != nil {
			t.stepEnded(e)
		}
	case event.Ended:
		if t.pass != nil {
			t.end(e.Summary)
		}
	}
}

// Close stops redrawing, leaves on show how far an unfinished pass came, and reports the first
// write that failed.
func (t *Text) Close() error {
	t.mu.Lock()
	if t.pass != nil && t.options.Live {
		t.print(t.finalTree()...)
	}
	t.leavePass()
	err := t.screen.err
	t.mu.Unlock()
	t.clock.Wait()
	return err
}

func (t *Text) print(lines ...string) {
	if len(lines) > 0 {
		t.screen.print(t.options.Out, strings.Join(lines, "\n")+"\n")
	}
}

func (t *Text) begin(e event.Began) {
	t.leavePass()
	if t.passes++; t.passes > 1 {
		t.print("")
	}
	t.print(t.paint(bold, title(e)))
	pass, stop := newProgress(e, t.options), make(chan struct{})
	t.pass, t.stop, t.errors = pass, stop, nil
	interval, tick := time.Second, t.remind
	if t.options.Live {
		interval, tick = frameInterval, t.redraw
	}
	t.clock.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stop:
				return
			case <-ticker.C:
				t.mu.Lock()
				if t.pass == pass && !t.paused {
					tick(time.Now())
				}
				t.mu.Unlock()
			}
		}
	})
}

func (t *Text) leavePass() {
	if t.pass != nil {
		close(t.stop)
		t.pass = nil
		t.screen.erase()
	}
}

func (t *Text) size() (width, height int) {
	if t.options.Size != nil {
		if width, height = t.options.Size(); width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

func (t *Text) redraw(now time.Time) {
	if width, height := t.size(); width > 1 && height > 1 {
		// One more line is spared, where there is room, so that the title stays in view.
		t.screen.draw(t.pass.frame(now, width-1, max(1, height-2)))
	}
}

// remind mentions long calls, less often as they go on.
func (t *Text) remind(now time.Time) {
	for _, r := range rowsOf(&t.pass.running, t.pass.running.Len()) {
		if elapsed := now.Sub(r.started); !now.Before(r.remind) {
			r.remind = now.Add(min(2*elapsed, time.Minute))
			t.print(heading(r.step, dim, "still "+r.status+" ("+durationText(elapsed)+")", t.painter))
		}
	}
}

func (t *Text) message(d diag.Diagnostic) {
	if d.Severity == diag.Debug && !t.options.Verbose {
		return
	}
	if d.Severity == diag.Info {
		lines := cleanLines(d.Message)
		if d.Hint != "" {
			lines = append(lines, cleanLines(d.Hint)...)
		}
		if subject := d.Subject(); subject != "" {
			for i, line := range lines {
				lines[i] = t.paint(dim, Clean(subject)+":") + " " + line
			}
		}
		t.print(lines...)
		return
	}
	if d.Undecided && t.pass != nil && t.pass.began.Preview {
		t.pass.undecided[t.undecidedLine(d)] = true
		return
	}
	text := diagnosticText(d, t.painter)
	switch key := string(d.URN) + "\n" + text; {
	case d.Severity == diag.Warning && t.warned[key]:
		return
	case d.Severity == diag.Warning:
		t.warned[key] = true
	case d.Severity == diag.Error:
		t.errors = append(t.errors, text)
	}
	t.screen.print(t.options.Err, text)
}

// undecidedLine stands among a preview's steps for those that unknown values hide.
func (t *Text) undecidedLine(d diag.Diagnostic) string {
	l, text := opLook(event.Undecided), Clean(d.Message)
	if subject := d.Subject(); subject != "" {
		text = Clean(subject) + ": " + text
	}
	if pos := d.Pos.String(); pos != "" {
		text += " " + t.paint(dim, "("+Clean(pos)+")")
	}
	return t.paint(l.color, pad(l.symbol, 2)) + " " + text
}

func (t *Text) stepStarted(e event.StepStarted) {
	t.pass.start(e)
	if s := e.Step; !t.pass.began.Preview && !s.Refresh && isListed(s, t.options) {
		t.report(s, plain, stepLook(s).doing, true)
	}
}

func (t *Text) stepEnded(e event.StepEnded) {
	s := e.Step
	took, called := t.pass.end(e)
	if t.pass.began.Preview || (!e.Failed && !isListed(s, t.options)) {
		return
	}
	tint, status := stepLook(s).color, endText(e, false)
	if e.Failed {
		tint = red
	}
	if called {
		status += " (" + durationText(took) + ")"
	}
	t.report(s, tint, status, !e.Failed && (!called || s.Refresh))
}

// report prints a step of an apply. On a terminal the tree does that, unless there is a diff to show.
func (t *Text) report(s *event.Step, tint color, status string, withDetails bool) {
	var below []string
	if withDetails && (t.options.Diff || s.Op == event.Skip) {
		below = indent("     ", details(s, t.options))
	}
	if !t.options.Live || len(below) > 0 {
		t.print(append([]string{heading(s, tint, status, t.painter)}, below...)...)
	}
}

// indent changes lines in place.
func indent(prefix string, lines []string) []string {
	for i, line := range lines {
		lines[i] = prefix + line
	}
	return lines
}

func (t *Text) end(s *event.Summary) {
	var pending strings.Builder
	count := 0
	add := func(lines ...string) {
		if count == 0 && len(lines) > 0 {
			lines = append([]string{""}, lines...)
		}
		for _, line := range lines {
			pending.WriteString(line)
			pending.WriteByte('\n')
			if count++; pending.Len() > chunkSize {
				t.screen.print(t.options.Out, pending.String())
				pending.Reset()
			}
		}
	}
	if s.Preview {
		t.plan(s, add)
		add(slices.Sorted(maps.Keys(t.pass.undecided))...)
	} else if t.options.Live {
		add(t.finalTree()...)
	}
	// A run that stopped early has not worked out its outputs.
	if s.Outcome == event.Succeeded && !t.options.SuppressOutputs {
		if outputs := outputLines(s, t.options); len(outputs) > 0 {
			if count > 0 {
				add("")
			}
			add(t.paint(bold, "Outputs:"))
			add(indent("   ", outputs)...)
		}
	}
	t.print(pending.String())
	if _, height := t.size(); t.options.Live && len(t.errors) > 0 && count+4 > height {
		// The tree has pushed the errors out of sight.
		t.screen.print(t.options.Err, strings.Join(t.errors, ""))
	}
	t.print(t.pass.summaryLine(s))
	if s.Preview && !s.Refreshed && !t.noRefreshHint && s.Kind != event.KindRefresh && s.Kind != event.KindImport && s.Outcome == event.Succeeded {
		t.print(t.paint(dim, refreshHint))
	}
	t.leavePass()
}

func (t *Text) finalTree() []string {
	rows := rowsOf(&t.pass.rows, t.pass.rows.Len())
	if len(rows) == 0 {
		return nil
	}
	for _, r := range rows {
		if r.inRunning != nil {
			r.inRunning, r.called, r.failed, r.status = nil, false, true, r.status+": outcome unknown"
		}
	}
	return t.pass.treeLines(t.pass.arrange(rows), time.Time{}, 0)
}

// plan shows a preview's steps with their details: as a tree on a terminal, otherwise in order.
func (t *Text) plan(summary *event.Summary, add func(...string)) {
	var rows []*row
	for _, s := range summary.Steps {
		if t.pass.place(s); isListed(s, t.options) {
			l := stepLook(s)
			rows = append(rows, &row{step: s, look: l, status: l.planned})
		}
	}
	if !t.options.Live || len(rows) == 0 {
		for _, r := range rows {
			add(heading(r.step, r.look.color, r.status, t.painter))
			add(indent("     ", details(r.step, t.options))...)
		}
		return
	}
	branches := t.pass.arrange(append(rows, t.pass.failed...))
	for i, line := range t.pass.treeLines(branches, time.Time{}, 0) {
		if add(line); branches[i].row != nil && !branches[i].row.failed {
			add(indent("   "+branches[i].below, details(branches[i].row.step, t.options))...)
		}
	}
}
