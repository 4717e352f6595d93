package yaml

import (
	"cmp"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// An instance is one resource that a run declares.
type instance struct {
	resource *resource
	urn      urn.URN
	label    string // how the program refers to it
	outputs  value.Value
}

// instances makes sure that each identity, present or former, belongs to one instance.
type instances struct {
	mu      sync.RWMutex
	byURN   map[urn.URN]*instance
	byAlias map[urn.URN]*instance
}

func (all *instances) find(u urn.URN) *instance {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return all.byURN[u]
}

// claim takes the instance's URN and aliases, and reports those that another has.
func (all *instances) claim(claimant *instance, aliases []urn.URN) (problems diag.List) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byURN == nil {
		all.byURN, all.byAlias = map[urn.URN]*instance{}, map[urn.URN]*instance{}
	}
	if other := all.byURN[claimant.urn]; other != nil {
		return diag.List{diag.Errorf(claimant.resource.owner.pos, "%s and %s (%s) are both the resource %s",
			claimant.label, other.label, other.resource.owner.pos, claimant.urn).WithHint("Give one of them another name.")}
	}
	all.byURN[claimant.urn] = claimant
	if other := all.byAlias[claimant.urn]; other != nil {
		problems = append(problems, aliasClash(other, claimant))
	}
	for _, alias := range aliases {
		if other := all.byURN[alias]; other != nil && other != claimant {
			problems = append(problems, aliasClash(claimant, other))
		} else if other := all.byAlias[alias]; other != nil && other != claimant && alias != claimant.urn {
			problems = append(problems, diag.Errorf(claimant.resource.option("aliases").pos(), "%s and %s (%s) both have the alias %s",
				claimant.label, other.label, other.resource.owner.pos, alias).WithHint("Only one resource can take over another. Remove one alias."))
		}
		all.byAlias[alias] = claimant
	}
	return problems
}

func aliasClash(aliased, declared *instance) diag.Diagnostic {
	return diag.Errorf(aliased.resource.option("aliases").pos(), "an alias of %s names %s (%s), which is still declared",
		aliased.label, declared.label, declared.resource.owner.pos).
		WithHint("To rename, remove the old declaration. To keep both, remove the alias.")
}

// formerURNs spells out a goal's aliases.
func formerURNs(info program.Info, goal program.Goal) []urn.URN {
	urns := make([]urn.URN, len(goal.Aliases))
	for i, alias := range goal.Aliases {
		parent := cmp.Or(alias.Parent, goal.Parent)
		if alias.NoParent {
			parent = ""
		}
		urns[i] = cmp.Or(alias.URN, urn.New(cmp.Or(alias.Stack, info.Stack), cmp.Or(alias.Project, info.Project),
			parent, cmp.Or(alias.Type, goal.Type), cmp.Or(alias.Name, goal.Name)))
	}
	return urns
}
