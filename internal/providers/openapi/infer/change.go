package infer

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
)

// changeOf says what a change to an input takes, and why. It needs the keys.
func (b *builder) changeOf(in *model.Input) (model.Change, string) {
	field := b.fields[in]
	var param *api.Param
	if create := first(b.creates, func(op *api.Operation) bool { return op.Param(in.Param) != nil }); create != nil {
		param = create.Param(in.Param)
	}
	switch isKey := b.isKey(in); {
	case param != nil && param.In == "path":
		return model.Replaces, "it is a parameter of the path"
	case isKey && in.UpdateAt == nil, param != nil && isShared(b.dialect, in, param):
		return model.Replaces, "it is part of the object's address"
	case isKey && in.CreateAt != nil && b.updateReusesSchema():
		return model.Replaces, "it is part of the object's address, and nothing shows that an update can change that"
	case field.Immutable != "":
		return model.Replaces, field.Immutable
	case b.dialect == api.Azure && azureFixes(b.get.Path, field):
		return model.Replaces, "Azure fixes it when the object is created"
	case b.dialect == api.Azure && slices.Equal(field.path, []string{"location"}):
		return model.Unconfirmed, "Azure does not move an object to another location"
	case in.Param != "" && b.get.Param(in.Param) != nil:
		return model.Unconfirmed, fmt.Sprintf("%s finds the object by it", b.get)
	case b.update == nil && b.mayUpdate != nil && b.fix.Update.Text == "" && in.Param == "":
		return model.Unconfirmed, fmt.Sprintf("its path has no PATCH or PUT, though %s may change it", b.mayUpdate)
	case b.update == nil && (in.Param == "" || param != nil):
		return model.Replaces, "the object has no PATCH or PUT"
	case b.update == nil:
		return model.Unconfirmed, "the object has no PATCH or PUT"
	case in.UpdateAt == nil && (in.Param == "" || (param != nil && b.update.Param(in.Param) == nil)):
		return model.Unconfirmed, fmt.Sprintf("%s does not take it", b.update)
	}
	return model.InPlace, ""
}

// updateReusesSchema reports whether the update's body has its fields only by being the create's, or the object.
func (b *builder) updateReusesSchema() bool {
	body := b.bodyOf(b.update).inner()
	return sameSchema(body, b.read.inner()) || sameSchema(body, b.bodyOf(b.creates[0]).inner())
}

func (b *builder) isKey(in *model.Input) bool {
	return slices.ContainsFunc(b.Keys, func(key *model.Key) bool {
		return slices.ContainsFunc(key.Sources, func(source model.KeySource) bool {
			return source.Input == in.Name || (source.At != nil && slices.Equal(source.At, in.ReadAt))
		})
	})
}

// withholdFixed keeps what cannot change out of an update that need not have it.
func (b *builder) withholdFixed() {
	if b.update == nil || (b.Mask == nil && (b.update.Method == http.MethodPut || b.Resend)) {
		return
	}
	for _, in := range b.Inputs {
		sent := b.bodyOf(b.update).at(b.fields[in].path)
		if in.Change != model.InPlace && (in.CreateAt != nil || in.Param != "") && (b.Mask != nil || sent == nil || !sent.Required) {
			in.UpdateAt = nil
		}
	}
}
