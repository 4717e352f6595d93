package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/value"
)

// updateCall is the request that makes a change to the object as it has just been read.
func (k *kind) updateCall(address []string, current *transport.Response, change *edit, inputs value.Value) transport.Request {
	call := k.request(k.Update, address, inputs)
	call.Header, call.Body = ifMatch(current), k.startingBody(current.Body)
	var mask []string
	for _, in := range k.Inputs {
		changed := slices.Contains(change.changed, in.Name)
		if in.UpdateAt == nil || (!changed && !k.isResent(in, change, inputs)) {
			continue
		}
		if sent, cleared := k.sentFor(in, current.Body, change, inputs); !sent.IsNull() || (cleared && !k.isWhole() && k.Mask == nil) {
			call.Body = withAt(call.Body, in.UpdateAt, sent)
		} else if cleared {
			call.Body = withoutAt(call.Body, in.UpdateAt)
		}
		if changed && k.Mask != nil && startsWith(in.UpdateAt, k.Mask.Within) {
			mask = append(mask, strings.Join(in.UpdateAt[len(k.Mask.Within):], "."))
		}
	}
	if paths := value.String(strings.Join(mask, ",")); k.Mask != nil && k.Mask.Param != "" {
		call.Params[k.Mask.Param] = paths
	} else if k.Mask != nil {
		call.Body = withAt(call.Body, k.Mask.At, paths)
	}
	return call
}

// isResent reports whether an update carries an input that has not changed.
func (k *kind) isResent(in *model.Input, change *edit, inputs value.Value) bool {
	if k.isWhole() || k.isRequiredInUpdate(in) {
		return true
	}
	// Some servers clear what a plain PATCH leaves out, so that has all that the program manages.
	return k.Mask == nil && !k.isMergePatch() && in.Change == model.InPlace && !inputs.Get(in.Name).IsNull() && !change.ignores(in)
}

// isWhole reports whether an update clears what it leaves out.
func (k *kind) isWhole() bool {
	return k.Mask == nil && (k.Update.Method == http.MethodPut || k.Resend)
}

func (k *kind) isRequiredInUpdate(in *model.Input) bool {
	last := len(in.UpdateAt) - 1
	if last < 0 {
		return true
	}
	field := k.Update.Body.At(in.UpdateAt[:last]).Field(in.UpdateAt[last])
	return field != nil && field.Required
}

// startingBody has what an update must hand back of the object as it is.
func (k *kind) startingBody(live value.Value) value.Value {
	body, within := value.Map(), []string(nil)
	if k.Mask != nil {
		within = k.Mask.Within
	}
	shape := k.Update.Body.At(within)
	if k.isWhole() {
		body = writable(shape, k.Get.Result, live)
	}
	for _, name := range []string{"etag", "fingerprint"} { // Google's APIs check these in the body
		if version := live.Get(name); k.service().Dialect == api.Google && shape.Field(name) != nil && !version.IsNull() {
			body = withAt(body, append(slices.Clip(within), name), version)
		}
	}
	return body
}

// sentFor is an input's value in an update, and says whether the program has dropped it.
func (k *kind) sentFor(in *model.Input, current value.Value, change *edit, inputs value.Value) (sent value.Value, cleared bool) {
	now, live := inputs.Get(in.Name), value.Null()
	if in.ReadAt != nil {
		live = writable(in.Shape, k.Get.Result.At(in.ReadAt), valueAt(current, in.ReadAt))
	}
	if in.Secret && isRedacted(live) {
		live = value.Null()
	}
	if now.IsNull() && !slices.Contains(change.changed, in.Name) {
		return live, false
	} else if now.IsNull() && (k.isWhole() || k.Mask != nil || k.isMergePatch()) {
		return now, true
	} else if now.IsNull() {
		return clearedAs(in.Shape), true
	}
	for _, path := range change.ignored { // others manage that, so it goes back as it is now
		if isReadable(in) {
			now = value.Restore(value.Map().With(in.Name, held(in, current)), value.Map().With(in.Name, now), path).Get(in.Name)
		}
	}
	was, now := toWire(in.Shape, change.was.Get(in.Name)), toWire(in.Shape, now)
	if !k.isWhole() && k.Mask == nil && k.isMergePatch() {
		return withRemovals(was, now), false
	}
	return merged(live, was, now), false
}
