package constraints

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// lists compares scalars by their text, as specifications are careless about quoting them.
func lists(enum []value.Value, v value.Value) bool {
	return slices.ContainsFunc(enum, func(member value.Value) bool { return member.Equal(v) || v.Text() != "" && member.Text() == v.Text() })
}

func (p *place) checkEnum(shape *api.Shape) diag.List {
	if len(shape.Enum) == 0 || shape.OpenEnum || p.v.ContainsUnknown() || lists(shape.Enum, p.v) {
		return nil
	}
	return diag.List{p.notAmong(shape.Enum)}
}

func (p *place) notAmong(enum []value.Value) diag.Diagnostic {
	const mostShown = 12
	var shown, texts []string
	for _, member := range enum {
		if texts = append(texts, member.Text()); len(shown) < mostShown {
			shown = append(shown, member.String())
		}
	}
	if len(enum) > mostShown {
		shown = append(shown, fmt.Sprintf("%d more", len(enum)-mostShown))
	}
	problem := p.problem("expected %s, found %s", joined(shown, "or"), p.described())
	if !p.secret && p.v.Kind() == value.KindString {
		problem.Hint = diag.Suggest(p.v.Text(), texts)
	}
	return problem
}

func joined(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}

// checkLength does not say the length, which would tell something of a secret.
func (p *place) checkLength(shape *api.Shape, length int, unit string) diag.List {
	switch {
	case length < shape.MinLength:
		return diag.List{p.problem("it must have at least %s", diag.Count(shape.MinLength, unit))}
	case shape.MaxLength != nil && length > *shape.MaxLength:
		return diag.List{p.problem("it must have at most %s", diag.Count(*shape.MaxLength, unit))}
	default:
		return nil
	}
}

func (p *place) checkText(shape *api.Shape) diag.List {
	problems := p.checkLength(shape, utf8.RuneCountInString(p.v.Text()), "character")
	if pattern := compiled(shape.Pattern); pattern != nil && !pattern.MatchString(p.v.Text()) {
		problems = append(problems, p.problem("%s does not match the pattern %#q", p.described(), shape.Pattern))
	}
	return problems
}

var patterns sync.Map

// compiled is nil for a pattern that Go cannot read, such as one that looks ahead: the server judges
// those. So it does one that is written between slashes, as some specifications do.
func compiled(pattern string) *regexp.Regexp {
	if pattern == "" || strings.HasPrefix(pattern, "/^") || len(pattern) > 2 && pattern[0] == '/' && strings.HasSuffix(pattern, "/") {
		return nil
	}
	known, found := patterns.Load(pattern)
	if !found {
		known, _ = regexp.Compile(pattern)
		patterns.Store(pattern, known)
	}
	return known.(*regexp.Regexp)
}

func exact(number value.Value) *big.Rat {
	ratio, _ := new(big.Rat).SetString(number.Text())
	return ratio
}

func (p *place) checkNumber(shape *api.Shape) (problems diag.List) {
	number := exact(p.v)
	for _, bound := range []struct {
		limit                value.Value
		exclusive            bool
		beyond               int
		ifWithin, ifExcluded string
	}{
		{shape.Minimum, shape.ExclusiveMinimum, -1, "at least", "more than"},
		{shape.Maximum, shape.ExclusiveMaximum, +1, "at most", "less than"},
	} {
		if limit := exact(bound.limit); limit == nil {
			continue
		} else if order := number.Cmp(limit); bound.exclusive && order != -bound.beyond {
			problems = append(problems, p.problem("expected %s %s, found %s", bound.ifExcluded, bound.limit, p.described()))
		} else if order == bound.beyond {
			problems = append(problems, p.problem("expected %s %s, found %s", bound.ifWithin, bound.limit, p.described()))
		}
	}
	if step := exact(shape.MultipleOf); step != nil && step.Sign() > 0 && !new(big.Rat).Quo(number, step).IsInt() {
		problems = append(problems, p.problem("expected a multiple of %s, found %s", shape.MultipleOf, p.described()))
	}
	return problems
}
