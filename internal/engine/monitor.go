package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Info implements program.Monitor.
func (r *run) Info() program.Info {
	return program.Info{Organization: r.Organization, Project: r.Project, Stack: r.Stack, Preview: r.preview, Validating: r.Validating, Verbose: r.Verbose, Parallel: r.Parallel, Config: r.Config}
}

// Stopped implements program.Monitor.
func (r *run) Stopped() bool { return r.stopped() }

// Finish implements program.Monitor. Without hooks, deletes wait for the program's exit,
// which may yet be a failure.
func (r *run) Finish(context.Context) {
	if locked(r, func() bool { return len(r.hooks) > 0 }) {
		r.finishUp()
	}
}

var undecidedComponent = diag.Diagnostic{Message: "its children are decided at apply, when its provider's configuration is known"}

// Protect implements program.Monitor.
func (r *run) Protect(v value.Value) { r.Secrets.Add(v) }

// Schema implements program.Monitor.
func (r *run) Schema(ctx context.Context, asked program.PackageRef) (schema.Package, error) {
	pkg, err := r.load(asked)
	if err != nil {
		return nil, err
	}
	defer r.Timings.First("loading the schema of", asked.Name).End()
	return schemaOf(ctx, pkg)
}

// Undecided implements program.Monitor.
func (r *run) Undecided(why diag.Diagnostic, covers func(urn.URN) bool) {
	if r.passive() { // what the program declares says nothing about what stays
		return
	}
	r.mu.Lock()
	r.undecided = append(r.undecided, covers)
	if why.URN != "" {
		r.unbuilt = append(r.unbuilt, why.URN)
	}
	r.mu.Unlock()
	why.Severity, why.Undecided = max(why.Severity, diag.Warning), true
	r.Report(why)
}

// RegisterOutputs implements program.Monitor. Outputs are added to those recorded: only a run
// that succeeds removes any from the stack.
func (r *run) RegisterOutputs(ctx context.Context, resource urn.URN, outputs value.Value) error {
	r.Secrets.Add(outputs)
	outputs, err := asset.Hash(ctx, spreadTopMarks(outputs).WithoutOrigins(), r.Dir)
	if err != nil {
		return err
	}
	found := r.await([]urn.URN{resource})
	if len(found) == 0 {
		return fmt.Errorf("outputs were given for %s, which has not been declared", resource)
	}
	if found[0].standing != settled {
		return nil
	}
	var record *state.Record
	err = r.note(func() state.Entry {
		record = r.state.Get(found[0].key).Copy()
		if record.Custom {
			return state.Entry{}
		}
		merged := r.keepWhereUnknown(record.Outputs, outputs)
		if record.IsRoot() {
			r.delivered = merged
			merged = value.Map(slices.Concat(record.Outputs.Fields(), merged.Fields())...)
		}
		record.Outputs = merged
		return r.put(record)
	})
	if after := found[0].afterOutputs; err == nil && after != nil && !r.stopped() {
		r.fail(found[0], after(record))
	}
	return err
}

// keepWhereUnknown leaves the recorded value in place of one that a skipped resource withheld.
func (r *run) keepWhereUnknown(recorded, outputs value.Value) value.Value {
	if outputs.IsUnknown() {
		return value.Map(slices.Clone(recorded.Fields())...)
	}
	var fields []value.Field
	for _, field := range outputs.Fields() {
		if r.preview || !field.Value.ContainsUnknown() {
			fields = append(fields, field)
		} else if earlier, found := recorded.Lookup(field.Key); found {
			fields = append(fields, value.Field{Key: field.Key, Value: earlier})
		}
	}
	return value.Map(fields...)
}

// settleOutputs drops the stack outputs that the program no longer has.
func (r *run) settleOutputs() {
	err := r.note(func() state.Entry {
		root := r.state.Root()
		if root == nil || !r.isCurrent(root.Key) || root.Outputs.Len() == r.delivered.Len() {
			return state.Entry{}
		}
		root = root.Copy()
		root.Outputs = r.delivered
		return r.put(root)
	})
	if err != nil {
		r.fail(nil, err)
	}
}

// awaitsChanges reports whether a read now could miss what the given resources will bring about.
func (r *run) awaitsChanges(needs []*declaration) bool {
	return slices.ContainsFunc(needs, func(d *declaration) bool { return d.standing > kept || (r.preview && d.changed) })
}

// Invoke implements program.Monitor.
func (r *run) Invoke(_ context.Context, call program.Call) (value.Value, error) {
	r.prepare()
	r.Secrets.Add(call.Args)
	call, err := r.transformCall(call)
	if err != nil {
		return value.Value{}, err
	}
	args := spreadTopMarks(call.Args)
	marked := func(result value.Value) value.Value {
		for _, dependency := range call.DependsOn {
			result = result.From(value.Origin{Resource: dependency})
		}
		return result.MadeFrom(args)
	}
	asked := call.Package()
	for _, parent := range r.await([]urn.URN{call.Parent}) {
		if call.Provider == "" {
			call.Provider = parent.inherited.Providers[asked.Name]
		}
	}
	if args.ContainsUnknown() || r.awaitsChanges(r.await(slices.Concat(call.DependsOn, args.Resources()))) {
		return r.putOff(call, marked(value.Unknown()))
	}
	if firstWith(r.await([]urn.URN{call.Provider}), absent) != nil {
		return marked(value.Unknown()), nil
	}
	result, err := r.invoke(asked, call, args.WithoutOrigins())
	if err != nil {
		return r.unanswered(marked(value.Unknown()), err)
	} else if result.IsUnknown() {
		return r.putOff(call, marked(result))
	}
	return marked(result), nil
}

// unanswered is the result of a call whose provider could not be asked.
func (r *run) unanswered(unknown value.Value, err error) (value.Value, error) {
	switch {
	case err == nil, errors.Is(err, errInDoubt), errors.Is(err, errReported) && !r.stopped():
		return unknown, nil
	case errors.Is(err, errReported):
		return value.Value{}, program.ErrStopped
	}
	return value.Value{}, err
}

func (r *run) invoke(asked program.PackageRef, call program.Call, args value.Value) (result value.Value, err error) {
	if r.stopped() {
		return result, program.ErrStopped
	}
	via, _, err := r.providerFor(asked, call.Provider)
	if err != nil || via.config.ContainsUnknown() {
		return value.Unknown(), err
	}
	if err := via.ready(r.ctx); err != nil {
		return result, r.providerFailed(via, err)
	}
	if args, err = asset.Hash(r.ctx, args, r.Dir); err != nil {
		return result, err
	}
	result, err = r.callerFor(via, &state.Record{Type: call.Token}).invoke(args)
	var known secret.Set
	known.Add(via.config, result)
	r.Secrets.Add(result)
	return known.Mark(result), err
}
