package openapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// warnOfSurprises says where an update that succeeded did other than it was asked. It puts nothing
// back: a server may clear one field on purpose when another changes.
func (k *kind) warnOfSurprises(resource urn.URN, change *edit, inputs, before, after value.Value) {
	var cleared, ignored []string
	for _, in := range k.Inputs {
		if in.UpdateAt == nil || in.ReadAt == nil {
			continue
		}
		given, now, changed := inputs.Get(in.Name), held(in, after), slices.Contains(change.changed, in.Name)
		if !changed && given.IsNull() && !isEmpty(held(in, before)) && isEmpty(now) {
			cleared = append(cleared, in.Name)
		} else if changed && isReadable(in) && isIgnored(in, given, held(in, before), now) {
			ignored = append(ignored, in.Name)
		}
	}
	if len(cleared) > 0 && !k.isWhole() && k.Mask == nil {
		k.options.Log(diag.Diagnostic{
			Severity: diag.Warning, URN: resource,
			Message: fmt.Sprintf("the update has also emptied %s, which the program does not set", strings.Join(cleared, ", ")),
			Hint:    "If the API clears what a PATCH leaves out, give the type `resend: true` in the package's overlay.",
		})
	}
	if len(ignored) > 0 {
		k.options.Log(diag.Diagnostic{
			Severity: diag.Warning, URN: resource,
			Message: fmt.Sprintf("the API accepted the update, and does not have %s as the program does", strings.Join(ignored, ", ")),
			Hint:    "Some APIs take a setting only together with another.",
		})
	}
}

// isIgnored reports whether what an update has left of an input is no respelling of what it was given.
func isIgnored(in *model.Input, given, before, after value.Value) bool {
	if given.Kind() == value.KindBool && after.Kind() == value.KindBool {
		return given.Bool() != after.Bool()
	}
	isScalar := given.Kind() == value.KindString || given.Kind() == value.KindNumber
	return isScalar && !after.IsNull() && after.Equal(before) && !strings.EqualFold(given.Text(), seenAs(in.Shape, given, after).Text())
}

// warnOfKept is for an input that the program has dropped, and that no update can clear.
func (k *kind) warnOfKept(resource urn.URN, in *model.Input) {
	k.options.Log(diag.Diagnostic{
		Severity: diag.Warning, URN: resource,
		Message: fmt.Sprintf("the program no longer sets %s, and the object keeps its value: the specification shows no way to clear it", in.Name),
		Hint:    "To change it, give it a value, such as an empty one.",
	})
}
