package render

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/event"
)

// Pause clears the live view, and keeps the clock from writing until Resume, so that a caller
// can ask a question in the middle of a pass. The caller holds back events until then.
func (t *Text) Pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused = true
	t.screen.erase()
}

// Resume ends a Pause.
func (t *Text) Resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused = false
}

// SurpriseLines says why steps need confirming again, and shows them as a preview would.
func SurpriseLines(surprise *event.Surprise, o Options) []string {
	p := painter(o.Color)
	lines := slices.Concat([]string{p.paint(yellow, "This goes beyond what the preview showed:")}, indent("  ", cleanLines(surprise.Why)), []string{""})
	for _, s := range surprise.Steps {
		l := stepLook(s)
		lines = append(append(lines, heading(s, l.color, l.planned, p)), indent("     ", details(s, o))...)
	}
	return lines
}
