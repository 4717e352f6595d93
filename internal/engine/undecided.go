package engine

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/urn"
)

// hideFormerChildren leaves undecided what lay below an undecided component before an alias gave
// that another type or parent: its children inherit the alias.
func (r *run) hideFormerChildren() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, component := range r.unbuilt {
		if d := r.declared[component]; d != nil && d.was != "" {
			was := d.was
			r.undecided = append(r.undecided, func(u urn.URN) bool { return u.Within(was) })
		}
	}
}

// mayMoveIn warns of the deletes that an undecided child's own alias may still prevent. They stay
// deletes, since most are: were they all undecided, protect and the rules would stop none in time.
func (r *run) mayMoveIn(losses []*event.Step) diag.List {
	isDelete := func(step *event.Step) bool {
		return step.Op == event.Delete && !step.Uncertain && step.Prior.HasObject()
	}
	if !r.preview || len(r.unbuilt) == 0 || !slices.ContainsFunc(losses, isDelete) {
		return nil
	}
	var names []string
	for _, component := range r.unbuilt {
		names = append(names, component.Name())
	}
	slices.Sort(names)
	return diag.List{diag.Warningf(diag.Pos{}, "a resource may be shown as deleted because aliases are not known yet: "+
		"it is kept if one of the children of %s, which are decided at apply, has an alias for it", strings.Join(slices.Compact(names), " or "))}
}
