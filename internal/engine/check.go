package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var _ program.Checker = (*run)(nil)

// CheckGoal implements program.Checker.
func (r *run) CheckGoal(_ context.Context, goal program.Goal) error {
	if err := r.transform(&goal); err != nil {
		return err
	}
	r.Secrets.Add(goal.Inputs)
	hashed, unreadable := asset.Hash(r.ctx, goal.Inputs, r.Dir)
	self := urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name)
	return errors.Join(unreadable, r.check(goal.Package(goal.Type), goal.Provider, hashed, func(via providers.Provider, inputs value.Value) error {
		_, err := via.Validate(r.ctx, providers.ValidateRequest{URN: self, Type: goal.Type, Inputs: inputs})
		return err
	}))
}

// CheckCall implements program.Checker.
func (r *run) CheckCall(_ context.Context, call program.Call) error {
	r.Secrets.Add(call.Args)
	return r.check(call.Package(), call.Provider, call.Args, func(via providers.Provider, args value.Value) error {
		return providers.ValidateCall(r.ctx, via, call.Token, args)
	})
}

// checkInputs validates as much as is known of a resource that cannot be planned yet.
func (t *task) checkInputs() error {
	if t.goal.Inputs.IsUnknown() {
		return nil
	}
	return t.validate()
}

// putOff stands in for a call that a preview cannot make yet, once its arguments are found sound.
func (r *run) putOff(call program.Call, unknown value.Value) (value.Value, error) {
	if !r.preview {
		return unknown, nil
	}
	return r.unanswered(unknown, r.CheckCall(r.ctx, call))
}

func (r *run) check(asked program.PackageRef, explicit urn.URN, inputs value.Value, validate func(providers.Provider, value.Value) error) error {
	if inputs.IsUnknown() || r.passive() {
		return nil
	}
	var err error
	var pkg providers.Package
	if found := r.await([]urn.URN{explicit}); len(found) > 0 && found[0].provider != nil {
		pkg = found[0].provider.pkg
	} else if pkg, err = r.load(asked); err != nil {
		return err
	}
	via, err := r.validatorFor(pkg, asked.Name)
	if err != nil {
		return err
	}
	return r.callerFor(via, &state.Record{}).validating(func() error { return validate(via.Provider, spreadTopMarks(inputs).WithoutOrigins()) })
}

// validatorFor returns any running provider of a package, or else starts one that is never configured.
func (r *run) validatorFor(pkg providers.Package, name string) (*instance, error) {
	r.pool.mu.Lock()
	var via *instance
	if at := slices.IndexFunc(r.pool.instances, func(running *instance) bool { return running.pkg == pkg }); at >= 0 {
		via = r.pool.instances[at]
	}
	r.pool.mu.Unlock()
	if via == nil {
		// It has no settings, so what its provider says of them does not count.
		bare := providers.ConfigRequest{URN: urn.New(r.Stack, r.Project, "", urn.ProviderType(name), "default"), Config: value.Map()}
		via, _ = r.instanceFor(r.ctx, pkg, bare, nil)
	}
	if <-via.started; via.Provider == nil {
		return nil, via.startErr
	}
	return via, nil
}
