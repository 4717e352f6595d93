package terraform

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// DeriveRequest asks for the inputs of an object.
type DeriveRequest struct {
	URN    urn.URN
	Object *providers.Object
	// Configured says that the provider can plan. Otherwise inputs are only validated.
	Configured bool
	// Of an attribute that the provider may fill in, Chosen says that its text was evidently given,
	// and Foreign that one of its elements is another resource's to manage. Either may be nil.
	Chosen  func(text string) bool
	Foreign func(element value.Value) bool
}

// Derived is the fewest inputs that were found to describe an object.
type Derived struct {
	Inputs value.Value
	// Left names the properties whose values may have been given, and are left to the provider.
	Left []string
	// Problems are the provider's objections, and Differs the properties that it would still change.
	Problems diag.List
	Differs  []string
}

// setting is an optional attribute wherever it has one value. That needs no path, which the
// elements of a set do not have.
type setting struct {
	field *field
	json  string
}

// search looks for the settings to leave out of an object's attributes.
type search struct {
	resource
	DeriveRequest
	attributes value.Value
	settings   []setting // outermost first
	values     map[setting]value.Value
	omitted    map[setting]bool
	best       verdict
}

// verdict is what the provider says to one set of inputs. A cost of 0 is no objection and no change.
type verdict struct {
	cost     int
	problems diag.List
	plan     *providers.Plan
}

// Any plan costs less than a failure to plan, and that less than invalid inputs.
const costOfNoPlan, costOfObjection = 1 << 20, 1 << 21

func (p *provider) Derive(ctx context.Context, request DeriveRequest) (Derived, error) {
	r, err := p.recorded(request.URN, request.Object)
	if err != nil {
		return Derived{}, err
	}
	loaded, err := r.load(ctx, request.Object)
	if err != nil {
		return Derived{}, err
	}
	s := &search{resource: r, DeriveRequest: request, attributes: loaded.attributes, values: map[setting]value.Value{}, omitted: map[setting]bool{}}
	s.collect(r.shape, s.attributes)
	if s.repair(ctx); s.best.cost > 0 {
		s.repairFromAll(ctx)
	}
	derived := Derived{Left: s.prune(ctx), Inputs: s.inputs(setting{}), Problems: s.best.problems}
	if plan := s.best.plan; plan != nil && plan.Changed {
		derived.Differs = changedProperties(plan)
	}
	if ctx.Err() == nil && p.process.exited() {
		return derived, fmt.Errorf("%s died while it checked the inputs", p.process.label)
	}
	return derived, ctx.Err()
}

// collect lists the settings, and omits those that a person would hardly have written.
func (s *search) collect(t *typ, v value.Value) {
	t.each(v, func(c part) {
		f := c.field
		if f != nil && (!f.configurable() || unset(f, c.value)) {
			return
		}
		if key := (setting{f, c.value.String()}); f != nil && !f.required && s.values[key].IsNull() {
			s.settings, s.values[key] = append(s.settings, key), c.value
			// Only a plan can tell whether false and 0 are the defaults.
			blank := isEmpty(c.value) || (s.Configured && !f.block && f.typ.kind != kindObject && f.typ.isZero(c.value))
			s.omitted[key] = blank || (f.computed && s.isResult(c, v))
		}
		s.collect(c.typ, c.value)
	})
}

// isResult recognises a computed attribute that follows from others, or that other resources manage.
func (s *search) isResult(c part, siblings value.Value) bool {
	name := c.field.tfName
	whole, isSum := strings.CutSuffix(name, "_all")
	_, hasPart := siblings.Lookup(whole)
	return c.field == s.kind.id || name == "arn" || (isSum && hasPart) || c.field.deprecated != "" || siblings.Get(name+"_prefix").Text() != "" ||
		(s.Foreign != nil && slices.ContainsFunc(c.value.Items(), s.Foreign))
}

// inputs are the attributes less what is omitted, with one setting, if any, made unknown.
func (s *search) inputs(unknown setting) value.Value {
	var trim func(t *typ, v value.Value) value.Value
	trim = func(t *typ, v value.Value) value.Value {
		return t.rebuild(v, func(c part) value.Value {
			if f := c.field; f != nil && !c.value.IsNull() {
				switch key := (setting{f, c.value.String()}); {
				case key == unknown:
					return value.Unknown()
				case !f.configurable() || s.omitted[key]:
					return value.Null()
				}
			}
			return trim(c.typ, c.value)
		})
	}
	return s.shape.fromRaw(trim(s.shape, s.attributes), unset)
}

func (s *search) plan(ctx context.Context, prior *providers.Object, inputs value.Value) (*providers.Plan, error) {
	return s.Plan(ctx, providers.PlanRequest{URN: s.URN, Type: s.token, Prior: prior, Inputs: inputs, Preview: true})
}

func (s *search) judge(ctx context.Context) verdict {
	validated, err := s.Validate(ctx, providers.ValidateRequest{URN: s.URN, Type: s.token, Inputs: s.inputs(setting{})})
	if problems := diag.From(err); len(problems) > 0 {
		return verdict{cost: costOfObjection + len(problems), problems: problems}
	} else if !s.Configured {
		return verdict{}
	}
	plan, err := s.plan(ctx, s.Object, validated.Inputs)
	switch {
	case err != nil:
		return verdict{cost: costOfNoPlan, problems: diag.From(err)}
	case !plan.Changed:
		return verdict{plan: plan}
	}
	return verdict{cost: 1 + distance(plan.Before, plan.After), plan: plan}
}

// toggle omits or restores a setting, and takes that back unless accept likes the result.
func (s *search) toggle(ctx context.Context, key setting, accept func(verdict) bool) bool {
	before := s.inputs(setting{})
	if s.omitted[key] = !s.omitted[key]; !s.inputs(setting{}).Equal(before) {
		if got := s.judge(ctx); accept(got) {
			s.best = got
			return true
		}
	}
	s.omitted[key] = !s.omitted[key]
	return false
}

// repair changes one setting at a time for as long as that helps. Of two that conflict, it gives
// up the one that the provider can fill in, and else the later one: zone_id before zone.
func (s *search) repair(ctx context.Context) {
	order := slices.Clone(s.settings)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b setting) int {
		rank := map[bool]int{false: 1}
		return cmp.Compare(rank[a.field.computed], rank[b.field.computed])
	})
	s.best = s.judge(ctx)
	for improved := true; improved; {
		improved = false
		for _, key := range order {
			if s.best.cost > 0 && s.toggle(ctx, key, func(got verdict) bool { return got.cost < s.best.cost }) {
				improved = true
			}
		}
	}
}

// repairFromAll starts again with nothing omitted, for settings that only help together.
func (s *search) repairFromAll(ctx context.Context) {
	omitted, best := s.omitted, s.best
	s.omitted = map[setting]bool{}
	if s.repair(ctx); s.best.cost >= best.cost {
		s.omitted, s.best = omitted, best
		return
	}
	for _, key := range s.settings {
		if omitted[key] && !s.omitted[key] {
			s.toggle(ctx, key, func(got verdict) bool { return got.cost <= s.best.cost })
		}
	}
}

// prune omits defaults, which make no difference to a new object either. It also omits the computed
// text that a replacement would not have to repeat, and names that.
func (s *search) prune(ctx context.Context) (left []string) {
	if s.best.plan == nil {
		return nil
	}
	created := func() value.Value {
		if plan, err := s.plan(ctx, nil, s.inputs(setting{})); err == nil {
			return plan.After
		}
		return value.Null()
	}
	with := created()
	for _, key := range s.settings {
		if s.omitted[key] || key.field.block {
			continue
		}
		var without value.Value
		isDefault, dispensable := false, s.isDispensable(ctx, key)
		if s.toggle(ctx, key, func(got verdict) bool {
			if got.cost > s.best.cost {
				return false
			}
			without = created()
			isDefault = !with.IsNull() && without.Equal(with)
			return isDefault || dispensable
		}) {
			if with = without; !isDefault && !slices.Contains(left, key.field.name) {
				left = append(left, key.field.name)
			}
		}
	}
	return left
}

func (s *search) isDispensable(ctx context.Context, key setting) bool {
	v := s.values[key]
	if !key.field.computed || v.Kind() != value.KindString || (s.Chosen != nil && s.Chosen(v.Text())) {
		return false
	}
	plan, err := s.plan(ctx, s.Object, s.inputs(key))
	return err == nil && len(plan.Replace) == 0
}

// distance counts the scalars that only one of two values has under their names.
func distance(a, b value.Value) (total int) {
	counts := map[string]int{}
	var count func(v value.Value, at string, by int)
	count = func(v value.Value, at string, by int) {
		if v.Len() == 0 {
			counts[at+"="+v.Kind().String()+v.Text()] += by
		}
		for _, item := range v.Items() {
			count(item, at, by)
		}
		for _, entry := range v.Fields() {
			count(entry.Value, at+"."+entry.Key, by)
		}
	}
	count(a, "", 1)
	count(b, "", -1)
	for _, n := range counts {
		total += max(n, -n)
	}
	return total
}

// changedProperties names the causes of a change, or if those are not known its effects.
func changedProperties(plan *providers.Plan) []string {
	causes, effects := map[string]bool{}, map[string]bool{}
	for _, entry := range slices.Concat(plan.Before.Fields(), plan.After.Fields()) {
		if after := plan.After.Get(entry.Key); after.IsUnknown() {
			effects[entry.Key] = true
		} else if !after.Equal(plan.Before.Get(entry.Key)) {
			causes[entry.Key] = true
		}
	}
	if len(causes) == 0 {
		causes = effects
	}
	if len(causes) == 0 {
		return []string{"id"}
	}
	return slices.Sorted(maps.Keys(causes))
}
