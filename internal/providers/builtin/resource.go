package builtin

import (
	"context"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// resource is what sets one type apart; provider does the rest. An object's outputs are its
// settings, which are its inputs with defaults filled in, and what was computed from them.
type resource struct {
	schema.Resource

	// stateOnly says that an object is nothing but its record.
	stateOnly bool

	// settle turns inputs, which may hold unknowns, into settings. It may be nil.
	settle func(inputs value.Value) value.Value
	// check reports what the schema cannot express. It may be nil.
	check func(c *checker)
	// replaces says whether a change to a setting takes a new object.
	replaces func(name string, before, after value.Value) bool
	// clashes says whether objects with these settings cannot exist together. It may be nil.
	clashes func(dir string, before, after value.Value) bool
	// conceal marks the parts of a result that are made from secret settings.
	conceal func(settings value.Value, r result) result

	// predict gives what save will, as far as that is known.
	predict func(c call) result
	// save creates or updates. With an error, it gives an ID only if there is something to record.
	save func(ctx context.Context, c call) (result, error)
	// remove is nil if there is nothing to delete.
	remove func(ctx context.Context, c call) error
	// read gives the actual settings, or null if the object is gone. It is nil if they cannot drift.
	read func(c call) (value.Value, error)
	// assume gives the result of a create that happened unseen. It is nil if find has to look.
	assume func(c call) value.Value
	// find gives the inputs and result for an ID, or null inputs if there is no such object.
	// It is nil if the type cannot be imported.
	find func(dir string, id value.Value) (value.Value, result, error)
}

// function is a function with inputs that are echoed like a resource's.
type function struct {
	schema.Function
	check  func(c *checker)
	invoke func(ctx context.Context, c call) (computed value.Value, err error)
}

// call is one operation on one object.
type call struct {
	providers.StartOptions
	urn      urn.URN
	settings value.Value
	prior    result // zero for a create
}

// result is the part of an object that is not a setting.
type result struct {
	id       value.Value
	computed value.Value // a map
}

// secretIf marks every computed output.
func (r result) secretIf(secret bool) result {
	for _, field := range r.computed.Fields() {
		r.computed = r.computed.With(field.Key, field.Value.SecretIf(secret))
	}
	return r
}

func (r *resource) settings(inputs value.Value) value.Value {
	if r.settle == nil {
		return inputs
	}
	return r.settle(inputs)
}

// split takes a recorded object apart.
func (r *resource) split(o *providers.Object) (settings value.Value, rest result) {
	var given, computed []value.Field
	for _, field := range o.Outputs.Fields() {
		field.Value = field.Value.SecretIf(o.Outputs.IsSecret())
		switch {
		case field.Value.IsNull():
		case r.Inputs.Property(field.Key) != nil:
			given = append(given, field)
		case r.Outputs.Property(field.Key) != nil:
			computed = append(computed, field)
		}
	}
	return r.settings(value.Map(given...)), result{id: o.ID, computed: value.Map(computed...)}
}

// join is the reverse of split.
func (r *resource) join(inputs, settings value.Value, rest result) *providers.Object {
	rest = r.conceal(settings, rest)
	outputs := slices.Clone(settings.Fields())
	for _, field := range rest.computed.Fields() {
		field.Value = field.Value.SecretIf(r.Outputs.Property(field.Key).Secret)
		outputs = append(outputs, field)
	}
	return &providers.Object{Type: r.Token, ID: rest.id, Inputs: inputs, Outputs: value.Map(outputs...)}
}

// describe makes a schema whose outputs are its inputs and the computed properties.
func describe(token, description string, inputs []*schema.Property, computed ...*schema.Property) schema.Resource {
	return schema.Resource{
		Token: token, Description: description,
		Inputs: object(inputs...), Outputs: object(slices.Concat(inputs, computed)...),
	}
}

func object(properties ...*schema.Property) *schema.Type {
	return &schema.Type{Kind: schema.Object, Properties: properties}
}

// optional describes a property. For a list or a map, a second kind is that of its elements.
func optional(name, description string, kind schema.Kind, element ...schema.Kind) *schema.Property {
	t := &schema.Type{Kind: kind}
	if len(element) > 0 {
		t.Elem = &schema.Type{Kind: element[0]}
	}
	return &schema.Property{Name: name, Description: description, Type: t}
}

func required(name, description string, kind schema.Kind, element ...schema.Kind) *schema.Property {
	p := optional(name, description, kind, element...)
	p.Required = true
	return p
}

func secret(p *schema.Property) *schema.Property {
	p.Secret = true
	return p
}

// orDefault fills in one setting.
func orDefault(settings value.Value, name string, fallback value.Value) value.Value {
	if settings.Get(name).IsNull() {
		return settings.With(name, fallback)
	}
	return settings
}

// checker collects the problems of inputs. Its messages never quote a value, which may be secret.
type checker struct {
	// given is as the program wrote it. In inputs, what has the wrong type is left out.
	given, inputs value.Value
	problems      diag.List
}

// validate gives inputs in canonical form.
func validate(t *schema.Type, check func(*checker), given value.Value) (value.Value, error) {
	if given.IsUnknown() {
		all := value.Map().MarkedLike(given)
		for _, name := range t.PropertyNames() {
			all = all.With(name, value.Unknown())
		}
		given = all
	}
	inputs, problems := schema.Conform(t, given)
	if inputs.IsSecret() { // outputs are put together field by field
		inputs = result{computed: inputs}.secretIf(true).computed
	}
	c := checker{given: given, inputs: inputs, problems: problems}
	for _, problem := range problems {
		if len(problem.Path) > 0 {
			c.inputs = c.inputs.Without(problem.Path[0].Key)
		}
	}
	for _, field := range c.inputs.Fields() {
		if element := t.Property(field.Key).Type.Elem; element != nil && slices.ContainsFunc(field.Value.Items(), value.Value.IsNull) {
			c.reject(field.Key, "this list may not hold null")
		}
	}
	if check != nil {
		check(&c)
	}
	return inputs, c.problems.Err()
}

func (c *checker) reject(name, format string, args ...any) {
	c.problems = append(c.problems, diag.Diagnostic{Path: value.KeyPath(name), Message: fmt.Sprintf(format, args...)})
}

// between checks an integer, and returns it if it is set, known and in range.
func (c *checker) between(name string, least, most int64) (int64, bool) {
	v := c.inputs.Get(name)
	if v.Kind() != value.KindNumber {
		return 0, false
	}
	n, fits := v.Int64()
	if !fits || n < least || n > most {
		c.reject(name, "must be between %d and %d", least, most)
		return 0, false
	}
	return n, true
}
