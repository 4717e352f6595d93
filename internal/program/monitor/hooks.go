package monitor

import (
	"cmp"
	"context"
	"errors"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

func (s *service) RegisterResourceHook(_ context.Context, request *pulumirpc.RegisterResourceHookRequest) (*emptypb.Empty, error) {
	run := func(ctx context.Context, call program.HookCall) (bool, error) {
		described, err := s.hookRequest(call, request.Callback)
		if err != nil {
			return false, err
		}
		var response pulumirpc.ResourceHookResponse
		err = s.callBack(ctx, request.Callback, described, &response)
		return false, cmp.Or(err, hookError(response.Error))
	}
	return s.addHook(program.Hook{Name: request.Name, InPreview: request.OnDryRun, IgnoreErrors: request.IgnoreErrors, Run: run})
}

func (s *service) RegisterErrorHook(_ context.Context, request *pulumirpc.RegisterErrorHookRequest) (*emptypb.Empty, error) {
	run := func(ctx context.Context, call program.HookCall) (bool, error) {
		d, err := s.hookRequest(call, request.Callback)
		if err != nil {
			return false, err
		}
		var response pulumirpc.ErrorHookResponse
		err = s.callBack(ctx, request.Callback, &pulumirpc.ErrorHookRequest{
			Urn: d.Urn, Id: d.Id, Name: d.Name, Type: d.Type, NewInputs: d.NewInputs, OldInputs: d.OldInputs, OldOutputs: d.OldOutputs,
			OldOptions: d.OldOptions, NewOptions: d.NewOptions, Errors: call.Errors,
			FailedOperation: map[state.Action]string{state.Creating: "create", state.Updating: "update", state.Deleting: "delete"}[call.Action],
		}, &response)
		return response.Retry, cmp.Or(err, hookError(response.Error))
	}
	return s.addHook(program.Hook{Name: request.Name, OnError: true, Run: run})
}

func (s *Server) addHook(hook program.Hook) (*emptypb.Empty, error) {
	if err := s.monitor.AddHook(hook); err != nil {
		return nil, s.fail(diag.Diagnostic{}, err)
	}
	return &emptypb.Empty{}, nil
}

func hookError(message string) error {
	if message == "" {
		return nil
	}
	return errors.New(message)
}

func (s *Server) hookRequest(call program.HookCall, callback *pulumirpc.Callback) (_ *pulumirpc.ResourceHookRequest, err error) {
	accepts := callbackAccepts(callback)
	accepts.Outputs = false
	encode := func(properties value.Value) *structpb.Struct {
		if properties.IsNull() {
			return nil
		}
		encoded, problem := pulumiwire.Encode(outermostSecrets(properties), accepts)
		err = errors.Join(err, problem)
		return encoded
	}
	record := cmp.Or(call.Next, call.Prior)
	request := &pulumirpc.ResourceHookRequest{Urn: string(record.URN), Id: record.ID.Text(), Name: record.URN.Name(), Type: record.Type}
	var problem error
	if prior := call.Prior; prior != nil {
		request.Id, request.OldInputs, request.OldOutputs = cmp.Or(request.Id, prior.ID.Text()), encode(prior.Inputs), encode(prior.Outputs)
		request.OldOptions, problem = s.recordedOptions(prior, accepts)
		err = errors.Join(err, problem)
	}
	if next := call.Next; next != nil {
		request.NewInputs, request.NewOutputs = encode(next.Inputs), encode(next.Outputs)
		request.NewOptions, problem = s.recordedOptions(next, accepts)
		err = errors.Join(err, problem)
	}
	return request, err
}

func (s *Server) recordedOptions(record *state.Record, accepts pulumiwire.Accepts) (*pulumirpc.ResourceOptions, error) {
	options := program.Options{
		DependsOn: record.Dependencies, Protect: &record.Protect, RetainOnDelete: &record.RetainOnDelete, DeleteBeforeReplace: record.DeleteBeforeReplace,
		DeletedWith: record.DeletedWith, ReplaceWith: record.ReplaceWith, ReplacementTrigger: record.ReplacementTrigger, Import: record.ImportID,
		IgnoreChanges: record.IgnoreChanges, ReplaceOnChanges: record.ReplaceOnChanges, HideDiffs: record.HideDiffs,
		AdditionalSecretOutputs: record.AdditionalSecretOutputs, Timeouts: record.Timeouts, Hooks: record.Hooks,
	}
	for _, alias := range record.Aliases {
		options.Aliases = append(options.Aliases, program.Alias{URN: alias})
	}
	o, err := s.encodeOptions(options, accepts)
	return &pulumirpc.ResourceOptions{
		Parent: string(record.Parent), Provider: record.Provider.String(), DependsOn: o.DependsOn, Aliases: o.Aliases, Import: o.Import,
		Protect: o.Protect, RetainOnDelete: o.RetainOnDelete, DeleteBeforeReplace: o.DeleteBeforeReplace,
		DeletedWith: o.DeletedWith, ReplaceWith: o.ReplaceWith, ReplacementTrigger: o.ReplacementTrigger,
		IgnoreChanges: o.IgnoreChanges, ReplaceOnChanges: o.ReplaceOnChanges, HideDiff: o.HideDiff,
		AdditionalSecretOutputs: o.AdditionalSecretOutputs, CustomTimeouts: o.CustomTimeouts, Hooks: o.Hooks,
	}, err
}
