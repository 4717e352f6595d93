package infer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/naming"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// schemaName is without the package that some have, as in io.example.v1.Widget.
func (d *draft) schemaName() string {
	object := d.viewOf(d.get.Result).inner()
	if object == nil {
		return ""
	}
	return naming.Pascal(object.Name[strings.LastIndex(object.Name, ".")+1:])
}

// noun is a type's name, but for clashes.
func (d *draft) noun() string {
	name := cmp.Or(d.schemaName(), naming.Pascal(singular(lastLiteral(d.get.Path))))
	if name == "Provider" || unicode.IsDigit(rune(name[0])) { // SDKs have a Provider already
		return "Api" + name
	}
	return name
}

// claimant wants the name verb+noun for what is at an operation's path.
type claimant struct {
	op         *api.Operation
	verb, noun string
	name       *string
}

// assignNames settles clashes by the paths alone. Taken is in lower case, as some file systems are.
func assignNames(all []claimant, taken names) {
	groups := map[string][]claimant{}
	for _, c := range all {
		wanted := strings.ToLower(c.verb + c.noun)
		groups[wanted] = append(groups[wanted], c)
	}
	give := func(c claimant, name string) bool {
		free := !taken[strings.ToLower(name)]
		if free {
			*c.name, taken[strings.ToLower(name)] = name, true
		}
		return free
	}
	order := slices.Sorted(maps.Keys(groups))
	for _, wanted := range order {
		if c := foremost(groups[wanted]); c != nil {
			give(*c, c.verb+c.noun)
		}
	}
	for _, wanted := range order {
		group := groups[wanted]
		for _, c := range group {
			if *c.name != "" || slices.ContainsFunc(c.qualified(group), func(name string) bool { return give(c, name) }) {
				continue
			}
			for n := 2; *c.name == ""; n++ {
				give(c, c.verb+c.noun+strconv.Itoa(n))
			}
		}
	}
}

// foremost keeps the plain name: the only one at the top level, or else the one with the most parameters.
func foremost(group []claimant) *claimant {
	rank := func(c claimant) int {
		const topLevel = 1000
		if len(literals(c.op.Path)) == 1 {
			return topLevel + len(pathParams(c.op))
		}
		return len(pathParams(c.op))
	}
	best := slices.MaxFunc(group, func(a, b claimant) int { return cmp.Compare(rank(a), rank(b)) })
	if slices.ContainsFunc(group, func(other claimant) bool { return other.op != best.op && rank(other) == rank(best) }) {
		return nil
	}
	return &best
}

// qualified are longer names, best first, from the segments that not all of a group have.
func (c claimant) qualified(group []claimant) (choices []string) {
	const shortestName = 3 // segments such as /o and /acl say too little
	own, qualifier := literals(c.op.Path), ""
	for i, segment := range slices.Backward(own) {
		others := 0
		for _, other := range group {
			if other.op != c.op && slices.Contains(literals(other.op.Path), segment) {
				others++
			}
		}
		word := naming.Pascal(singular(segment))
		switch isLast := i == len(own)-1; {
		case others > 0 && others == len(group)-1, unicode.IsDigit(rune(word[0])):
		case isLast && others == 0 && len(word) > shortestName && c.verb == "":
			choices = append(choices, word)
		case !isLast || !strings.Contains(folded(c.noun), folded(word)[:len(folded(word))-1]):
			qualifier = word + qualifier
			choices = append(choices, c.verb+qualifier+c.noun)
		}
	}
	if c.verb != "" && c.op.ID != "" {
		choices = append(choices, api.CamelCase(c.op.ID))
	}
	return choices
}
