package infer

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
)

// This file has Google's and Azure's conventions.

// isFlat recognises the topicsId of Google's topics/{topicsId}, which is one segment of an object's name.
func (d *draft) isFlat(op *api.Operation, param *api.Param) bool {
	return d.dialect == api.Google && strings.HasPrefix(param.Name, lastLiteral(upTo(op, param))+"Id")
}

func flatName(noun string) string {
	if slices.Contains([]string{"project", "location", "region", "zone"}, noun) {
		return noun
	}
	return api.CamelCase(noun + " id")
}

// isShared reports whether the provider's config may give an input.
func isShared(dialect api.Dialect, in *model.Input, param *api.Param) bool {
	return param.Shared || (dialect == api.Google && in.Name == "project")
}

func (b *builder) findMask() {
	if b.update == nil {
		return
	}
	within := b.bodyOf(b.update).root
	for _, name := range []string{"updateMask", "update_mask"} {
		if b.update.Param(name) != nil {
			b.Mask = &model.Mask{Param: name, Within: within}
		} else if b.update.Body.Field(name) != nil && isScalar(b.update.Body.Field(name).Shape) {
			b.Mask = &model.Mask{At: []string{name}, Within: within}
		}
	}
}

// addChosenID adds the query parameter, or the field beside the object, that a create takes its last segment from.
func (b *builder) addChosenID() {
	create, keys := b.creates[0], pathParams(b.get)
	if len(keys) == 0 || !b.isFlat(b.get, keys[len(keys)-1]) {
		return
	} else if own := b.counterpart(create, keys[len(keys)-1]); own != nil {
		b.chosenID = b.byParam(own.Name)
		return
	}
	isID := func(name string) bool {
		noun, found := strings.CutSuffix(folded(name), "id")
		return found && slices.Contains(b.nouns(), noun)
	}
	if param := first(create.Params, func(p *api.Param) bool { return p.In == "query" && isID(p.Name) }); param != nil {
		if b.chosenID = b.byParam(param.Name); b.chosenID != nil {
			return
		}
		b.chosenID = b.paramInput(create, param, b.taken)
	} else if b.bodyOf(create).root == nil {
		return
	} else if field := first(create.Body.Fields, func(f *api.Field) bool { return isID(f.Wire) }); field != nil {
		b.chosenID = &model.Input{Name: b.taken.claim(field.Name), Shape: field.Shape, Description: field.Description, Required: field.Required, CreateAt: []string{field.Wire}}
	} else {
		return
	}
	b.Inputs = append(b.Inputs, b.chosenID)
}

// isManaged reports whether a field is the server's or the provider's to set, though it is not marked read-only.
func (b *builder) isManaged(field leaf) bool {
	path := strings.Join(field.path, ".")
	switch {
	case b.Mask != nil && slices.Equal(b.Mask.At, b.bodyOf(b.update).full(field.path)):
		return true
	case b.dialect == api.Google && path == "name":
		return b.chosenID != nil
	case field.Required:
		return false
	case b.dialect == api.Google:
		return slices.Contains([]string{"etag", "fingerprint", "selfLink"}, path) || (path == "kind" && field.Shape != nil && !field.Shape.Default.IsNull())
	}
	return b.dialect == api.Azure && slices.Contains([]string{"id", "name", "etag", "properties.provisioningState", "properties.resourceGuid"}, path)
}

// azureFixes reports whether Azure is known to refuse a change that its specifications do not mark.
func azureFixes(path string, field leaf) bool {
	_, kind, _ := strings.Cut(outline(path), "/providers/")
	return slices.Contains(map[string][]string{
		"microsoft.storage/storageaccounts/{}":   {"location", "properties.isHnsEnabled"},
		"microsoft.network/virtualnetworks/{}":   {"location"},
		"microsoft.network/publicipaddresses/{}": {"location", "properties.publicIPAddressVersion", "properties.publicIPPrefix"},
		"microsoft.network/privateendpoints/{}":  {"properties.subnet"},
	}[kind], strings.Join(field.path, "."))
}
