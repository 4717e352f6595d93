package callpolicy

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// Policy is what a project declares. The zero Policy retries what is safe, and limits nothing.
type Policy struct {
	Retries  []Entry[Retry]
	Limits   []Entry[Limit]
	Timeouts []Entry[providers.Timeouts]
}

// Entry is a setting, and the calls that it is for.
type Entry[T any] struct {
	Selector
	Setting T
}

// Limit is one budget, shared by all the calls that its entry selects. Zero is no limit.
type Limit struct {
	Concurrency int
	// Interval is the least time from the start of one call to that of the next.
	Interval time.Duration
}

// RetryFor finds the first declaration that covers a failure: the resource's own, one of the
// project's, or the default. Without one, the result has no attempts.
func (p Policy) RetryFor(target Target, own Retry, failure Failure) Retry {
	if own.covers(failure) {
		return own
	}
	for _, entry := range p.Retries {
		if entry.Selects(target) && entry.Setting.covers(failure) {
			return entry.Setting
		}
	}
	if failure.Safe {
		return Retry{Attempts: defaultAttempts, Delay: defaultDelay, MaxDelay: defaultMaxDelay}
	}
	return Retry{}
}

// TimeoutsFor fills each timeout that a resource leaves unset from the first entry that has it.
func (p Policy) TimeoutsFor(target Target, own providers.Timeouts) providers.Timeouts {
	for _, entry := range p.Timeouts {
		if set := entry.Setting; entry.Selects(target) {
			own.Create, own.Update = cmp.Or(own.Create, set.Create), cmp.Or(own.Update, set.Update)
			own.Delete, own.Read = cmp.Or(own.Delete, set.Delete), cmp.Or(own.Read, set.Read)
		}
	}
	return own
}

// Unmatched warns of each pattern through which its entry selects none of the targets.
func (p Policy) Unmatched(targets []Target) diag.List {
	return slices.Concat(unmatched("retries", p.Retries, targets), unmatched("limits", p.Limits, targets), unmatched("timeouts", p.Timeouts, targets))
}

// Empty reports whether the policy has no entry.
func (p Policy) Empty() bool { return len(p.Retries)+len(p.Limits)+len(p.Timeouts) == 0 }

// LimitKeys are the keys that ParseLimit reads.
func LimitKeys() []string { return []string{"concurrency", "callsPerSecond"} }

// ParseLimit is like ParseRetry.
func ParseLimit(declared value.Value) (Limit, diag.List) {
	const most, slowest = 1_000_000, 0.001
	f := fields{of: declared}
	limit := Limit{Concurrency: f.count("concurrency", most)}
	if v := declared.Get("callsPerSecond"); !v.IsNull() {
		if rate, err := strconv.ParseFloat(v.String(), 64); err == nil && rate >= slowest && rate <= most {
			limit.Interval = time.Duration(float64(time.Second) / rate)
		} else {
			f.refuse("callsPerSecond", "%s is not a number from %v to %d", v, slowest, most)
		}
	}
	return limit, f.problems
}

// TimeoutKeys are the keys that ParseTimeouts reads.
func TimeoutKeys() []string { return []string{"create", "update", "delete", "read"} }

// ParseTimeouts is like ParseRetry.
func ParseTimeouts(declared value.Value) (providers.Timeouts, diag.List) {
	f := fields{of: declared}
	timeouts := providers.Timeouts{Create: f.duration("create"), Update: f.duration("update"), Delete: f.duration("delete"), Read: f.duration("read")}
	return timeouts, f.problems
}
