package simulation

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

func whoIs(u urn.URN) string { return strings.TrimRight(u.Name(), "x") }

func manages(record *state.Record) bool { return record.HasObject() && !record.External }

func (w *world) liveRecord(s *state.State, who string) *state.Record {
	for _, u := range w.known[who] {
		if record := s.Live(u); record != nil {
			return record
		}
	}
	return nil
}

// managing finds the record that manages an object.
func managing(s *state.State, id string) *state.Record {
	for _, record := range s.Records() {
		if manages(record) && record.ID.Text() == id {
			return record
		}
	}
	return nil
}

// fold makes an entry durable, and checks the state that a crash would now leave.
func (w *world) fold(entry state.Entry) {
	w.deleted.Note(entry, w.durable)
	err := w.durable.Apply(entry)
	if err == nil {
		err = w.durable.Check()
	}
	if err != nil {
		w.failf("the state is unsound: %v", err)
	}
	w.checkTracked()
}

// checkTracked wants each object to be recorded, in doubt, or let go of with the user's consent.
func (w *world) checkTracked() {
	tracked := map[string]bool{}
	for _, record := range w.durable.Records() {
		if o := w.objects[record.ID.Text()]; o != nil && manages(record) {
			tracked[o.id], o.recorded, o.released = true, true, false
			o.releasable = o.releasable || record.RetainOnDelete
		}
	}
	for _, o := range w.objects {
		if tracked[o.id] || o.released || (!o.recorded && w.doubtAbout(o.get("who")) != nil) {
			continue
		}
		if o.released = true; !o.recorded || !w.mayRelease(o) {
			w.failf("%s is untracked", o.id)
		}
	}
}

func (w *world) doubtAbout(who string) *state.Operation {
	for _, operation := range w.durable.Pending() {
		if operation.Action == state.Creating && whoIs(operation.Record.URN) == who {
			return operation
		}
	}
	return nil
}

// mayRelease follows the table of what is never deleted in docs/updates.md.
func (w *world) mayRelease(o *object) bool {
	x, container := w.wishOf(o.get("who")), w.objects[o.get("in")]
	switch {
	case o.releasable, container != nil && (!container.foreign || w.run.back == nil) && (container.released || w.mayRelease(container)):
		return true
	case w.run.back != nil:
		then, today := w.liveRecord(w.run.back.state, o.get("who")), w.liveRecord(w.run.before, o.get("who"))
		return o.foreign || (then != nil && (then.RetainOnDelete || then.External)) || (today != nil && today.RetainOnDelete)
	}
	return x != nil && (w.has(x, "retain") || x.values["get"] == o.id)
}

func (w *world) checkCreate(made *object) {
	for _, other := range w.objects {
		if other.get("who") == made.get("who") && !other.foreign && (other.run == w.run || !other.recorded) {
			w.failf("%s is created twice: there is %s already", made.id, other.id)
		}
	}
}

// checkDelete judges the loss of an object, which comes first, and of its contents.
func (w *world) checkDelete(gone []*object) {
	for i, o := range gone {
		record, x := managing(w.run.before, o.id), w.wishOf(o.get("who"))
		updates := w.run.kind == event.KindUpdate && w.run.back == nil
		switch {
		case i > 0 && (o.released || o.releasable || w.mayRelease(o) || w.vanished[o.get("in")]):
			w.vanished[o.id], w.drifted = true, true // no option can keep an object whose container goes
		case o.released:
			w.failf("%s is deleted, and is not the stack's", o.id)
		case record == nil:
		case record.Protect && (!updates || x == nil || w.has(x, "protect")):
			w.failf("%s is deleted, and is protected", o.id)
		case record.RetainOnDelete && (!updates || x == nil || w.has(x, "retain")):
			w.failf("%s is deleted, and is to be retained", o.id)
		case w.run.back != nil && o.foreign && i == 0 && managing(w.run.back.state, o.id) == nil:
			w.failf("%s is deleted by the rollback of its import", o.id)
		case !w.run.skipPreview && !w.run.showsLoss(o.id):
			w.failf("%s is deleted, which the preview did not show", o.id)
		}
	}
}

func (a *attempt) showsLoss(id string) bool {
	return slices.ContainsFunc(a.preview.Summary.Steps, func(step *event.Step) bool {
		loses := step.Op == event.Delete || step.Op == event.Replace || step.Op == event.DeleteReplaced
		return loses && !step.Refresh && !step.Retained && step.Prior != nil && step.Prior.ID.Text() == id
	})
}

// checkConverged compares the cloud with the program, after a whole update.
func (w *world) checkConverged() {
	for _, record := range w.durable.Records() {
		if record.Condemned || record.PendingReplacement || (record.Type == thingType && w.wishOf(whoIs(record.URN)) == nil) {
			w.failf("the record %s of %s is left over", record.ID, record.URN.Name())
		}
	}
	for _, x := range w.wishes {
		record := w.liveRecord(w.durable, x.who)
		if record == nil {
			w.failf("%s has no record", x.who)
			return
		}
		o := w.objects[record.ID.Text()]
		if !manages(record) || w.drifted {
			continue
		} else if o == nil {
			w.failf("the object of %s is gone", x.who)
			return
		}
		for _, property := range []string{"name", "zone", "size"} {
			if o.get(property) != x.values[property] && (property == "name" || !x.switches["ignoreChanges"]) {
				w.failf("%s has the wrong %s", o.id, property)
			}
		}
		for _, property := range references {
			want := ""
			if target := w.liveRecord(w.durable, w.linkOf(x, property)); target != nil {
				want = target.ID.Text()
			}
			if o.get(property) != want {
				w.failf("%s has the wrong %s", o.id, property)
			}
		}
	}
}

// checkRestored wants every resource of a rollback's target back with its inputs, and with same
// set, as the very same object.
func (w *world) checkRestored(then *moment, same func(who string) bool) {
	for _, earlier := range then.state.Records() {
		was, who := then.objects[earlier.ID.Text()], whoIs(earlier.URN)
		if !manages(earlier) || earlier.Condemned || was.id == "" {
			continue
		}
		record := w.durable.Live(earlier.URN)
		if record == nil || !manages(record) {
			w.failf("%s has not come back", who)
			continue
		}
		o := w.objects[record.ID.Text()]
		if same(who) && record.ID.Text() != was.id {
			w.failf("%s has come back as %s, though nothing said that %s could not", who, record.ID, was.id)
		}
		if w.drifted || !then.converged {
			continue
		} else if o == nil {
			w.failf("%s has come back without an object", who)
			continue
		}
		for _, property := range []string{"name", "zone", "size", "on", "about", "in"} {
			want := was.get(property)
			if target, _, isID := strings.Cut(want, "#"); isID && w.liveRecord(w.durable, target) != nil {
				want = w.liveRecord(w.durable, target).ID.Text()
			}
			ignored := len(earlier.IgnoreChanges) > 0 && (property == "zone" || property == "size")
			if o.get(property) != want && !ignored {
				w.failf("%s has come back with the %s %q, not %q", o.id, property, o.get(property), want)
			}
		}
	}
	for _, record := range w.durable.Records() {
		if manages(record) && then.converged && (record.Condemned || then.state.Live(record.URN) == nil) {
			w.failf("%s is left over from a rollback", record.ID)
		}
	}
}
