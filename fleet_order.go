package corbel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/fleet"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/store"
)

// find is the member that a stack reference leads to from a project in a store, or nil. Of a
// member that could not be opened little may be known, and it stands for whatever fits that.
func (f *fleetRun) find(storeURL, from, reference string) (found *fleetMember) {
	in, name, err := project.ParseStackName(reference, func() (string, error) { return from, nil })
	if err != nil {
		return nil
	}
	for _, m := range f.members {
		fits := m.Project == in && (m.Stack == "" || m.Stack == name) && (m.storeURL == "" || m.storeURL == storeURL)
		if fits && !m.leftOut && (found == nil || m.stack != nil) {
			found = m
		}
	}
	return found
}

// link notes that a member has these references, and returns the other members among them.
func (f *fleetRun) link(m *fleetMember, references ...string) (others []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, reference := range references {
		if other := f.find(m.storeURL, m.Project, reference); other != nil && other != m {
			m.reads[other.index], others = true, append(others, other.index)
		}
	}
	return others
}

func (m *fleetMember) referenced() []int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.reads))
}

func (f *fleetRun) stacks() (stacks []*Stack) {
	for _, m := range f.members {
		stacks = append(stacks, m.stack)
	}
	return stacks
}

// orderUpdates has each task follow what its member references. What this misses, the run finds out.
func (f *fleetRun) orderUpdates(ctx context.Context, tasks []fleet.Task) {
	for i, recorded := range tiesOf(ctx, f.stacks()) {
		if m := f.members[i]; m.stack != nil {
			f.link(m, recorded.references...)
			tasks[i].Needs = f.link(m, m.stack.declaredReferences()...)
			tasks[i].Expects = m.referenced()
		}
	}
}

// orderDestroys has each task follow the members that reference its own, and blocks those that
// other stacks do. Nothing is found out later, so a state that cannot be read may reference anything.
func (f *fleetRun) orderDestroys(ctx context.Context, tasks []fleet.Task) {
	for i, recorded := range tiesOf(ctx, f.stacks()) {
		m := f.members[i]
		if recorded.err != nil && ctx.Err() == nil {
			if m.runs() {
				f.fail(m, recorded.err)
			}
			f.blockStore(m.storeURL, "the state of %s cannot be read, and may reference it", m.Name())
		}
		for _, other := range f.link(m, recorded.references...) {
			tasks[other].Needs = append(tasks[other].Needs, i)
		}
	}
	for _, url := range slices.Sorted(maps.Keys(f.stores)) {
		f.heedOutsiders(ctx, url)
	}
}

// heedOutsiders blocks the members that the other stacks of a store reference. References stay
// within a store, so this also finds those of a project whose file is broken.
func (f *fleetRun) heedOutsiders(ctx context.Context, url string) {
	at := slices.IndexFunc(f.members, func(m *fleetMember) bool { return m.storeURL == url && m.runs() })
	if at < 0 {
		return
	}
	listed, err := f.stores[url].List(ctx, "")
	if err != nil && ctx.Err() == nil {
		f.blockStore(url, "the stacks that may reference it cannot be listed: %s", firstLine(err))
	}
	var outsiders []*Stack
	for _, stored := range listed {
		isMember := func(m *fleetMember) bool {
			return m.stack != nil && m.storeURL == url && m.stack.stored.ID == stored.ID
		}
		if gone := stored.MovedTo != nil && stored.MovedTo.Done; !gone && !slices.ContainsFunc(f.members, isMember) {
			outsiders = append(outsiders, &Stack{workspace: f.members[at].workspace, store: f.stores[url], stored: stored})
		}
	}
	for i, recorded := range tiesOf(ctx, outsiders) {
		s := outsiders[i]
		name := s.Project() + "/" + s.Name()
		mayBeOurs := func(m *fleetMember) bool {
			return m.stack == nil && !m.leftOut && (m.workspace == nil || m.Project == s.Project())
		}
		switch {
		case recorded.err == nil || ctx.Err() != nil || errors.Is(recorded.err, store.ErrNotFound):
		case slices.ContainsFunc(f.members, mayBeOurs):
			f.blockStore(url, "the state of %s cannot be read, and may reference it", name)
		default:
			f.report(nil, diag.Warningf(diag.Pos{}, "it is not known whether %s references a stack that is destroyed: %s", name, firstLine(recorded.err)))
		}
		for _, reference := range recorded.references {
			if m := f.find(url, s.Project(), reference); m != nil {
				m.block("%s references it, and is not being destroyed", name)
			}
		}
	}
}

func (f *fleetRun) blockStore(url, format string, args ...any) {
	for _, m := range f.members {
		if m.storeURL == url {
			m.block(format, args...)
		}
	}
}

func (m *fleetMember) block(format string, args ...any) {
	if m.runs() {
		m.skip(Blocked, fmt.Sprintf(format, args...))
	}
}
