package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
)

// FormerURNs lists the URNs that the resource self may be recorded under, most likely first.
// parentWas is the URN that its parent was recorded under, if that was another.
func FormerURNs(self, parent, parentWas urn.URN, aliases []program.Alias) []urn.URN {
	var former []urn.URN
	for _, alias := range aliases {
		former = append(former, resolveAlias(self, parent, alias))
	}
	if parentWas != "" {
		for _, own := range append([]urn.URN{self}, former...) {
			name := own.Name()
			// Components name their children after themselves.
			if rest, derived := strings.CutPrefix(name, parent.Name()); derived {
				former = append(former, urn.New(self.Stack(), self.Project(), parentWas, own.Type(), parentWas.Name()+rest))
			}
			former = append(former, urn.New(self.Stack(), self.Project(), parentWas, own.Type(), name))
		}
	}
	var distinct []urn.URN
	for _, u := range former {
		if u != self && !slices.Contains(distinct, u) {
			distinct = append(distinct, u)
		}
	}
	return distinct
}

func resolveAlias(self, parent urn.URN, alias program.Alias) urn.URN {
	if alias.URN != "" {
		return alias.URN
	}
	if parent = cmp.Or(alias.Parent, parent); alias.NoParent {
		parent = ""
	}
	return urn.New(cmp.Or(alias.Stack, self.Stack()), cmp.Or(alias.Project, self.Project()), parent,
		cmp.Or(alias.Type, self.Type()), cmp.Or(alias.Name, self.Name()))
}
