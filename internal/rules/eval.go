package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func declarations() []cel.EnvOption {
	two, anything := []*cel.Type{cel.DynType, cel.DynType}, cel.TypeParamType("T")
	return []cel.EnvOption{
		cel.Variable("resource", cel.DynType), cel.Variable("step", cel.DynType), cel.Variable("run", cel.DynType),
		cel.Function(celPart, cel.Overload(celPart, two, cel.DynType, cel.BinaryBinding(part))),
		cel.Function(celHas, cel.Overload(celHas, two, cel.BoolType, cel.BinaryBinding(has))),
		cel.Function(celOrEmpty, cel.Overload(celOrEmpty, []*cel.Type{anything}, anything, cel.UnaryBinding(orEmpty))),
	}
}

// An evaluation notes what one condition has read of one step.
type evaluation struct {
	// lenient lets a property that only other types of the rule have read as null.
	lenient               bool
	sawSecret, sawUnknown bool
	// blurred says that an unknown went to a function that may have taken it for false. One that
	// a condition names is an error instead, which && and || drop only where it cannot matter.
	blurred bool
}

// evaluate gives the condition's result, or celvalue.ErrUnknown if an unknown could change that.
func (e *evaluation) evaluate(program cel.Program, facts value.Value, shape *schema.Type) (bool, error) {
	all, roots := view{e, facts, shape, nil}, map[string]any{}
	for _, field := range facts.Fields() {
		roots[field.Key] = all.named(value.Step{Key: field.Key})
	}
	out, _, err := program.Eval(roots)
	result, decided := out.(types.Bool)
	_, explained := errors.AsType[diag.Diagnostic](err)
	switch {
	case explained:
		return false, err
	case e.blurred || (err != nil && e.sawUnknown):
		return false, celvalue.ErrUnknown
	case err != nil && e.sawSecret:
		return false, errors.New("the cause is not shown, because it read a secret")
	case err != nil:
		return false, diag.Diagnostic{Message: err.Error(), Hint: "What is not set reads as null: test it first, as in has(resource.inputs.size) && resource.inputs.size > 9."}
	case !decided:
		return false, diag.Diagnostic{
			Message: fmt.Sprintf("it gives %s instead of true or false", strings.TrimSuffix(out.Type().TypeName(), "_type")),
			Hint:    "What is not set reads as null: compare it, as in resource.inputs.public == true.",
		}
	}
	return bool(result), nil
}

// A view gives CEL the parts of a value.
type view struct {
	*evaluation
	value value.Value
	typ   *schema.Type
	// at holds only the names that schemas give, and so nothing secret.
	at value.Path
}

func (v view) take() ref.Val {
	v.sawSecret = v.sawSecret || v.value.IsSecret()
	v.sawUnknown = v.sawUnknown || v.value.IsUnknown()
	switch v.value.Kind() {
	case value.KindList:
		return celvalue.List(v)
	case value.KindMap:
		return celvalue.Map(v)
	case value.KindAsset, value.KindArchive:
		return celvalue.Blob(v.value, nil)
	case value.KindRef:
		return view{v.evaluation, v.value.Ref().ID, nil, v.at}.take()
	}
	return celvalue.Scalar(v.value)
}

// descend takes a step under any spelling that the schema accepts. What is not set is null.
func (v view) descend(step value.Step) (view, error) {
	path, typ, described := v.typ.Canonical(value.Path{step})
	inner := view{v.evaluation, value.Null(), typ, v.at}
	if len(path) == 0 { // the first element of an object that may be written as a list
		return v, nil
	}
	if v.typ.Property(step.Key) != nil {
		inner.at = v.at.Key(path[0].Key)
	}
	if step.Kind == value.StepIndex && step.Index >= 0 && step.Index < len(v.value.Items()) {
		inner.value = v.value.Items()[step.Index]
	} else if step.Kind == value.StepKey {
		inner.value = v.value.Get(path[0].Key)
	}
	isResource := len(v.at) > 0 && slices.Contains([]string{"inputs", "outputs"}, v.at[len(v.at)-1].Key)
	switch {
	case !inner.value.IsNull():
	case (step.Kind == value.StepKey) != (v.value.Kind() == value.KindMap):
		return inner, diag.Diagnostic{Message: fmt.Sprintf("%s holds a %s, which has no such part", v.at, v.value.Kind())}
	case described || (isResource && v.lenient):
	case v.sawSecret:
		return inner, fmt.Errorf("%s has no such property", v.at)
	default:
		return inner, diag.Diagnostic{
			Message: fmt.Sprintf("there is no property %q in %s", step.Key, v.at),
			Hint:    strings.TrimSpace(diag.Suggest(step.Key, v.typ.PropertyNames()) + " If only some types have it, give the rule a type, or test it with has()."),
		}
	}
	return inner, nil
}

// named reads a part that the condition itself names.
func (v view) named(step value.Step) ref.Val {
	inner, err := v.descend(step)
	if err != nil {
		return types.WrapErr(err)
	}
	return inner.take()
}

func (v view) Part(step value.Step) ref.Val {
	taken := v.named(step)
	v.blurred = v.blurred || isUnknown(taken)
	return taken
}

func isUnknown(v ref.Val) bool {
	err, failed := v.(*types.Err)
	return failed && errors.Is(err, celvalue.ErrUnknown)
}

func (v view) Len() int {
	if v.value.Kind() == value.KindMap {
		return len(v.Keys())
	}
	return v.value.Len()
}

func (v view) Keys() (keys []string) {
	for _, field := range v.value.Fields() {
		if !field.Value.IsNull() {
			keys = append(keys, field.Key)
		}
	}
	return keys
}

func (v view) Offers(key string) bool { return v.Has(key) }

func (v view) Has(key string) bool {
	set := v.isSet(key)
	v.blurred = v.blurred || isUnknown(set)
	return set == types.True
}

// isSet is unknown for an unknown, which may turn out null.
func (v view) isSet(key string) ref.Val {
	inner, err := v.descend(value.Step{Key: key})
	if err == nil && inner.value.IsUnknown() {
		return inner.take()
	}
	return types.Bool(err == nil && !inner.value.IsNull())
}

func part(of, key ref.Val) ref.Val {
	if v, ours := of.Value().(view); ours {
		if text, ok := key.(types.String); ok {
			return v.named(value.Step{Key: string(text)})
		}
		index, err := types.IndexOrError(key)
		if err != nil {
			return types.WrapErr(err)
		}
		return v.named(value.Step{Kind: value.StepIndex, Index: index})
	}
	if indexer, ok := of.(traits.Indexer); ok {
		return indexer.Get(key)
	}
	if of == types.NullValue {
		return of
	}
	return types.NewErr("a %s has no parts", of.Type().TypeName())
}

func has(of, key ref.Val) ref.Val {
	if v, ours := of.Value().(view); ours {
		return v.isSet(string(key.(types.String)))
	}
	if entries, ok := of.(traits.Mapper); ok {
		return entries.Contains(key)
	}
	return types.False
}

func orEmpty(v ref.Val) ref.Val {
	if v == types.NullValue {
		return types.NewRefValList(types.DefaultTypeAdapter, nil)
	}
	return celvalue.Ordered(v)
}
