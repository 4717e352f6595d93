package openapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/value"
)

// edit is the Handle of an update's plan, and of the create that it leads to if it takes a replacement.
type edit struct {
	prior *providers.Object
	// changed names the inputs that the API must hear of, and was has the inputs that it has.
	changed []string
	was     value.Value
	ignored []value.Path
}

func (e *edit) ignores(in *model.Input) bool {
	return slices.ContainsFunc(e.ignored, func(path value.Path) bool { return path.Covers(value.KeyPath(in.Name)) })
}

// Plan makes no request: it goes by the object as it was last seen.
func (p *provider) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	k, err := p.kindOf(request.Type)
	if err != nil {
		return nil, err
	}
	if request.Prior == nil {
		return k.planCreate(request)
	}
	m, err := k.recall(request.Prior)
	if err != nil {
		return nil, err
	}
	inputs, err := p.withShared(k.Inputs, request.Inputs, request.Prior.Inputs)
	if err != nil {
		return nil, err
	}
	change, seen := &edit{prior: request.Prior, was: value.Map(), ignored: request.IgnoreChanges}, parsed(m.Seen)
	plan := &providers.Plan{Shape: k.described.Inputs, After: inputs, Handle: change, DeleteFirst: k.staysInPlace(request.Prior.Inputs, inputs)}
	moved := k.followMove(&m, inputs)
	for _, in := range k.Inputs {
		now := inputs.Get(in.Name)
		was := k.standing(in, m, request.Prior.Inputs.Get(in.Name), now, held(in, seen))
		if moved && in.Param != "" && k.isKey(in) {
			was = now
		}
		if !was.IsNull() {
			change.was = change.was.With(in.Name, was)
		}
		if same(in.Shape, was, now) {
			if dropped := now.IsNull() && !m.Adopting && !request.Prior.Inputs.Get(in.Name).IsNull(); dropped && in.Change == model.InPlace && !isEmpty(held(in, seen)) {
				k.warnOfKept(request.URN, in)
			}
			continue
		}
		change.changed = append(change.changed, in.Name)
		switch at := value.KeyPath(in.Name); in.Change {
		case model.Replaces:
			plan.Replace = append(plan.Replace, at)
		case model.Unconfirmed:
			plan.Unconfirmed = append(plan.Unconfirmed, unconfirmed(request, in))
		default:
			plan.Replace = append(plan.Replace, fixedChanges(in.Shape, was, now, held(in, seen), at)...)
		}
	}
	if k.Delete == nil && plan.DeleteFirst && len(plan.Replace) > 0 {
		return nil, diag.Diagnostic{Path: plan.Replace[0], Message: "this takes a new object in the place of the old one, which the API cannot delete"}
	}
	plan.Before, m.Adopting = change.was, false
	unfinished := request.Prior.Incomplete && k.Update != nil
	if unfinished {
		change.changed = k.updatable(inputs, change.changed)
	}
	plan.Changed = unfinished || len(change.changed) > 0
	if plan.Object = *k.object(m, inputs, seen); m.Seen == nil {
		plan.Object.ID, plan.Object.Outputs = request.Prior.ID, request.Prior.Outputs
	}
	if plan.Changed {
		k.expect(&plan.Object, change.changed)
	}
	return plan, nil
}

// standing is the value of an input that a program's, now, is set against. Where it is now itself,
// the program's value is recorded and nothing is sent.
func (k *kind) standing(in *model.Input, m memory, recorded, now, live value.Value) value.Value {
	fixed := in.Change != model.InPlace
	switch {
	case slices.Contains(m.Unsent, in.Name):
		if now.IsNull() || !isReadable(in) {
			return value.Null()
		}
		return seenAs(in.Shape, now, live)
	case now.IsNull():
		movesElsewhere := in.Param != "" && in.Change == model.Replaces && len(k.Creates) > 1
		if !m.Adopting && (movesElsewhere || k.canClear(in)) {
			return recorded
		}
		return now // it is no longer managed, and stays as it is
	case !isReadable(in) && recorded.IsNull() && (m.Adopting || (m.Imported && fixed)):
		return now // nobody knows what an imported object was given
	case now.ContainsUnknown():
		return recorded
	case in.Param != "" && k.service().Dialect == api.Azure && recorded.Text() != "" && strings.EqualFold(recorded.Text(), now.Text()):
		return now // Azure's names ignore case
	case k.isSamePlace(in, now, recorded), recorded.IsNull() && k.isSamePlace(in, now, live):
		return now
	case !isReadable(in) || m.Seen == nil:
		return recorded
	case recorded.IsNull() || m.Adopting:
		return seenAs(in.Shape, now, live)
	case fixed && !live.IsNull() && !hasSecretFields(in.Shape) && same(in.Shape, now, seenAs(in.Shape, now, live)):
		return now // a new spelling of what the object has is no reason to replace it
	}
	return recorded
}

// isSamePlace knows that West Europe is westeurope to Azure, and that us is US to Google.
func (k *kind) isSamePlace(in *model.Input, a, b value.Value) bool {
	spelt := func(v value.Value) string { return strings.ToLower(strings.ReplaceAll(v.Text(), " ", "")) }
	return k.service().Dialect != api.Plain && in.Name == "location" && in.Param == "" && a.Text() != "" && spelt(a) == spelt(b)
}

func hasSecretFields(shape *api.Shape) bool {
	seen := map[*api.Shape]bool{nil: true}
	var has func(*api.Shape) bool
	has = func(shape *api.Shape) bool {
		if seen[shape] {
			return false
		}
		seen[shape] = true
		return has(shape.Elem) || slices.ContainsFunc(shape.Fields, func(f *api.Field) bool { return f.Secret || f.WriteOnly || has(f.Shape) })
	}
	return has(shape)
}

// canClear reports whether an update can take back an input that the program has dropped.
func (k *kind) canClear(in *model.Input) bool {
	if in.Change != model.InPlace || in.UpdateAt == nil || k.Update == nil || k.isKey(in) {
		return false
	}
	return k.Mask != nil || k.Update.Method == http.MethodPut || k.isMergePatch() || !clearedAs(in.Shape).IsNull() || (in.Shape != nil && in.Shape.Nullable)
}

// isMergePatch reports whether an update merges maps, and removes what it is given as null.
func (k *kind) isMergePatch() bool {
	return strings.Contains(k.Update.ContentType, "merge-patch") || (k.service().Dialect == api.Google && k.Mask == nil && !k.isWhole())
}

// clearedAs is what a PATCH sends for an input that is dropped.
func clearedAs(shape *api.Shape) value.Value {
	if shape == nil {
		return value.Null()
	}
	return shape.Default
}

// updatable adds to changed every input that an update can send again.
func (k *kind) updatable(inputs value.Value, changed []string) []string {
	for _, in := range k.Inputs {
		if in.UpdateAt != nil && in.Change == model.InPlace && !k.isKey(in) && !inputs.Get(in.Name).IsNull() && !slices.Contains(changed, in.Name) {
			changed = append(changed, in.Name)
		}
	}
	return changed
}

func unconfirmed(request providers.PlanRequest, in *model.Input) diag.Diagnostic {
	return diag.Diagnostic{Path: value.KeyPath(in.Name), Message: "the API cannot update this, as far as its specification shows: " + in.Why}.
		WithHint("Undo the change, or list it under ignoreChanges. To delete the object and create another, run with `--replace %s`, "+
			"or list %s under `replace` in the package's overlay.", request.URN.Name(), in.Name)
}

// staysInPlace reports whether a new object would have the old one's address.
func (k *kind) staysInPlace(was, now value.Value) bool {
	named := len(k.Keys) == 0
	for _, in := range k.Inputs {
		if k.isKey(in) || (in.Param != "" && in.Change == model.Replaces) {
			before, after := was.Get(in.Name), now.Get(in.Name)
			if after.IsUnknown() || (!before.IsNull() && before.Text() != after.Text()) {
				return false
			}
			named = named || (sourceIn(in, k.Keys[len(k.Keys)-1]) != nil && !after.IsNull())
		}
	}
	return named
}

func (k *kind) planCreate(request providers.PlanRequest) (*providers.Plan, error) {
	inputs, err := k.withShared(k.Inputs, request.Inputs, value.Null())
	if err != nil {
		return nil, err
	}
	if _, err := k.creatorFor(inputs); err != nil {
		return nil, err
	}
	outputs := k.expectedOfNew(inputs, request.Replaces != nil && request.Replaces.DeleteFirst)
	plan := &providers.Plan{
		Changed: true, After: inputs, Shape: k.described.Inputs,
		Object: providers.Object{Type: k.Token, ID: value.Unknown(), Inputs: inputs, Outputs: outputs},
	}
	if request.Replaces != nil {
		plan.Before, plan.DeleteFirst, plan.Handle = request.Replaces.Before, request.Replaces.DeleteFirst, request.Replaces.Handle
	}
	return plan, nil
}

// creatorFor picks the way to create an object that takes all of the parameters among its inputs.
func (k *kind) creatorFor(inputs value.Value) (chosen *api.Operation, err error) {
	var ways []string
	most := -1
	for _, create := range k.Creates {
		given, needs := paramsOf(create, k.Inputs, inputs), []string{}
		fits := true
		for _, in := range k.Inputs {
			param := create.Param(in.Param)
			if in.Param != "" && param != nil && param.Required {
				needs = append(needs, in.Name)
			}
			isSet, forAnother := !inputs.Get(in.Name).IsNull(), slices.ContainsFunc(k.Creates, func(other *api.Operation) bool { return other.Param(in.Param) != nil })
			if in.Param != "" && !k.schema.isShared(in) && ((param != nil && param.Required && !isSet) || (param == nil && isSet && forAnother)) {
				fits = false
			}
		}
		if ways = append(ways, fmt.Sprintf("%s takes [%s]", create, strings.Join(needs, ", "))); fits && len(given) > most {
			chosen, most = create, len(given)
		}
	}
	if chosen == nil {
		return nil, diag.Diagnostic{Message: "its properties fit no way of creating it", Hint: strings.Join(ways, "; ") + "."}
	}
	return chosen, nil
}
