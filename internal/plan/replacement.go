package plan

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Cause is why an object must be replaced. The zero Cause means that it need not be.
type Cause struct {
	Paths  []value.Path
	Reason string
}

// Exists reports whether there is a cause.
func (c Cause) Exists() bool { return len(c.Paths) > 0 || c.Reason != "" }

// Forced gives the reason, other than a changed property, for which prior cannot become next.
// replaced reports whether this run has replaced a resource.
func Forced(prior, next *state.Record, replaced func(urn.URN) bool) string {
	if prior.Taint {
		return "it is tainted"
	}
	was, now := prior.ReplacementTrigger, next.ReplacementTrigger
	if !was.IsNull() && !now.IsNull() && (now.ContainsUnknown() || !was.Equal(now)) {
		return "its replacementTrigger changes"
	}
	for _, followed := range append([]urn.URN{next.DeletedWith}, next.ReplaceWith...) {
		generation, known := prior.Follows[followed]
		if followed != "" && (replaced(followed) || (known && generation != next.Follows[followed])) {
			return fmt.Sprintf("%s is replaced", followed.Name())
		}
	}
	return ""
}

// ReplacePaths lists the changes that force a replacement: those that the provider names,
// and those that replaceOnChanges does.
func ReplacePaths(prior *state.Record, proposal *providers.Plan, replaceOnChanges []value.Path) []value.Path {
	paths := slices.Clone(proposal.Replace)
	if !proposal.Changed {
		return paths
	}
	for _, pattern := range replaceOnChanges {
		was := diff.Arrange(prior.Inputs, proposal.Object.Inputs, proposal.Shape) // the order of a set is no change
		for _, changed := range value.ChangedAt(was, proposal.Object.Inputs, pattern) {
			if !slices.ContainsFunc(paths, func(path value.Path) bool { return path.Covers(changed) }) {
				paths = append(paths, changed)
			}
		}
	}
	return paths
}

// Order says whether a replacement deletes first, and whether that yields to a dependent
// that wants to be created first.
func Order(next *state.Record, proposal *providers.Plan, traits providers.Traits) (deleteFirst, yields bool) {
	switch {
	case next.DeleteBeforeReplace != nil:
		return *next.DeleteBeforeReplace, false
	case proposal.DeleteFirst:
		return true, false
	}
	return traits.DeleteFirst, traits.DeleteFirst
}

// CreatesFirst reports whether a record asks for create-first replacement, of itself and of
// what it depends on.
func CreatesFirst(record *state.Record) bool {
	return record != nil && !record.Condemned && record.DeleteBeforeReplace != nil && !*record.DeleteBeforeReplace
}

// Follower reports whether a record must be replaced whenever one of the doomed resources is.
func Follower(record *state.Record, doomed func(urn.URN) bool) bool {
	return doomed(record.DeletedWith) || doomed(record.Provider.URN) || slices.ContainsFunc(record.ReplaceWith, doomed)
}

// TakenFrom lists the inputs of a record that come from one of the doomed resources.
func TakenFrom(record *state.Record, doomed func(urn.URN) bool) (properties []string) {
	for property, dependencies := range record.PropertyDependencies {
		if slices.ContainsFunc(dependencies, doomed) {
			properties = append(properties, property)
		}
	}
	return properties
}
