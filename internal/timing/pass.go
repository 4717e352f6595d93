package timing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/urn"
)

const (
	mostSlowest = 5
	mostOnPath  = 10
	// shortCall is the mean below which calls more likely wait for a processor than for a network.
	shortCall = 50 * time.Millisecond
	// briefPass is the length below which a pass needs no advice.
	briefPass = 100 * time.Millisecond

	stageRead, stageDelete = "read", "delete"
)

// link is one resource's work. All that a pass keeps of a resource is its links.
type link struct {
	urn   urn.URN
	stage string
	spent Spent
	end   time.Duration
	// after is the last to end of those that it waited for.
	after *link
}

func (l *link) follow(other *link) {
	if other != nil && (l.after == nil || other.end > l.after.end) {
		l.after = other
	}
}

func (l *link) resource(duration time.Duration, spent Spent) Resource {
	return Resource{Name: l.urn.Name(), Type: l.urn.Type(), Stage: l.stage, Duration: duration, Spent: spent}
}

// pass is a preview or an apply that is under way.
type pass struct {
	parallel             int
	calls                map[callKey]Calls
	total                Spent
	unfinished, finished map[urn.URN]*link
	last, barrier        *link
	slowest              []*link
}

func newPass(parallel int) *pass {
	return &pass{parallel: parallel, calls: map[callKey]Calls{}, unfinished: map[urn.URN]*link{}, finished: map[urn.URN]*link{}}
}

func (p *pass) working(resource urn.URN) *link {
	l := p.unfinished[resource]
	if l == nil {
		l = &link{urn: resource}
		p.unfinished[resource] = l
	}
	return l
}

func (p *pass) add(s Span, took time.Duration) {
	var spent Spent
	if s.call == (callKey{}) {
		*spent.parts()[s.wait] = took
	} else {
		sum := p.calls[s.call]
		p.calls[s.call] = Calls{s.call.provider, s.call.kind, sum.Count + 1, sum.Total + took, max(sum.Slowest, took)}
		spent.Calls = took
	}
	if p.total.add(spent); s.resource != "" {
		p.working(s.resource).spent.add(spent)
	}
}

func (p *pass) finish(resource urn.URN, stage string, now time.Duration) *link {
	l := p.working(resource)
	delete(p.unfinished, resource)
	l.follow(p.barrier)
	l.stage, l.end, p.last, p.finished[resource] = stage, now, l, l
	if l.spent.Calls > 0 {
		p.slowest = append(p.slowest, l)
		slices.SortStableFunc(p.slowest, func(a, b *link) int { return cmp.Compare(b.spent.Calls, a.spent.Calls) })
		p.slowest = p.slowest[:min(len(p.slowest), mostSlowest)]
	}
	return l
}

func (p *pass) report(whole Phase, inner []Phase) Pass {
	report := Pass{Phase: whole, Parallel: p.parallel, Total: p.total, Calls: []Calls{}, Slowest: []Resource{}, Path: []Resource{}}
	for _, calls := range p.calls {
		report.Calls = append(report.Calls, calls)
	}
	slices.SortFunc(report.Calls, func(a, b Calls) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), callKey{a.Provider, a.Kind}.compare(callKey{b.Provider, b.Kind}))
	})
	for _, l := range p.slowest {
		report.Slowest = append(report.Slowest, l.resource(l.spent.Calls, l.spent))
	}
	share := func(l *link) time.Duration {
		if l.after == nil {
			return l.end - whole.Start
		}
		return l.end - l.after.end
	}
	var chain []*link
	for l := p.last; l != nil; l = l.after {
		chain = append(chain, l)
		report.OnPath.add(l.spent.within(share(l)))
	}
	report.PathLength, report.OnPath = len(chain), report.OnPath.within(whole.Duration)
	slices.Reverse(chain)
	largest := slices.Clone(chain)
	slices.SortStableFunc(largest, func(a, b *link) int { return cmp.Compare(share(b), share(a)) })
	largest = largest[:min(len(largest), mostOnPath)]
	for _, l := range chain {
		if slices.Contains(largest, l) {
			report.Path = append(report.Path, l.resource(share(l), l.spent.within(share(l))))
		}
	}
	report.Conclusion = conclude(report, inner)
	return report
}

// conclude names what took more than half of a pass.
func conclude(p Pass, inner []Phase) string {
	most := func(part time.Duration) bool { return 2*part > p.Duration }
	count := 0
	for _, calls := range p.Calls {
		count += calls.Count
	}
	switch on := p.OnPath; {
	case p.Duration < briefPass:
		return ""
	case most(on.Slot) && p.Total.Journal > p.Total.Calls:
		return "Calls queued for a slot while others waited for the journal: raise --parallel, or use a faster store."
	case most(on.Slot) && p.Total.Calls < time.Duration(count)*shortCall:
		return fmt.Sprintf("Many short calls queued for the %d slots: raising --parallel helps only if processors are idle.", p.Parallel)
	case most(on.Slot):
		return fmt.Sprintf("Most of the time went on waiting for a slot: raise --parallel from %d.", p.Parallel)
	case most(on.Limit):
		return "Most of the time went on waiting for the project's limits on provider calls."
	case most(on.Retry):
		return "Most of the time went on pauses before retries."
	case most(on.Journal):
		return "Most of the time went on waiting for the journal: the store is slow."
	case most(on.Calls):
		for _, resource := range p.Path {
			if most(resource.Spent.Calls) {
				return fmt.Sprintf("Most of the time went on the provider's work on %s.", resource.Name)
			}
		}
		return "Most of the time went on resources that wait for one another: only fewer dependencies would shorten it."
	}
	// The last to begin is the most specific.
	for _, phase := range slices.Backward(inner) {
		if most(phase.Duration) {
			return "Most of the time went on " + phase.Name + "."
		}
	}
	if most(p.OnPath.Other) {
		return "Most of the time went outside provider calls: on the program, or on Corbel's own work."
	}
	return ""
}
