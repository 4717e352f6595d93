// Package recorded is the program of a rollback: it declares what an earlier state held.
package recorded

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Program declares the target of a Return. Assets' relative paths start at Dir.
type Program struct {
	*plan.Return
	Dir string
	// Refused, if set, is told of a resource whose inputs cannot be restored because of the
	// new object of another.
	Refused func(source urn.URN)
}

// resource is one record of the target, on its way back. Its result is final once done is closed.
type resource struct {
	record *state.Record
	// sources lists, by property, the resources whose outputs that can hold.
	sources map[string][]*resource

	done   chan struct{}
	result program.Result
	err    error
	// rewired says that it is given other inputs than it had, and so may give other outputs.
	rewired bool
	blamed  atomic.Bool
	// outputs pairs what it gave then with what it gives now.
	outputs func() *outputs
}

type run struct {
	Program
	ctx       context.Context
	monitor   program.Monitor
	resources map[urn.URN]*resource
}

// Run implements program.Program.
func (p Program) Run(ctx context.Context, monitor program.Monitor) error {
	r := &run{Program: p, ctx: ctx, monitor: monitor, resources: map[urn.URN]*resource{}}
	var all []*resource
	for _, record := range p.Target.Ordered() {
		// The engine declares default providers, with today's config.
		if !record.Condemned && !record.PendingReplacement && !record.URN.IsDefaultProvider() {
			monitor.Protect(value.List(record.ID, record.Inputs, record.Outputs))
			res := &resource{record: record, done: make(chan struct{})}
			res.outputs = sync.OnceValue(func() *outputs { return pairOutputs(record, res.result, res.rewired, monitor.Info().Preview) })
			all, r.resources[record.URN] = append(all, res), res
		}
	}
	r.findSources(all)
	var running sync.WaitGroup
	for _, res := range all {
		running.Go(func() {
			defer close(res.done)
			res.err = r.declare(res)
		})
	}
	running.Wait()
	if slices.ContainsFunc(all, func(res *resource) bool { return res.err != nil }) {
		return program.ErrStopped
	}
	rewire := outputRewirer(all)
	var err error
	for _, res := range slices.Backward(all) {
		if !res.record.Custom {
			err = errors.Join(err, monitor.RegisterOutputs(ctx, res.record.URN, rewire(res.record.Outputs)))
		}
	}
	return err
}

// findSources looks through each component that a property depends on, to its descendants.
func (r *run) findSources(all []*resource) {
	// One that comes later may be waiting for this very resource.
	waitsFor := func(candidate, res *resource) bool {
		seen := map[*resource]bool{}
		var reaches func(*resource) bool
		reaches = func(from *resource) bool {
			if from == res || seen[from] {
				return from == res
			}
			seen[from] = true
			return slices.ContainsFunc(r.awaited(from), reaches)
		}
		return reaches(candidate)
	}
	for _, res := range all {
		res.sources = map[string][]*resource{}
		for property, dependencies := range res.record.PropertyDependencies {
			for _, u := range dependencies {
				if source := r.resources[u]; source != nil && source.record.Custom {
					res.sources[property] = append(res.sources[property], source)
					continue
				}
				for _, descendant := range r.descendants(u) {
					if !waitsFor(descendant, res) {
						res.sources[property] = append(res.sources[property], descendant)
					}
				}
			}
		}
	}
}

func (r *run) descendants(component urn.URN) (found []*resource) {
	for _, user := range r.Target.Users(component) {
		if child := r.resources[user.URN]; child != nil && child.record == user && user.Parent == component {
			if found = append(found, r.descendants(user.URN)...); user.Custom {
				found = append(found, child)
			}
		}
	}
	return found
}

// awaited lists what must be settled before a resource is declared.
func (r *run) awaited(res *resource) (awaited []*resource) {
	for _, u := range append(res.record.Needs(), r.parentOf(res.record)) {
		if needed := r.resources[u]; needed != nil {
			awaited = append(awaited, needed)
		}
	}
	for _, sources := range res.sources {
		awaited = append(awaited, sources...)
	}
	return awaited
}

// parentOf skips ancestors that had no object.
func (r *run) parentOf(record *state.Record) urn.URN {
	for record != nil && record.Parent != "" {
		if r.resources[record.Parent] != nil {
			return record.Parent
		}
		record = r.Target.Live(record.Parent)
	}
	return ""
}

func (r *run) declare(res *resource) error {
	for _, needed := range r.awaited(res) {
		if <-needed.done; needed.err != nil {
			return needed.err
		}
	}
	goal := r.goalOf(res.record)
	inputs, problems := r.inputsOf(res)
	if goal.Inputs, res.rewired = inputs, !inputs.Equal(res.record.Inputs); res.record.External {
		id, unwired := r.idOf(res)
		goal.Get, problems, res.rewired = id, append(problems, unwired...), res.rewired || !id.Equal(res.record.ID)
	}
	if len(problems) > 0 && r.monitor.Selects(res.record.URN, r.Now(res.record.URN)) {
		for _, problem := range problems {
			problem.URN = res.record.URN
			r.monitor.Report(problem)
		}
	}
	var err error
	res.result, err = r.monitor.Register(r.ctx, goal)
	return err
}

func (r *run) goalOf(record *state.Record) program.Goal {
	declared := func(urns ...urn.URN) []urn.URN {
		return slices.DeleteFunc(slices.Clone(urns), func(u urn.URN) bool { return r.resources[u] == nil })
	}
	protect, retain, order := record.Protect, record.RetainOnDelete, record.DeleteBeforeReplace
	if today := r.From.Live(r.Now(record.URN)); today != nil {
		protect, retain = protect || today.Protect, retain || today.RetainOnDelete
		if order == nil && !r.Survives(record) { // today's order is the one known to work
			order = today.DeleteBeforeReplace
		}
	}
	goal := program.Goal{URN: record.URN, Type: record.Type, Name: record.URN.Name(), Custom: record.Custom, Options: program.Options{
		Parent: r.parentOf(record), DependsOn: declared(record.Dependencies...), ReplaceWith: declared(record.ReplaceWith...),
		PropertyDependencies: map[string][]urn.URN{}, Protect: &protect, RetainOnDelete: &retain, DeleteBeforeReplace: order,
		ReplacementTrigger: record.ReplacementTrigger, IgnoreChanges: record.IgnoreChanges, ReplaceOnChanges: record.ReplaceOnChanges,
		HideDiffs: record.HideDiffs, AdditionalSecretOutputs: record.AdditionalSecretOutputs, Timeouts: record.Timeouts, Retry: record.Retry, Hooks: record.Hooks,
	}}
	for property, dependencies := range record.PropertyDependencies {
		goal.PropertyDependencies[property] = declared(dependencies...)
	}
	if r.resources[record.DeletedWith] != nil {
		goal.DeletedWith = record.DeletedWith
	}
	if now := r.Now(record.URN); now != record.URN {
		goal.Aliases = []program.Alias{{URN: now}}
	}
	asked := record.Package
	if provider := r.Target.Provider(record.Provider); provider != nil && provider.URN.IsDefaultProvider() {
		asked = provider.Package
		asked.EnvVarMappings = nil
	} else if provider != nil {
		goal.Provider = provider.URN
	}
	goal.Version, goal.DownloadURL, goal.Plugin, goal.EnvVarMappings = asked.AskedVersion, asked.DownloadURL, asked.Plugin, asked.EnvVarMappings
	return goal
}
