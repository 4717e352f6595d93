package corbel

import (
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
)

// A fleet's previews hold no lease, and may rest on outputs that are not known yet. So each stack
// is previewed again when its turn comes. That preview is held to the confirmed one, and the
// engine holds the apply to that.

// shownPreview is what a stack's confirmed preview allows.
type shownPreview struct {
	forecast *plan.Forecast
	// losses holds the objects that go, and whether they are really deleted and not just forgotten.
	losses map[lostObject]bool
}

// lostObject has the ID, because another run may give a resource a new object before this one's turn.
type lostObject struct {
	urn URN
	id  string
}

func lossOf(step *Step) (lost lostObject, loses bool) {
	if step.Refresh || !slices.Contains([]Op{OpDelete, OpDeleteReplaced, OpReplace, OpUndecided}, step.Op) ||
		step.Prior == nil || !step.Prior.HasObject() || step.Prior.External {
		return lost, false
	}
	return lostObject{step.URN, step.Prior.ID.Text()}, true
}

func newShownPreview(outcome engine.Outcome) *shownPreview {
	shown := &shownPreview{forecast: outcome.Forecast, losses: map[lostObject]bool{}}
	for _, step := range outcome.Summary.Steps {
		if lost, loses := lossOf(step); loses {
			shown.losses[lost] = shown.losses[lost] || !step.Retained
		}
	}
	return shown
}

// excess says how a step of a later preview goes beyond this one, or is "".
func (p *shownPreview) excess(step *Step) string {
	if lost, loses := lossOf(step); loses {
		if deleted, shown := p.losses[lost]; !shown || (!deleted && !step.Retained) {
			return "it would now be deleted or replaced, which the preview did not show"
		}
	}
	if step.Refresh || step.Next == nil || step.Op == OpSkip {
		return ""
	}
	return p.forecast.Excess(step)
}

type reconfirmFunc = func(context.Context, *Surprise) (bool, error)

// holdTo confirms a later preview that stays within this one, and leaves any other to reconfirm, which may be nil.
func (p *shownPreview) holdTo(reconfirm reconfirmFunc) func(context.Context, *Summary) (bool, error) {
	return func(ctx context.Context, later *Summary) (bool, error) {
		var steps []*Step
		var reasons []string
		var refusals diag.List
		for _, step := range later.Steps {
			if why := p.excess(step); why != "" {
				steps, reasons = append(steps, step), append(reasons, step.URN.Name()+": "+why)
				refusals = append(refusals, diag.Diagnostic{URN: step.URN, Message: why})
			}
		}
		if len(steps) == 0 {
			return true, nil
		} else if reconfirm == nil {
			return false, refusals
		}
		return reconfirm(ctx, &Surprise{Why: strings.Join(reasons, "\n"), Steps: steps})
	}
}

// reconfirmFor has the members take turns at Reconfirm, and says whose question it is.
func (f *fleetRun) reconfirmFor(m *fleetMember) reconfirmFunc {
	if f.Run.Reconfirm == nil {
		return nil
	}
	return func(ctx context.Context, surprise *Surprise) (bool, error) {
		f.asking.Lock()
		defer f.asking.Unlock()
		lead := m.Name() + ": "
		return f.Run.Reconfirm(ctx, &Surprise{Why: lead + strings.ReplaceAll(surprise.Why, "\n", "\n"+lead), Steps: surprise.Steps})
	}
}

// withoutGoodPreview passes on a run's events, less those of a preview that succeeds. Its
// warnings stay, since real outputs may have brought new ones.
func withoutGoodPreview(receive func(Event)) func(Event) {
	var held []Event
	return func(happened Event) {
		began, _ := happened.(event.Began)
		message, _ := happened.(event.Message)
		if warns := message.Diagnostic.Severity == diag.Warning && !message.Diagnostic.Undecided; warns || (held == nil && !began.Preview) {
			receive(happened)
			return
		}
		held = append(held, happened)
		if ended, is := happened.(event.Ended); is {
			if ended.Summary.Outcome != Succeeded {
				for _, earlier := range held {
					receive(earlier)
				}
			}
			held = nil
		}
	}
}
