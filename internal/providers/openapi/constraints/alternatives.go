package constraints

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

func without(shapes []*api.Shape, drop func(*api.Shape) bool) []*api.Shape {
	return slices.DeleteFunc(slices.Clone(shapes), drop)
}

// checkAlternatives narrows them down by kind and by tag first, so that it can speak of the one that was meant.
func (p *place) checkAlternatives(all []*api.Shape, exclusive bool) diag.List {
	if len(all) == 0 || slices.Contains(all, nil) {
		return nil
	}
	meant := without(all, func(shape *api.Shape) bool { return !fitsKind(shape.Kind, p.v) })
	if len(meant) == 0 {
		var nouns []string
		for _, shape := range all {
			if !slices.Contains(nouns, nounOf(shape.Kind)) {
				nouns = append(nouns, nounOf(shape.Kind))
			}
		}
		return diag.List{p.problem("expected %s, found %s", joined(nouns, "or"), p.described())}
	}
	meant, problems := p.narrowByTags(meant)
	if len(problems) > 0 {
		return problems
	} else if len(meant) == 1 {
		return p.check(meant[0])
	}
	switch fitting := without(meant, func(shape *api.Shape) bool { return len(p.check(shape)) > 0 }); {
	case len(fitting) == 0:
		return diag.List{p.fitsNone(meant)}
	case exclusive:
		return p.checkUnmixed(fitting)
	default:
		return nil
	}
}

// narrowByTags goes by the fields for which every alternative lists its values.
func (p *place) narrowByTags(shapes []*api.Shape) ([]*api.Shape, diag.List) {
	for _, field := range shapes[0].Fields {
		tag := func(shape *api.Shape) *api.Shape { return shape.At([]string{field.Wire}) }
		given := p.v.Get(p.key(field.Wire))
		if len(shapes) == 1 || given.Text() == "" || slices.ContainsFunc(shapes, func(shape *api.Shape) bool { return tag(shape) == nil || len(tag(shape).Enum) == 0 }) {
			continue
		}
		chosen := without(shapes, func(shape *api.Shape) bool { return !lists(tag(shape).Enum, given) })
		if len(chosen) == 0 {
			chosen = without(shapes, func(shape *api.Shape) bool { return !tag(shape).OpenEnum })
		}
		if len(chosen) == 0 {
			var known []value.Value
			for _, shape := range shapes {
				known = append(known, slices.DeleteFunc(slices.Clone(tag(shape).Enum), func(v value.Value) bool { return lists(known, v) })...)
			}
			return nil, diag.List{p.entry(field.Wire).notAmong(known)}
		}
		shapes = chosen
	}
	return shapes, nil
}

// fitsNone gives the first objection of each of the nearest alternatives.
func (p *place) fitsNone(shapes []*api.Shape) diag.Diagnostic {
	const mostShown, longestReason = 4, 300
	nearest := slices.Clone(shapes)
	slices.SortStableFunc(nearest, func(a, b *api.Shape) int {
		return cmp.Or(cmp.Compare(len(p.givenOf(b)), len(p.givenOf(a))), cmp.Compare(len(p.check(a)), len(p.check(b))))
	})
	var reasons []string
	for _, shape := range nearest[:min(len(nearest), mostShown)] {
		first := p.check(shape)[0]
		reason := fmt.Sprintf("%.*s", longestReason, first.Message)
		if within := first.Path[len(p.at):]; len(within) > 0 {
			reason = within.String() + ": " + reason
		}
		reasons = append(reasons, "as "+cmp.Or(shape.Name, "form "+strconv.Itoa(slices.Index(shapes, shape)+1))+", "+reason)
	}
	return p.problem("it fits none of its %d forms: %s", len(shapes), strings.Join(reasons, "; "))
}

// givenOf lists the fields of a shape that the value has for certain, by their keys.
func (p *place) givenOf(shape *api.Shape) (keys []string) {
	for _, field := range shape.Fields {
		if given := p.v.Get(p.key(field.Wire)); !given.IsNull() && !given.IsUnknown() {
			keys = append(keys, p.key(field.Wire))
		}
	}
	return keys
}

// checkUnmixed is oneOf's "exactly one". As objects take extra keys, most values fit several
// alternatives to the letter, which servers accept. So it objects only if no single one has all the
// fields that were given.
func (p *place) checkUnmixed(fitting []*api.Shape) diag.List {
	widest := p.givenOf(slices.MaxFunc(fitting, func(a, b *api.Shape) int { return cmp.Compare(len(p.givenOf(a)), len(p.givenOf(b))) }))
	for _, shape := range fitting {
		given := p.givenOf(shape)
		if stray := slices.IndexFunc(given, func(key string) bool { return !slices.Contains(widest, key) }); stray >= 0 {
			rival := slices.IndexFunc(widest, func(key string) bool { return !slices.Contains(given, key) })
			return diag.List{p.problem("%q and %q belong to different forms, and it must have exactly one", widest[rival], given[stray]).WithHint("Remove one of the two.")}
		}
	}
	return nil
}
