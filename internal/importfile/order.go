package importfile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Placed is a Resource whose parent and provider have been found.
type Placed struct {
	Resource
	// Under is its parent if the file has that, and otherwise ParentURN may be set.
	Under                  *Placed
	ParentURN, ProviderURN urn.URN
}

// Place checks the resources, and orders them so that each follows its parent.
func (f File) Place() (ordered []*Placed, err error) {
	if len(f.Resources) == 0 {
		return nil, errors.New("there is nothing to import: `resources` is empty")
	}
	var problems diag.List
	all, named := make([]*Placed, len(f.Resources)), map[string][]*Placed{}
	for i, resource := range f.Resources {
		all[i] = &Placed{Resource: resource}
		named[resource.Variable()] = append(named[resource.Variable()], all[i])
	}
	for _, p := range all {
		if problem := p.flaw(); problem != "" {
			problems = append(problems, diag.Errorf(p.Pos, "the resource %q %s", p.Variable(), problem))
		}
		if _, listed := f.NameTable[p.Parent]; listed || p.Parent == "" || len(named[p.Parent]) == 0 {
			p.ParentURN = f.lookUp(p, "parent", p.Parent, &problems)
		} else if p.Under = named[p.Parent][0]; len(named[p.Parent]) > 1 {
			problems = append(problems, diag.Errorf(p.Pos, "the parent of %q is ambiguous: several resources are named %q", p.Variable(), p.Parent))
		}
		p.ProviderURN = f.lookUp(p, "provider", p.Provider, &problems)
	}
	seen := map[*Placed]bool{}
	for _, p := range all {
		var line []*Placed
		for ; p != nil && !seen[p]; p = p.Under {
			seen[p], line = true, append(line, p)
		}
		if slices.Contains(line, p) {
			problems = append(problems, diag.Errorf(p.Pos, "the resource %q is its own ancestor", p.Variable()))
		}
		slices.Reverse(line)
		ordered = append(ordered, line...)
	}
	return ordered, problems.Err()
}

func (r Resource) flaw() string {
	switch {
	case r.Variable() == "":
		return "has no name"
	case !strings.Contains(r.Type, ":"):
		return "needs a type, such as random:RandomId"
	case urn.IsProviderType(r.Type) || r.Type == urn.StackType || r.Type == urn.StackReferenceType:
		return "has no object to import: declare it in the program, and run `corbel up`"
	case r.Component && (r.ID+r.Provider+r.Version+r.PluginDownloadURL != "" || len(r.Properties) > 0):
		return "is a component, which has only a type, a name and a parent"
	case !r.Component && r.ID == "":
		return "has no ID"
	}
	return ""
}

func (f File) lookUp(p *Placed, role, name string, problems *diag.List) urn.URN {
	if name == "" {
		return ""
	}
	text, listed := f.NameTable[name]
	found, err := urn.Parse(text)
	if !listed {
		*problems = append(*problems, diag.Errorf(p.Pos, "the %s of %q is %q, which the nameTable lacks", role, p.Variable(), name).
			WithHint("%s", diag.Suggest(name, slices.Sorted(maps.Keys(f.NameTable)))))
	} else if err != nil {
		*problems = append(*problems, diag.Errorf(p.Pos, "the %s of %q: %v", role, p.Variable(), err))
	}
	return found
}
