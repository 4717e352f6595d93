package infer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/naming"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
)

// builder makes a resource of a draft.
type builder struct {
	*draft
	*model.Resource
	read view
	// fields has the field of each input that is one.
	fields map[*model.Input]leaf
	// chosenID is the input by which a Google create names its object, such as topicId.
	chosenID *model.Input
	taken    names
}

// build gives a resource with no token, and none of the overlay's corrections to its properties.
func (d *draft) build() (*builder, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	b := &builder{
		draft: d, read: d.viewOf(d.get.Result), fields: map[*model.Input]leaf{}, taken: names{"id": true, "urn": true},
		Resource: &model.Resource{Creates: d.creates, Get: d.get, Update: d.update, Delete: d.delete, Resend: d.fix.Resend, Description: d.creates[0].Description},
	}
	if object := b.read.inner(); object != nil {
		b.Description = cmp.Or(object.Description, b.Description)
	}
	b.findMask()
	b.addParams()
	b.addChosenID()
	b.addFields()
	setAliases(b.Inputs)
	b.addOutputs()
	err := b.findKeys()
	b.leaveIDToServer()
	return b, err
}

// leaveIDToServer is for a POST that takes the object's own schema, which requires the ID that every answer has.
func (b *builder) leaveIDToServer() {
	create := b.creates[0]
	if in := b.byPath([]string{"id"}); in != nil && in.Param == "" && b.dialect == api.Plain && !b.isAtOwnPath(create) && sameSchema(b.bodyOf(create).inner(), b.read.inner()) {
		in.Required = false
	}
}

// names are those that are in use.
type names map[string]bool

// claim takes the first of some names that is free, or else numbers the last.
func (n names) claim(choices ...string) string {
	for i := 0; ; i++ {
		name := choices[min(i, len(choices)-1)]
		if i >= len(choices) {
			name += strconv.Itoa(i - len(choices) + 2)
		}
		if !n[name] {
			n[name] = true
			return name
		}
	}
}

// setAliases drops those that would be ambiguous.
func setAliases(inputs []*model.Input) {
	uses := map[string]int{}
	for _, in := range inputs {
		uses[in.Name]++
		uses[in.Alias]++
	}
	for _, in := range inputs {
		if uses[in.Alias] > 1 {
			in.Alias = ""
		}
	}
}

func (b *builder) byParam(name string) *model.Input {
	return first(b.Inputs, func(in *model.Input) bool { return in.Param == name })
}

func (b *builder) byPath(path []string) *model.Input {
	return first(b.Inputs, func(in *model.Input) bool { return path != nil && slices.Equal(b.fields[in].path, path) })
}

func first[T any](all []*T, matches func(*T) bool) *T {
	if at := slices.IndexFunc(all, matches); at >= 0 {
		return all[at]
	}
	return nil
}

// isAutomatic reports whether a parameter is the provider's to send.
func isAutomatic(param *api.Param) bool {
	return param.Constant != "" || (param.In == "header" && (!param.Required ||
		slices.Contains([]string{"if-match", "if-none-match", "authorization", "accept", "content-type", "content-length"}, strings.ToLower(param.Name))))
}

// addParams adds the parameters of the creates' paths, and the others that an operation needs.
func (b *builder) addParams() {
	for _, op := range b.operations() {
		for _, param := range op.Params {
			isKey := param.In == "path" && !slices.Contains(b.creates, op)
			if isKey || !param.Required || isAutomatic(param) || b.byParam(param.Name) != nil || (b.Mask != nil && b.Mask.Param == param.Name) {
				continue
			}
			in := b.paramInput(op, param, b.taken)
			in.Required = !slices.Contains(b.creates, op) || !slices.ContainsFunc(b.creates, func(create *api.Operation) bool { return create.Param(param.Name) == nil })
			b.Inputs = append(b.Inputs, in)
		}
	}
}

func (d *draft) paramInput(op *api.Operation, param *api.Param, taken names) *model.Input {
	name, qualified := api.CamelCase(param.Name), api.CamelCase(param.Name+" "+param.In)
	if param.In == "path" {
		qualified = api.CamelCase(nounOf(op, param) + " " + param.Name)
		if d.isFlat(op, param) {
			name = flatName(nounOf(op, param))
		} else if d.dialect == api.Google && name == "projectId" {
			name = "project"
		} else if isGeneric(name) && !isLeaf(op, param) {
			name = qualified
		}
	}
	return &model.Input{
		Name: taken.claim(name, qualified), Alias: param.Name, Param: param.Name, Shape: param.Shape, Description: param.Description,
		Required: param.Required, Secret: looksSecret(param.Name, param.Shape) && param.In != "path",
	}
}

// addFields adds those of the create's body, and then those that only the update has.
func (b *builder) addFields() {
	create, update := b.bodyOf(b.creates[0]), b.bodyOf(b.update)
	repeated := b.repeatedParams()
	for _, each := range slices.Concat(create.leaves(), update.leaves()) {
		read := b.read.at(each.path)
		if each.ReadOnly || b.overlaps(each.path) || (read != nil && read.ReadOnly && create.at(each.path) == nil) || b.isManaged(each) {
			continue
		}
		in := b.paramFor(each, repeated)
		if in == nil {
			in = &model.Input{Name: b.claimFor(each, b.taken), Alias: each.Wire, Description: each.Description, Deprecated: each.Deprecated}
			if b.Inputs = append(b.Inputs, in); read != nil && !each.WriteOnly && !read.WriteOnly && agree(each.Shape, read.Shape) {
				in.ReadAt = b.read.full(each.path)
			}
		}
		in.Shape = each.Shape
		if sent := create.at(each.path); sent != nil && !sent.ReadOnly && !sent.UpdateOnly {
			in.CreateAt, in.Required = create.full(each.path), in.Required || sent.Required
		}
		if sent := update.at(each.path); sent != nil && !sent.ReadOnly && agree(each.Shape, sent.Shape) {
			in.UpdateAt, each.Immutable = update.full(each.path), cmp.Or(each.Immutable, sent.Immutable)
		}
		if in.Secret = each.Secret || each.WriteOnly; read != nil {
			in.Secret, each.Immutable = in.Secret || read.Secret || read.WriteOnly, cmp.Or(each.Immutable, read.Immutable)
		}
		b.fields[in] = each
	}
	b.addEnvelope(create)
	b.Inputs = slices.DeleteFunc(b.Inputs, func(in *model.Input) bool { return in.Param == "" && in.CreateAt == nil && in.UpdateAt == nil })
}

// addEnvelope adds what a create takes beside its object.
func (b *builder) addEnvelope(create view) {
	if create.root == nil {
		return
	}
	for _, each := range (view{whole: create.whole}).leaves() {
		isChosenID := b.chosenID != nil && slices.Equal(b.chosenID.CreateAt, each.path)
		if each.path[0] != create.root[0] && !each.ReadOnly && !isChosenID && !slices.Contains([]string{"parent", "requestId", "validateOnly"}, each.Wire) {
			b.Inputs = append(b.Inputs, &model.Input{
				Name: b.claimFor(each, b.taken), Alias: each.Wire, Shape: each.Shape, Description: each.Description,
				Required: each.Required, Secret: each.Secret || each.WriteOnly, CreateAt: each.path,
			})
		}
	}
}

// overlaps reports whether an input has a field already, or part of it.
func (b *builder) overlaps(path []string) bool {
	for _, known := range b.fields {
		if shorter := min(len(path), len(known.path)); slices.Equal(path[:shorter], known.path[:shorter]) {
			return true
		}
	}
	return false
}

// repeatedParams has, by the name of a top-level field, the inputs for the create's path parameters that it holds.
func (b *builder) repeatedParams() map[string][]*model.Input {
	create, repeated := b.creates[0], map[string][]*model.Input{}
	for _, key := range pathParams(b.get) {
		own := b.counterpart(create, key)
		if own == nil || b.isFlat(create, own) || len(b.creates) > 1 {
			continue
		}
		path := b.keyField(key, b.read)
		if path == nil {
			path = b.keyField(key, b.bodyOf(create))
		}
		if len(path) == 1 {
			repeated[path[0]] = append(repeated[path[0]], b.byParam(own.Name))
		}
	}
	return repeated
}

// paramFor is the input for the create's path parameter that a field repeats, or nil.
func (b *builder) paramFor(field leaf, repeated map[string][]*model.Input) *model.Input {
	if !isScalar(field.Shape) || len(field.path) != 1 {
		return nil
	}
	return first(repeated[field.path[0]], func(in *model.Input) bool {
		_, has := b.fields[in]
		return !has
	})
}

func (b *builder) claimFor(field leaf, taken names) string {
	qualifier := b.noun()
	if len(field.path) > 1 {
		qualifier = field.path[len(field.path)-2]
	}
	return taken.claim(field.Name, api.CamelCase(qualifier)+naming.Pascal(field.Name))
}

// addOutputs names each field of the response after the input that it holds, if there is one.
func (b *builder) addOutputs() {
	taken := names{"id": true, "urn": true}
	for _, in := range b.Inputs {
		taken[in.Name] = true
	}
	for _, each := range b.read.leaves() {
		out := &model.Output{Shape: each.Shape, Description: each.Description, Secret: each.Secret, At: b.read.full(each.path)}
		in := b.byPath(each.path)
		if other := b.Input(each.Name); in == nil && other != nil && other.Param != "" && b.fields[other].path == nil && b.dialect != api.Google && len(each.path) == 1 {
			in = other
		}
		switch {
		case each.WriteOnly:
			continue
		case in != nil && agree(in.Shape, each.Shape):
			out.Name, out.Secret = in.Name, out.Secret || in.Secret
		default:
			out.Name = b.claimFor(each, taken)
		}
		b.Outputs = append(b.Outputs, out)
	}
}
