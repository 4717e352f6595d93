package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// standing is how a declaration ended.
type standing uint8

const (
	// settled: its record says what the program does.
	settled standing = iota
	// kept: it lies outside the run's limits, and its record is untouched.
	kept
	// absent: it lies outside the run's limits, and has no object.
	absent
	// doubtful: it, or something that it needs, is in doubt.
	doubtful
	failed
)

// declaration is what a run knows of one goal. Fields below done are final once that is closed.
type declaration struct {
	urn    urn.URN
	former []urn.URN
	// was is the URN of its record when the run began, if that was another.
	was       urn.URN
	key       state.Key
	custom    bool
	ahead     int
	locate    func(value.Path) diag.Pos
	inherited heritage

	done     chan struct{}
	standing standing
	// changed says that its outputs may differ from those recorded, and replaced why.
	changed, replaced bool
	// downstream says that something which it needs, however far back, has changed.
	downstream bool
	// afterOutputs, on a component, runs its hooks once it has outputs.
	afterOutputs func(*state.Record) error
	provider     *instance
}

// heritage holds the options that a resource's children take from it.
type heritage struct {
	Protect, RetainOnDelete *bool
	DeletedWith             urn.URN
	Providers               map[string]urn.URN
	Transforms              []program.Transform
}

// place says which resource a diagnostic is about, and where that is declared.
func (d *declaration) place(problem diag.Diagnostic) diag.Diagnostic {
	if d == nil || cmp.Or(problem.URN, d.urn) != d.urn {
		return problem
	}
	if problem.URN = d.urn; problem.Pos == (diag.Pos{}) && d.locate != nil {
		problem.Pos = d.locate(problem.Path)
	}
	return problem
}

func (d *declaration) identities() []urn.URN { return append([]urn.URN{d.urn}, d.former...) }

func (d *declaration) finished() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// find looks a declaration up by any of its URNs. The caller holds the lock.
func (r *run) find(u urn.URN) *declaration { return cmp.Or(r.declared[u], r.claimed[u]) }

// isCurrent reports whether a record says what the program does. The caller holds the lock.
func (r *run) isCurrent(key state.Key) bool {
	owner := r.owners[key]
	return owner != nil && owner.finished() && owner.standing == settled
}

// declare gives a goal its identity and its record, and fills in what it inherits.
// The declaration is never nil.
func (r *run) declare(goal *program.Goal) (*declaration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	root := urn.Root(r.Stack, r.Project)
	d := &declaration{urn: urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name), custom: goal.Custom, ahead: goal.Ahead, locate: goal.Locate, done: make(chan struct{})}
	if goal.Parent == "" && d.urn != root && !d.urn.IsDefaultProvider() && !r.isConstructed(d.urn) && r.declared[root] != nil {
		goal.Parent = root
	}
	var parentWas urn.URN
	var handedDown []program.Transform
	if parent := r.find(goal.Parent); parent != nil {
		inherit(&goal.Options, parent.inherited)
		goal.Parent, parentWas, handedDown = parent.urn, parent.was, parent.inherited.Transforms
		d.urn = urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name)
	}
	d.urn = cmp.Or(goal.URN, d.urn)
	d.inherited = heritage{Protect: goal.Protect, RetainOnDelete: goal.RetainOnDelete, DeletedWith: goal.DeletedWith, Providers: goal.Providers}
	if r.Return != nil { // each record has all that it inherited, and its parent may have gained more since
		d.inherited = heritage{}
	}
	d.inherited.Transforms = slices.Concat(goal.Transforms, handedDown)
	if goal.Provider != "" && r.Return == nil {
		d.inherited.Providers = map[string]urn.URN{}
		maps.Copy(d.inherited.Providers, goal.Providers)
		d.inherited.Providers[urn.Package(goal.Provider.Type())] = goal.Provider
	}
	aliases := slices.DeleteFunc(slices.Clone(goal.Aliases), func(alias program.Alias) bool {
		return alias.Implied && !r.canTakeOver(d.urn, plan.FormerURNs(d.urn, goal.Parent, "", []program.Alias{alias}))
	})
	d.former = plan.FormerURNs(d.urn, goal.Parent, parentWas, aliases)
	if goal.Name == "" || goal.Type == "" || strings.Contains(goal.Type, "::") || strings.Contains(goal.Type, "$") {
		return d, fmt.Errorf("a resource needs a name, and a type with no :: or $ in it; this one is %q of type %q", goal.Name, goal.Type)
	}
	if err := r.claim(d); err != nil {
		return d, err
	}
	for _, u := range d.identities() {
		if record := r.recordOf(u); record != nil && r.owners[record.Key] == nil {
			if d.key = record.Key; u != d.urn {
				d.was = u
			}
			break
		}
	}
	if d.key == 0 {
		d.key = r.state.NewKey()
	}
	r.owners[d.key] = d
	return d, nil
}

// recordOf finds a URN's live record, or the one that a create in doubt would have made.
func (r *run) recordOf(u urn.URN) *state.Record {
	if record := r.state.Live(u); record != nil {
		return record
	}
	for key := range r.doubts {
		if operation := r.state.PendingOn(key); operation != nil && operation.Record.URN == u && operation.Action == state.Creating {
			return operation.Record
		}
	}
	return nil
}

// claim refuses two declarations of one identity, whichever comes first.
func (r *run) claim(d *declaration) error {
	if r.declared[d.urn] != nil {
		return diag.Diagnostic{Message: "it is declared twice, as " + string(d.urn), Hint: "Give one of the two another name."}
	}
	for _, u := range d.identities() {
		if other := r.find(u); other != nil {
			return diag.Diagnostic{
				Message: fmt.Sprintf("%s and %s both claim to be %s", d.urn.Name(), other.urn.Name(), u),
				Hint:    "An alias takes a resource over: remove the alias, or the declaration that it names.",
			}
		}
	}
	r.declared[d.urn] = d
	for _, u := range d.former {
		r.claimed[u] = d
	}
	return nil
}

func inherit(options *program.Options, parent heritage) {
	options.Protect = cmp.Or(options.Protect, parent.Protect)
	options.RetainOnDelete = cmp.Or(options.RetainOnDelete, parent.RetainOnDelete)
	options.DeletedWith = cmp.Or(options.DeletedWith, parent.DeletedWith)
	if len(parent.Providers) > 0 {
		merged := maps.Clone(parent.Providers)
		maps.Copy(merged, options.Providers)
		options.Providers = merged
	}
}

// await returns the declarations of the given resources once they have ended.
func (r *run) await(urns []urn.URN) (declarations []*declaration) {
	for _, u := range urns {
		if needed := locked(r, func() *declaration { return r.find(u) }); needed != nil {
			<-needed.done
			declarations = append(declarations, needed)
		}
	}
	return declarations
}

func firstWith(declarations []*declaration, wanted standing) *declaration {
	if at := slices.IndexFunc(declarations, func(d *declaration) bool { return d.standing == wanted }); at >= 0 {
		return declarations[at]
	}
	return nil
}

// canTakeOver reports whether a resource has no record, and one of its former URNs an unclaimed one.
func (r *run) canTakeOver(self urn.URN, former []urn.URN) bool {
	return r.recordOf(self) == nil && slices.ContainsFunc(former, func(u urn.URN) bool { return r.recordOf(u) != nil && r.find(u) == nil })
}
