// Package drift judges the readings of a refresh preview: which differences count, and what
// was not read. It does no I/O.
package drift

import (
	"cmp"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Report says how the world differs from a stack's state.
type Report struct {
	Project, Stack string
	// Drifted has an Update for each object that changed, from what is recorded to what is
	// there, and a Delete for each that is gone. Its values hold only differences that count.
	Drifted []*event.Step
	// Ignored has the resources with differences that do not count. They may have drifted too.
	Ignored []Note
	// Unchecked has the resources of which nothing can be said.
	Unchecked []Note
	// Unchanged counts the objects that were read and have not drifted.
	Unchanged int
	// Errors are what went wrong. Failed says that the check did not run to its end without any.
	Errors diag.List
	Failed bool
}

// Note names a resource, and says why it is listed.
type Note struct {
	URN          urn.URN
	Type, Reason string
}

// Complete reports whether every resource that was asked about was checked.
func (r *Report) Complete() bool { return !r.Failed && len(r.Unchecked) == 0 }

// Judge makes the report of a refresh preview of current, given its summary and its errors.
func Judge(current *state.State, selection plan.Selection, preview *event.Summary, problems diag.List) *Report {
	report := &Report{Errors: problems, Failed: preview.Outcome != event.Succeeded}
	// A provider's new configuration has all its objects read, whatever is selected.
	scope, read := plan.NewScope(selection, current), map[state.Key]bool{}
	for _, step := range preview.Steps {
		if step.Refresh && scope.Selects(step.URN, step.Prior) {
			read[step.Prior.Key] = true
			report.judge(step)
		}
	}
	failed := map[urn.URN]bool{}
	for _, problem := range problems {
		failed[problem.URN] = true
	}
	skip := func(record *state.Record, reason string) {
		if !read[record.Key] && scope.Selects(record.URN, record) {
			read[record.Key] = true
			report.Unchecked = append(report.Unchecked, Note{record.URN, record.Type, reason})
		}
	}
	for _, operation := range current.Pending() {
		if operation.Action == state.Creating {
			skip(operation.Record, "its create is in doubt, so it may exist")
		}
	}
	for _, record := range current.Records() {
		switch {
		case !record.HasObject():
		case failed[record.URN]:
			skip(record, "its read failed")
		case failed[record.Provider.URN]:
			skip(record, "its provider failed")
		default:
			skip(record, "the check ended without a result for it")
		}
	}
	slices.SortStableFunc(report.Unchecked, func(a, b Note) int { return cmp.Compare(a.URN, b.URN) })
	return report
}

func (r *Report) judge(reading *event.Step) {
	step, record := *reading, reading.Prior
	ignore := func(reason string) { r.Ignored = append(r.Ignored, Note{step.URN, step.Type, reason}) }
	switch {
	case step.Op == event.Same || (step.Op == event.Update && !differs(&step, step.Before, step.After)):
		step.Op = event.Same
	case record.Condemned:
		step.Op = event.Same
		ignore("it is an old object that awaits deletion")
	case step.Op == event.Delete:
	case record.External:
		step.Op = event.Same
		ignore("the stack only reads it")
	default:
		covered := ""
		for _, path := range record.IgnoreChanges {
			restored := value.Restore(step.Before, step.After, path)
			if differs(&step, step.After, restored) {
				covered += ", " + path.String()
			}
			step.After = restored
		}
		if covered != "" {
			ignore("ignoreChanges covers" + covered[1:])
		}
		if step.After = diff.AsRecorded(step.Before, step.After, step.Shape); !differs(&step, step.Before, step.After) {
			step.Op = event.Same
		}
	}
	if step.Op == event.Same {
		r.Unchanged++
	} else {
		r.Drifted = append(r.Drifted, &step)
	}
}

func differs(step *event.Step, a, b value.Value) bool {
	return !diff.Equal(a, diff.AsRecorded(a, b, step.Shape), step.Shape)
}
