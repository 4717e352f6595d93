package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file has every reason for which a run without a fault may fail, and what the user does then.

// judgeFailure fails the history unless each problem of a run has such a reason.
func (w *world) judgeFailure(a *attempt) {
	for _, refused := range a.refusals {
		reason := w.whyImpossible(a, refused)
		if w.count(reason); reason == "" {
			w.failf("a dead end: %s (%v)", refused.rule, refused)
		}
	}
	for _, problem := range a.problems {
		text := problem.Error()
		switch {
		case strings.Contains(text, "bug in Corbel"):
			w.failf("%s", text)
		case a.struck, strings.Contains(text, "the cloud refuses"), strings.Contains(text, "went on past errors"):
		default:
			reason := w.whyRefused(a, problem)
			if w.count(reason); reason == "" {
				w.failf("refused: %s", problem.Message)
			}
		}
	}
}

func (w *world) whyRefused(a *attempt, problem diag.Diagnostic) string {
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(problem.Message, text) })
	}
	isProtected := func(s *state.State) bool {
		record := w.liveRecord(s, whoIs(problem.URN))
		return record != nil && record.Protect
	}
	x := w.wishOf(whoIs(problem.URN))
	switch {
	case a.doubted && says("in doubt", "leaves as it is", "whose record still depends"):
		return "a create is in doubt"
	case says("no object has the ID"):
		return "the object to import or read is not in the account"
	case says("the preview did not show") && a.warned(problem.URN, "does not find it"):
		return "a resource left its provider before that one's new account was read"
	case a.applied.Summary != nil && !a.skipPreview:
		return "" // the other refusals come before any change
	case says("protected") && (isProtected(a.before) || (a.back != nil && isProtected(a.back.state))):
		return "a resource is protected"
	case says("though `get` deletes nothing") && (a.back != nil || x.values["get"] != ""):
		return "an object that is given up would go with its container"
	case says("the `import` option") && x != nil && x.values["import"] != "", a.skipPreview && says("which was imported"):
		return "an imported object would be replaced"
	case len(a.Targets)+len(a.Excludes) > 0 && says("leaves out", "leaves as it is", "is not targeted", "whose record still depends", "outside this run's limits"):
		return "the run's limits leave out something that it needs"
	case a.undo && says("going back would replace") && (w.drifted || !a.back.converged || w.isPastReturn(a)):
		return "undoing an irreversible step would replace an object that the update left alone"
	case a.back != nil && says("it was computed from"):
		return "a rollback cannot compute an input again"
	}
	return ""
}

// isPastReturn reports whether an object of a rollback's target is gone, or a protected one has its place.
func (w *world) isPastReturn(a *attempt) bool {
	return slices.ContainsFunc(a.back.state.Records(), func(record *state.Record) bool {
		id, today := record.ID.Text(), w.liveRecord(a.before, whoIs(record.URN))
		return record.Custom && ((today != nil && today.Protect && today.ID.Text() != id) || (manages(record) && (w.objects[id] == nil || managing(a.before, id) == nil)))
	})
}

// whyImpossible says why no engine could have avoided a refusal of the cloud, given the order
// that the program asks for and what the engine is allowed to know.
func (w *world) whyImpossible(a *attempt, refused *refusal) string {
	if refused.rule == missing {
		if o := w.objects[refused.other.id]; w.vanished[refused.other.id] || (o != nil && o.releasable) {
			return "an object has gone behind the stack's back"
		} else if a.back != nil && a.back.objects[refused.other.id].id == "" {
			return "a rollback's target named an object that was gone even then"
		} else if a.back != nil && !a.back.converged && len(a.before.Pending()) > 0 && managing(a.before, refused.other.id) != nil {
			return "a rollback's target names an old object that only its own first read finds gone; the next rollback knows"
		}
		return ""
	}
	other := cmp.Or(managing(a.before, refused.other.id), managing(w.durable, refused.other.id))
	switch {
	case w.isOutOfReach(refused.subject) || refused.other.released || w.mayRelease(refused.other):
		return "an object that Corbel may not delete is in the way"
	case !refused.other.recorded:
		return ""
	case refused.rule == nameTaken:
		return w.whyNameIsTaken(a, refused, other)
	}
	base, user := a.stepOf(refused.subject.id), a.stepOf(refused.other.id)
	switch {
	case a.skipPreview && a.kind == event.KindUpdate && (w.likeTerraform || w.uses("order")):
		return "without a preview, a delete-first replacement cannot know what else goes"
	case base == nil || !a.warned(base.URN, "still in use by"):
		return ""
	case user == nil || user.Next == nil || user.Op == event.Same || user.Op == event.Skip || user.Op == event.Read:
		return "a delete-first object is in use by one that the run leaves as it is"
	case user.Op == event.Update && w.linkOf(w.wishOf(refused.other.get("who")), refused.property) != "", a.back != nil && user.Op == event.Update:
		return "a delete-first object is in use by one that stays, and what that moves to is not ready"
	}
	return ""
}

// isOutOfReach reports whether an object is, or is in, one that the stack has let go of.
func (w *world) isOutOfReach(o *object) bool {
	if o == nil {
		return false
	}
	x := w.wishOf(o.get("who"))
	return (o.released || (x != nil && x.values["get"] == o.id) || w.isOutOfReach(w.objects[o.get("in")]))
}

func (w *world) whyNameIsTaken(a *attempt, refused *refusal, holder *state.Record) string {
	step := a.stepOf(refused.other.id)
	switch {
	case holder == nil:
		return ""
	case refused.subject.get("who") != refused.other.get("who"):
		return "the name belongs to another resource, whose delete comes last"
	case !holder.Condemned && (step == nil || !step.DeleteFirst):
		return "a create-first replacement keeps its unique name"
	case holder.Condemned && (len(a.before.Users(holder.URN))+len(w.durable.Users(holder.URN)) > 0 || len(a.applied.Doubts) > 0 || a.Targets != nil || a.Excludes != nil):
		return "the name belongs to an old object that may still be in use"
	}
	return ""
}

// stepOf is what the preview showed for an object.
func (a *attempt) stepOf(id string) (found *event.Step) {
	if a.preview.Summary != nil {
		for _, step := range a.preview.Summary.Steps {
			if !step.Refresh && step.Prior != nil && step.Prior.ID.Text() == id && (found == nil || step.Op != event.Same) {
				found = step
			}
		}
	}
	return found
}

func (a *attempt) warned(u urn.URN, text string) bool {
	return slices.ContainsFunc(a.warnings, func(warning diag.Diagnostic) bool {
		return whoIs(warning.URN) == whoIs(u) && strings.Contains(warning.Message, text)
	})
}

// remedy removes the causes of a justified failure.
func (w *world) remedy(a *attempt) {
	for _, refused := range a.refusals {
		switch x := w.wishOf(refused.subject.get("who")); {
		case refused.rule == inUse && w.isOutOfReach(refused.subject):
			for _, x := range w.wishes {
				delete(x.values, "get")
			}
			fallthrough
		case refused.rule == inUse:
			w.setByHand(refused.other, refused.property, value.Null())
		case refused.rule == nameTaken && x != nil:
			w.serial++
			x.values["name"] = fmt.Sprint(x.who, "-", w.serial)
		default:
			w.drifted = true
		}
	}
	for _, problem := range a.problems {
		if x := w.wishOf(whoIs(problem.URN)); strings.Contains(problem.Message, "protected") {
			w.unprotect()
		} else if x != nil && !strings.Contains(problem.Message, "the cloud refuses") {
			delete(x.values, "import")
			delete(x.values, "get")
		}
	}
}

func (w *world) unprotect() {
	for _, x := range w.wishes {
		delete(x.switches, "protect")
	}
	for _, record := range w.durable.Records() {
		if record.Protect {
			w.logf("state unprotect %s", record.URN.Name())
			record = record.Copy()
			record.Protect = false
			w.fold(state.Entry{Put: []*state.Record{record}})
		}
	}
}
