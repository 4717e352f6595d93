package plan

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
)

// Removable narrows the unwanted records to those that the run may remove: the selected ones
// that nothing which stays still needs. current reports whether this run has brought a
// record's edges up to date.
func Removable(s *state.State, unwanted []*state.Record, scope *Scope, current func(state.Key) bool) ([]*state.Record, diag.List) {
	going := make(map[state.Key]bool, len(unwanted))
	for _, record := range unwanted {
		if scope.Selects(record.URN, record) && s.PendingOn(record.Key) == nil {
			going[record.Key] = true
		}
	}
	if len(going) == 0 {
		return nil, nil
	}
	staying := slices.DeleteFunc(s.Records(), func(record *state.Record) bool { return going[record.Key] || current(record.Key) })
	for _, operation := range s.Pending() {
		staying = append(staying, operation.Record)
	}
	var problems diag.List
	for ; len(staying) > 0; staying = staying[1:] {
		user := staying[0]
		for _, u := range user.Needs() {
			for _, needed := range s.Generations(u) {
				if going[needed.Key] {
					delete(going, needed.Key)
					staying = append(staying, needed)
					problems = append(problems, explainKept(needed, user, scope)...)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(unwanted), func(record *state.Record) bool { return !going[record.Key] }), problems
}

func explainKept(needed, user *state.Record, scope *Scope) diag.List {
	kept := diag.Diagnostic{Severity: diag.Warning, URN: needed.URN}
	switch {
	case !needed.HasObject():
		return nil
	case needed.Condemned:
		kept.Message = fmt.Sprintf("its old object is kept until %s, which may still use it, is updated", user.URN.Name())
	case scope.Targets(needed.URN) && !scope.Targets(user.URN) && !scope.Excludes(user.URN, user):
		kept.Severity, kept.Message = diag.Error, fmt.Sprintf("it cannot be deleted while %s, which is not targeted, depends on it", user.URN.Name())
		kept.Hint = "Target that resource too, or add --target-dependents."
	default:
		kept.Message = fmt.Sprintf("it is kept because %s stays and depends on it", user.URN.Name())
	}
	return diag.List{kept}
}

// Protected is the refusal to delete or replace a protected resource.
func Protected(record *state.Record, what string) diag.Diagnostic {
	return diag.Diagnostic{
		URN: record.URN, Message: "it is protected, and this would " + what,
		Hint: "To allow that, first update it without `protect`, or run `corbel state unprotect " + record.URN.Name() + "`.",
	}
}
