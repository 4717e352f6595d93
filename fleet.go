package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/fleet"
)

// FleetOptions steer PreviewAll, UpAll and DestroyAll. docs/fleets.md has their rules.
type FleetOptions struct {
	// Stack names the stack of each project. If it is empty, that is each one's selected stack.
	Stack string
	// Parallel bounds the stacks that run at once; 0 is the default of 8.
	Parallel int
	// Run steers each stack's run. What fits only one stack is refused: targets, exclusions and
	// replacements, plans, a program, timings, and its Confirm. Its Reconfirm is asked one at a time.
	Run RunOptions
	// Confirm, if set, decides once whether the previews of all stacks are applied. Those that
	// did not succeed are not. If they leave nothing to do, the run ends there unasked.
	Confirm func(ctx context.Context, previews []FleetResult) (bool, error)
	// Events, if set, takes the place of the Events of Options. It gets events one at a time, each
	// with the Dir of its project's FleetResult, or "" if it is about no project.
	Events func(dir string, happened Event)
}

// FleetResult is what became of one project's stack.
type FleetResult = fleet.Result

// The outcomes that only a FleetResult has.
const (
	// Blocked is that of a stack that another one holds up.
	Blocked = fleet.Blocked
	// LeftOut is that of a project that does not have the stack.
	LeftOut = fleet.LeftOut
)

const defaultFleetParallel = 8

// PreviewAll shows what UpAll would change. A stack reference reads the outputs that the other
// stack's preview expects.
func PreviewAll(ctx context.Context, where Options, options FleetOptions) ([]FleetResult, error) {
	options.Run.PreviewOnly = true
	return runFleet(ctx, event.KindUpdate, where, options)
}

// UpAll updates a stack of each project in and below where.Dir, after those that it references.
// A failure stops only what depends on it. The results have dependencies first, and come with
// an error unless each has succeeded or is left out. That is ErrChanges only if nothing else is wrong.
func UpAll(ctx context.Context, where Options, options FleetOptions) ([]FleetResult, error) {
	return runFleet(ctx, event.KindUpdate, where, options)
}

// DestroyAll is UpAll's reverse. It leaves alone a stack that any other in its store still references.
func DestroyAll(ctx context.Context, where Options, options FleetOptions) ([]FleetResult, error) {
	return runFleet(ctx, event.KindDestroy, where, options)
}

func (o FleetOptions) check(kind event.Kind, where Options) error {
	run := o.Run
	switch {
	case where.Project != nil || where.Program != nil || where.Migrations != nil || run.Program != nil || run.Client != "":
		return errors.New("the stacks of a fleet each have the project, the program and the migrations of their folder")
	case len(run.Targets)+len(run.Excludes)+len(run.Replace) > 0:
		return errors.New("targets, exclusions and replacements are for one stack, not a fleet")
	case run.Plan != nil || run.SavePlan != nil || run.Timings != nil:
		return errors.New("plans and timings are for one stack, not a fleet")
	case run.Confirm != nil:
		return errors.New("a fleet is confirmed as a whole, by the Confirm of FleetOptions")
	case o.Parallel < 0:
		return errors.New("parallelism cannot be negative")
	}
	return run.check(kind)
}

func runFleet(ctx context.Context, kind event.Kind, where Options, options FleetOptions) (_ []FleetResult, err error) {
	if err := options.check(kind, where); err != nil {
		return nil, err
	}
	options.Parallel = cmp.Or(options.Parallel, defaultFleetParallel)
	f := &fleetRun{FleetOptions: options, kind: kind}
	defer func() { err = errors.Join(err, f.close()) }()
	if err := f.open(ctx, where); err != nil {
		return f.results(), err
	}
	run := options.Run
	if run.PreviewOnly || (!run.SkipPreview && (f.Confirm != nil || run.ExpectNoChanges)) {
		f.round(ctx, true)
		acts := slices.ContainsFunc(f.members, func(m *fleetMember) bool { return m.Outcome == Succeeded && m.acts })
		changed := slices.ContainsFunc(f.members, func(m *fleetMember) bool { return errors.Is(m.Err, ErrChanges) })
		if run.PreviewOnly || !acts || changed || ctx.Err() != nil {
			return f.results(), f.verdict(ctx)
		}
		if f.Confirm != nil {
			if confirmed, err := guardQuestion("Confirm", f.Confirm)(ctx, f.results()); err != nil || !confirmed {
				return f.results(), errors.Join(ErrDeclined, err)
			}
		}
	}
	f.round(ctx, false)
	return f.results(), f.verdict(ctx)
}

// results lists the members in the order in which they run.
func (f *fleetRun) results() (results []FleetResult) {
	before := make([][]int, len(f.members))
	for _, m := range f.members {
		for _, other := range m.referenced() {
			if f.kind == event.KindDestroy {
				before[other] = append(before[other], m.index)
			} else {
				before[m.index] = append(before[m.index], other)
			}
		}
	}
	for _, i := range fleet.Order(len(before), func(i int) []int { return before[i] }) {
		result := f.members[i].Result
		for _, other := range f.members[i].referenced() {
			result.References = append(result.References, f.members[other].Name())
		}
		results = append(results, result)
	}
	return results
}

func (f *fleetRun) verdict(ctx context.Context) (err error) {
	var stacks, unfinished int
	for _, m := range f.members {
		switch {
		case m.Outcome == LeftOut:
			continue
		case m.Outcome != Succeeded:
			unfinished++
		case m.Err != nil:
			err = ErrChanges
		}
		stacks++
	}
	if unfinished == 0 {
		return err
	}
	err = fmt.Errorf("%d of %s did not succeed", unfinished, diag.Count(stacks, "stack"))
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return err
}
