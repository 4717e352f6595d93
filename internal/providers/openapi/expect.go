package openapi

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file says which outputs a preview knows. One that is unknown without need shows whatever is
// built on it as replaced.

// expectedOfNew gives the outputs of an object that is yet to be made. A server may respell what it
// is given, but not the name under which it is asked for.
func (k *kind) expectedOfNew(inputs value.Value, takesOldName bool) value.Value {
	outputs := inputs.Without("id").Without("urn")
	for _, out := range k.Outputs {
		if in := k.Input(out.Name); in == nil || inputs.Get(in.Name).IsNull() || !k.isKey(in) || k.service().Dialect == api.Google {
			outputs = outputs.With(out.Name, value.Unknown().SecretIf(out.Secret))
		}
	}
	// What lies under the old object's name goes with that, so the name must not look unchanged.
	for _, in := range k.Inputs {
		if takesOldName && len(k.Keys) > 0 && sourceIn(in, k.Keys[len(k.Keys)-1]) != nil && in.Name != "id" {
			outputs = outputs.With(in.Name, value.Unknown().SecretIf(in.Secret))
		}
	}
	return outputs
}

// expect makes unknown what an update may change. Its address stays, unless the change is to that.
func (k *kind) expect(object *providers.Object, changed []string) {
	moves := slices.ContainsFunc(changed, func(name string) bool { return k.isKey(k.Input(name)) })
	if moves {
		object.ID = value.Unknown()
	}
	renames := moves || slices.ContainsFunc(changed, func(name string) bool { return name == "name" || name == "slug" })
	for _, out := range k.Outputs {
		in, given := k.Input(out.Name), object.Inputs.Get(out.Name)
		var stays bool
		switch {
		case slices.Contains(changed, out.Name) && k.isKey(in) && !given.IsNull():
			object.Outputs, stays = object.Outputs.With(out.Name, given), true
		case slices.Contains(changed, out.Name):
		case in != nil:
			stays = !given.IsNull() || in.Change != model.InPlace
		default:
			stays = (!moves && k.identifies(out)) || (!renames && namesIdentity(out.Name))
		}
		if !stays {
			object.Outputs = object.Outputs.With(out.Name, value.Unknown().SecretIf(out.Secret))
		}
	}
}

// identifies reports whether an output is, or holds, a key or the object's own ID.
func (k *kind) identifies(out *model.Output) bool {
	return slices.Equal(out.At, []string{"id"}) || slices.ContainsFunc(k.Keys, func(key *model.Key) bool {
		return slices.ContainsFunc(key.Sources, func(source model.KeySource) bool { return source.At != nil && startsWith(source.At, out.At) })
	})
}

// namesIdentity recognises the outputs by which other objects refer to one.
func namesIdentity(name string) bool {
	return slices.Contains([]string{"selfLink", "self", "href", "url", "uri", "name", "fullName", "slug", "uid", "uuid", "guid", "resourceGuid", "arn", "number", "owner"}, name) ||
		strings.HasPrefix(name, "creat")
}
