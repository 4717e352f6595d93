package infer

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/overlay"
	"github.com/corbel-iac/corbel/internal/schema"
)

// correction applies what an overlay says about a resource's keys and properties.
type correction struct {
	n *inference
	*builder
}

// correctReading applies `readAt` and `keys`, on which it depends what a change takes.
func (c correction) correctReading() {
	for _, mapping := range c.fix.ReadAt {
		if in := c.input(mapping.Input); in != nil && mapping.Field.Text == overlay.None {
			in.ReadAt = nil
		} else if in != nil {
			in.ReadAt = c.n.responseField(c.get, mapping.Field)
			if in.ReadAt != nil && !agree(in.Shape, c.get.Result.At(in.ReadAt)) {
				c.n.fail(mapping.Field, "", "%s is not of the type of %s", mapping.Field.Text, in.Name)
			}
		}
	}
	for _, fixed := range c.fix.Keys {
		key := first(c.Keys, func(key *model.Key) bool { return key.Param.Name == fixed.Param.Text })
		if key == nil {
			c.n.unknown(fixed.Param, "parameter of "+c.get.Path, paramNames(c.get))
			continue
		}
		for _, source := range fixed.Sources {
			if !source.IsInput {
				key.Sources = append(key.Sources, model.KeySource{At: c.keyAt(source.Word)})
			} else if in := c.input(source.Word); in != nil {
				key.Sources = append(key.Sources, model.KeySource{Input: in.Name})
			}
		}
	}
}

// keyAt takes a field that only the create returns too.
func (c correction) keyAt(word overlay.Word) []string {
	op := c.get
	name, _, _ := strings.Cut(word.Text, ".")
	if read, _ := fieldNamed(op.Result, name); read == nil {
		if made, _ := fieldNamed(c.creates[0].Result, name); made != nil {
			op = c.creates[0]
		}
	}
	path := c.n.responseField(op, word)
	if path != nil && !isScalar(op.Result.At(path)) {
		c.n.fail(word, "", "%s is not text or a number, so it cannot be a key", word.Text)
	}
	return path
}

func (c correction) findInput(name string) (found *model.Input, choices []string) {
	for _, in := range c.Inputs {
		if choices = append(choices, in.Name); name != "" && (in.Name == name || in.Alias == name) {
			return in, nil
		}
	}
	return nil, choices
}

func (c correction) input(word overlay.Word) *model.Input {
	in, choices := c.findInput(word.Text)
	if in == nil {
		c.n.unknown(word, "input of "+c.name, choices)
	}
	return in
}

// edit is what one of an overlay's lists does to an input, to an output, and to a field inside either.
// One with no output applies to inputs only. One with shape changes the type, at any depth.
type edit struct {
	input  func(*model.Input, overlay.Word)
	output func(*model.Output)
	field  func(*api.Field)
	shape  func(correction, *api.Shape, overlay.Word) *api.Shape
	// coversMaps lets a key of a map stand for the whole map, whose entries have one type.
	coversMaps bool
}

func (c correction) correctProperties() {
	const why = "the overlay says so"
	hide := func(out *model.Output) { out.Secret = true }
	c.apply(c.fix.Sets, edit{shape: correction.asSet, output: func(*model.Output) {}})
	c.apply(c.fix.Secret, edit{
		input: func(in *model.Input, _ overlay.Word) { in.Secret = true }, output: hide, field: func(f *api.Field) { f.Secret = true }, coversMaps: true,
	})
	c.apply(c.fix.WriteOnly, edit{
		input: func(in *model.Input, _ overlay.Word) { in.Secret, in.ReadAt = true, nil }, output: hide, field: func(f *api.Field) { f.WriteOnly = true }, coversMaps: true,
	})
	c.apply(c.fix.InPlace, edit{input: c.updateInPlace, field: func(f *api.Field) { f.Immutable = "" }})
	c.apply(c.fix.Replace, edit{
		input: func(in *model.Input, word overlay.Word) {
			if slices.ContainsFunc(c.fix.InPlace, func(other overlay.Word) bool { return other.Text == in.Name || other.Text == in.Alias }) {
				c.n.fail(word, "", "%s is under both `replace` and `update`", word.Text)
			}
			in.Change, in.Why = model.Replaces, why
		},
		field: func(f *api.Field) { f.Immutable = why },
	})
	c.apply(c.fix.ReadOnly, edit{input: c.dropInput, field: func(f *api.Field) { f.ReadOnly, f.Required = true, false }})
}

func (c correction) apply(properties []overlay.Word, e edit) {
	for _, word := range properties {
		parts := strings.Split(word.Text, ".")
		in, choices := c.findInput(parts[0])
		var out *model.Output
		for _, each := range c.Outputs {
			holdsInput := in != nil && (each.Name == in.Name || slices.Equal(each.At, in.ReadAt))
			if e.output != nil && out == nil {
				if choices = append(choices, each.Name); holdsInput || (in == nil && (each.Name == parts[0] || each.At[len(each.At)-1] == parts[0])) {
					out = each
				}
			}
		}
		if in == nil && out == nil {
			c.n.unknown(overlay.Word{Text: parts[0], Pos: word.Pos}, "property of "+c.name+" that this can apply to", choices)
			continue
		}
		forOutput := c
		if in != nil {
			var whole bool
			if in.Shape, whole = c.edited(in.Shape, parts[1:], word, e); whole && e.input != nil {
				e.input(in, word)
			}
			forOutput.n = &inference{} // the output need not have all that the input has
		}
		if out != nil {
			var whole bool
			if out.Shape, whole = forOutput.edited(out.Shape, parts[1:], word, e); whole {
				e.output(out)
			}
		}
	}
}

// edited copies the shapes on the way to a field, as others share them. Whole says that the edit
// is for the property or field that has this shape.
func (c correction) edited(shape *api.Shape, path []string, word overlay.Word, e edit) (result *api.Shape, whole bool) {
	if len(path) == 0 && e.shape != nil {
		return e.shape(c, shape, word), false
	} else if len(path) == 0 || (e.coversMaps && shape != nil && shape.Kind == schema.Map && isScalar(shape.Elem)) {
		return shape, true
	}
	var outer []*api.Shape
	inner := shape
	for inner != nil && !isObject(inner) && !slices.Contains(outer, inner) {
		outer, inner = append(outer, inner), inner.Elem
	}
	found, choices := fieldNamed(inner, path[0])
	if found == nil {
		c.n.unknown(overlay.Word{Text: path[0], Pos: word.Pos}, "field on the way to "+word.Text, choices)
		return shape, false
	}
	field, object := *found, *inner
	if field.Shape, whole = c.edited(field.Shape, path[1:], word, e); whole {
		e.field(&field)
	}
	object.Fields = slices.Clone(object.Fields)
	object.Fields[slices.Index(object.Fields, found)] = &field
	result = &object
	for _, container := range slices.Backward(outer) {
		around := *container
		around.Elem, result = result, &around
	}
	return result, false
}

func (c correction) asSet(shape *api.Shape, word overlay.Word) *api.Shape {
	if !isList(shape) {
		c.n.fail(word, "", "%s is not a list", word.Text)
		return shape
	}
	set := *shape
	set.Kind = schema.Set
	return &set
}

func (c correction) updateInPlace(in *model.Input, word overlay.Word) {
	path := c.fields[in].path
	switch {
	case c.update == nil:
		c.n.fail(word, "Name one under `operations`.", "%s has no update", c.name)
	case in.Param != "" && (path != nil || c.isKey(in) || c.update.Param(in.Param) == nil):
		c.n.fail(word, "", "%s is a parameter that %s cannot change", word.Text, c.update)
	case in.Param == "" && path == nil:
		in.UpdateAt = in.CreateAt
	case in.Param == "":
		in.UpdateAt = c.bodyOf(c.update).full(path)
	}
	in.Change, in.Why = model.InPlace, ""
}

func (c correction) dropInput(in *model.Input, word overlay.Word) {
	needed := in.Param != ""
	for _, key := range c.Keys {
		had := len(key.Sources)
		key.Sources = slices.DeleteFunc(key.Sources, func(source model.KeySource) bool { return source.Input == in.Name })
		needed = needed || (had > 0 && len(key.Sources) == 0)
	}
	if needed {
		c.n.fail(word, "", "%s cannot be read-only: requests need it", word.Text)
	}
	c.Inputs = slices.DeleteFunc(c.Inputs, func(other *model.Input) bool { return other == in })
}
