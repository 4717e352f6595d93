package render

import (
	"container/list"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/urn"
)

// row is one resource's line in a tree. The two halves of a replacement share one.
type row struct {
	step    *event.Step
	look    look
	status  string
	failed  bool
	called  bool          // a provider was asked, so there is a time to show
	took    time.Duration // by the calls that have ended
	started time.Time     // of the running call
	remind  time.Time     // when to say that the call is still running
	// inRows and inRunning are the row's places in those lists, or nil.
	inRows, inRunning *list.Element
}

// progress is where one pass stands. Each event costs it a constant amount of work.
type progress struct {
	began   event.Began
	options Options
	root    urn.URN
	parents map[urn.URN]urn.URN

	rows, running list.List // of *row, oldest first
	failed        []*row
	calls         map[callKey]*row
	halfReplaced  map[urn.URN]*row

	counts  map[event.Op]int
	inDoubt int
	// attempted says that a provider was asked for a change, and changed that one was recorded.
	attempted, changed bool
	// undecided has a line for each declaration that unknown values hide.
	undecided map[string]bool
}

func newProgress(began event.Began, o Options) *progress {
	return &progress{
		undecided: map[string]bool{}, began: began, options: o, root: urn.Root(began.Stack, began.Project), parents: map[urn.URN]urn.URN{},
		calls: map[callKey]*row{}, halfReplaced: map[urn.URN]*row{}, counts: map[event.Op]int{},
	}
}

func (p *progress) place(s *event.Step) {
	if p.parents[s.URN] = s.Parent; s.Type == urn.StackType && s.Parent == "" {
		p.root = s.URN
	}
}

// rowFor gives the row of a replacement's other half if that is done, and otherwise a new one.
func (p *progress) rowFor(s *event.Step) *row {
	p.place(s)
	if r := p.halfReplaced[s.URN]; r != nil && isReplacement(s) && r.step.Op != s.Op && r.inRunning == nil {
		return r
	}
	return &row{look: stepLook(s)}
}

func (p *progress) list(r *row, listed bool) {
	if listed && r.inRows == nil && p.options.Live { // only a terminal draws the tree
		r.inRows = p.rows.PushBack(r)
	} else if !listed && r.inRows != nil {
		p.rows.Remove(r.inRows)
		r.inRows = nil
	}
}

const firstReminder = 10 * time.Second

func (p *progress) start(e event.StepStarted) {
	r := p.rowFor(e.Step)
	r.step, r.status, r.called = e.Step, stepLook(e.Step).doing, true
	r.started, r.remind = e.Time, e.Time.Add(firstReminder)
	p.calls[keyOf(e.Step)] = r
	p.attempted = p.attempted || !e.Step.Refresh
	if !isPlumbing(e.Step) {
		p.list(r, true)
		r.inRunning = p.running.PushBack(r)
	}
}

// end settles a step. It reports how long the step's call took, if it made one.
func (p *progress) end(e event.StepEnded) (took time.Duration, called bool) {
	s := e.Step
	r, called := p.calls[keyOf(s)]
	if called {
		delete(p.calls, keyOf(s))
		took = e.Time.Sub(r.started)
		r.took += took
	} else {
		r = p.rowFor(s)
	}
	if r.inRunning != nil {
		p.running.Remove(r.inRunning)
		r.inRunning = nil
	}
	r.step, r.status = s, endText(e, p.began.Preview)
	secondHalf := p.halfReplaced[s.URN] == r
	if secondHalf {
		delete(p.halfReplaced, s.URN)
	} else {
		r.look = stepLook(s)
	}
	p.list(r, e.Failed || isListed(s, p.options))

	switch {
	case e.Failed:
		r.failed, p.failed = true, append(p.failed, r)
		if e.InDoubt {
			p.inDoubt++
		}
		return took, called
	case secondHalf && p.began.Preview:
		r.status = opLook(event.Replace).planned
	case secondHalf:
		r.status = opLook(event.Replace).done
	case s.Op == event.CreateReplacement || (s.Op == event.DeleteReplaced && s.DeleteFirst):
		p.halfReplaced[s.URN] = r
	}
	p.count(s, secondHalf)
	return took, called
}

func (p *progress) count(s *event.Step, secondHalf bool) {
	if isPlumbing(s) {
		return
	}
	p.changed = p.changed || (s.Op != event.Skip && isListed(s, Options{}))
	if s.Refresh && p.began.Kind != event.KindRefresh {
		return
	}
	if s.Op == event.CreateReplacement {
		p.counts[event.Replace]++
	} else if s.Op != event.DeleteReplaced || (!secondHalf && !s.DeleteFirst) {
		op := s.Op
		if isForgotten(s) {
			op = forget
		}
		p.counts[op]++
	}
}

func endText(e event.StepEnded, preview bool) string {
	l := stepLook(e.Step)
	switch {
	case e.InDoubt:
		return l.doing + ": outcome unknown"
	case e.Failed && (preview || e.Step.Op == event.Same):
		return "failed"
	case e.Failed:
		return l.doing + " failed"
	case preview:
		return l.planned
	}
	return l.done
}

func rowsOf(l *list.List, limit int) (rows []*row) {
	for e := l.Front(); e != nil && len(rows) < limit; e = e.Next() {
		rows = append(rows, e.Value.(*row))
	}
	return rows
}
