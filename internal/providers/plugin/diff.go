package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// dynamicCode is the input in which an SDK keeps a dynamic provider's code.
const dynamicCode = "__provider"

// diff fills in how a plan's checked inputs differ from the prior object.
func (p *provider) diff(ctx context.Context, request providers.PlanRequest, plan *providers.Plan) error {
	prior, inputs := request.Prior, plan.Object.Inputs
	ignore, _ := plan.Handle.(ignored)
	wire := p.encoder()
	call := &pulumirpc.DiffRequest{
		Id: prior.ID.Text(), Urn: string(request.URN), Name: request.URN.Name(), Type: request.Type,
		Olds: wire.encode(prior.Outputs), OldInputs: wire.encode(prior.Inputs), News: wire.encode(inputs), IgnoreChanges: ignore,
	}
	if wire.err != nil {
		return wire.err
	}
	reply, err := p.client.Diff(ctx, call)
	if err != nil {
		return explain(err)
	}
	plan.Changed = reply.GetChanges() == pulumirpc.DiffResponse_DIFF_SOME ||
		(reply.GetChanges() == pulumirpc.DiffResponse_DIFF_UNKNOWN && differ(prior.Inputs, inputs))
	if plan.Changed {
		plan.Replace = replacePaths(reply)
	}
	plan.DeleteFirst = plan.DeleteFirst || reply.GetDeleteBeforeReplace()
	if plan.Changed = plan.Changed || prior.Incomplete; plan.Changed {
		plan.Before, plan.After = sides(prior, inputs, reply)
		if !prior.Inputs.Get(dynamicCode).Equal(inputs.Get(dynamicCode)) {
			plan.Reason = "the code of its dynamic provider changes"
		}
	} else {
		plan.Before = plan.After
	}
	return nil
}

// differ compares as Pulumi does: an unknown may differ, and a null entry is an absent one.
// Which values were defaults makes no difference.
func differ(prior, next value.Value) bool {
	withoutNulls := func(node value.Value) value.Value {
		if node.Kind() != value.KindMap {
			return node
		}
		return value.Map(slices.DeleteFunc(slices.Clone(node.Fields()), func(field value.Field) bool {
			return field.Value.IsNull() || field.Key == "__defaults"
		})...)
	}
	prior, next = prior.Transform(withoutNulls), next.Transform(withoutNulls)
	return next.ContainsUnknown() || (prior.Len()+next.Len() > 0 && !prior.Equal(next))
}

func detailedDiff(reply *pulumirpc.DiffResponse) map[string]*pulumirpc.PropertyDiff {
	if !reply.GetHasDetailedDiff() {
		return nil
	}
	return reply.GetDetailedDiff()
}

func replacePaths(reply *pulumirpc.DiffResponse) (paths []value.Path) {
	detailed := detailedDiff(reply)
	for _, key := range slices.Sorted(maps.Keys(detailed)) {
		switch detailed[key].GetKind() {
		case pulumirpc.PropertyDiff_ADD_REPLACE, pulumirpc.PropertyDiff_DELETE_REPLACE, pulumirpc.PropertyDiff_UPDATE_REPLACE:
			paths = append(paths, namedPath(key))
		default:
		}
	}
	for _, key := range reply.GetReplaces() {
		if path := namedPath(key); !slices.ContainsFunc(paths, path.Covers) {
			paths = append(paths, path)
		}
	}
	return paths
}

// namedPath is propertyPath, never empty.
func namedPath(text string) value.Path {
	if text == "" {
		return value.KeyPath(text)
	}
	return propertyPath(text)
}

// sides gives the two maps that show a change, and never two equal ones if it can be helped.
func sides(prior *providers.Object, inputs value.Value, reply *pulumirpc.DiffResponse) (before, after value.Value) {
	before, after = visible(prior.Inputs), visible(inputs)
	outputs := visible(prior.Outputs)
	keys := slices.Concat(reply.GetDiffs(), reply.GetReplaces())
	for key, change := range detailedDiff(reply) {
		path := namedPath(key)
		keys = append(keys, path[0].Key)
		// Plugins also leave inputDiff unset for properties that their outputs lack.
		if _, has := outputs.Lookup(path[0].Key); !change.GetInputDiff() && has {
			if restored := value.Restore(outputs, before, path); differ(restored, after) {
				before = restored
			}
		}
	}
	switch {
	case differ(before, after):
		return before, after
	case differ(prior.Inputs, inputs): // in the plugin's own entries, such as a dynamic provider's code
		return prior.Inputs, inputs
	case len(keys) == 0 && prior.Incomplete:
		return before, after
	case len(keys) == 0: // it does not say what changes, so any output may
		for _, field := range outputs.Fields() {
			if differ(value.List(field.Value), value.List(after.Get(field.Key))) {
				keys = append(keys, field.Key)
			}
		}
		if len(keys) == 0 {
			return before.With("id", prior.ID), after.With("id", value.Unknown())
		}
	}
	for _, key := range keys {
		if was, has := outputs.Lookup(key); has {
			before = before.With(key, was)
		}
		if now, has := after.Lookup(key); !has || now.Equal(before.Get(key)) {
			after = after.With(key, value.Unknown())
		}
	}
	return before, after
}

// showOutputs adds to an update's sides the outputs that its preview says will change.
func showOutputs(plan *providers.Plan, prior, previewed value.Value) {
	for _, field := range visible(previewed).Fields() {
		was, now := prior.Get(field.Key).SecretIf(prior.IsSecret()), field.Value.SecretIf(previewed.IsSecret())
		shown := !plan.Before.Get(field.Key).IsNull() || !plan.After.Get(field.Key).IsNull()
		if !shown && !isUnset(now) && !was.Equal(now) {
			plan.Before, plan.After = plan.Before.With(field.Key, was), plan.After.With(field.Key, now)
		}
	}
}

// visible leaves out the entries that plugins keep for themselves.
func visible(properties value.Value) value.Value {
	shown := slices.DeleteFunc(slices.Clone(properties.Fields()), func(field value.Field) bool { return strings.HasPrefix(field.Key, "__") })
	return value.Map(shown...).MarkedLike(properties).Transform(func(node value.Value) value.Value {
		if _, has := node.Lookup("__defaults"); has {
			return node.Without("__defaults")
		}
		return node
	})
}

// isUnset allows for plugins that give an unset property now as nothing, now as an empty list or map.
func isUnset(v value.Value) bool {
	return v.IsNull() || (v.Len() == 0 && (v.Kind() == value.KindList || v.Kind() == value.KindMap))
}
