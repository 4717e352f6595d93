package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
)

// Difference gives an update with what it changed.
func (v *Views) Difference(ctx context.Context, stack store.Stack, number int) (api.Difference, error) {
	if number < 1 {
		return api.Difference{}, noUpdate(number)
	}
	d, err := fetch(ctx, v, stack, part(number), func(now stamp) (api.Difference, int, error) {
		d, err := v.difference(ctx, stack.ID, number)
		return d, sizeOf(d), v.unlessRewritten(ctx, stack.ID, now, err)
	})
	return d, refusal(err)
}

// unlessRewritten concludes a reading of the history. A prune or a change of key meanwhile has moved its entries.
func (v *Views) unlessRewritten(ctx context.Context, id string, began stamp, failure error) error {
	after, err := v.store.Extent(ctx, id)
	if err == nil && after.Base != began.Base {
		err = errRewritten
	}
	return cmp.Or(err, failure)
}

var errRewritten = api.Errorf(api.Conflict, "earlier states cannot be read until the prune, or the change of the stack's secrets provider, is finished")

func noUpdate(number int) error {
	return api.Errorf(api.NotFound, "the stack's history has no update %d", number)
}

func (v *Views) difference(ctx context.Context, id string, number int) (d api.Difference, err error) {
	stack, err := v.store.ByID(ctx, id)
	if err != nil {
		return d, err
	} else if stack.Rekeyed.Stale > 0 {
		return d, errRewritten
	}
	updates, live, err := v.history(ctx, id, 0)
	at := slices.IndexFunc(updates, func(update journal.Update) bool { return update.Number == number })
	if err != nil {
		return d, err
	} else if at < 0 {
		return d, noUpdate(number)
	}
	d = api.Difference{Update: UpdateOf(updates[at], live), Steps: []api.Step{}}
	if _, pruned := journal.Numbered(updates, number-1); pruned != nil {
		d.Problem = pruned.Error()
		return d, nil
	}
	open := &exposed{}
	compared, _, err := journal.Difference(ctx, v.store, stack, secret.Locked, updates, number-1, number, open.noteEntry)
	if journal.IsUnreadable(err) {
		d.Problem = err.Error()
		return d, nil
	} else if err != nil {
		return d, err
	}
	if err := open.complete(ctx, v.store, id, updates); err != nil {
		return d, err
	}
	for _, step := range compared.Steps {
		d.Steps = append(d.Steps, api.Step(render.ShowPast(open.hideStep(*step))))
	}
	d.Unchanged = compared.Unchanged
	d.Outputs = render.ShowChanges(open.hide(compared.PriorOutputs), open.hide(compared.Outputs))
	d.Config = render.ShowChanges(open.hide(compared.PriorConfig), open.hide(compared.Config))
	return d, nil
}

func (e *exposed) hideStep(step event.Step) *event.Step {
	step.Before, step.After = e.hide(step.Before), e.hide(step.After)
	for _, record := range []**state.Record{&step.Prior, &step.Next} {
		if *record != nil {
			copied := (*record).Copy()
			copied.ID, copied.Inputs, copied.Outputs = e.hide(copied.ID), e.hide(copied.Inputs), e.hide(copied.Outputs)
			*record = copied
		}
	}
	return &step
}

func sizeOf(d api.Difference) (size int) {
	const perStep, perLine = 150, 16
	add := func(lines []string) {
		for _, line := range lines {
			size += perLine + len(line)
		}
	}
	for _, step := range d.Steps {
		size += perStep + len(step.URN)
		add(step.Lines)
	}
	add(d.Outputs)
	add(d.Config)
	return size
}
