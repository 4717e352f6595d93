package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func (s *service) RegisterStackTransform(_ context.Context, callback *pulumirpc.Callback) (*emptypb.Empty, error) {
	s.monitor.AddTransform(s.transform(callback))
	return &emptypb.Empty{}, nil
}

func (s *service) RegisterStackInvokeTransform(_ context.Context, callback *pulumirpc.Callback) (*emptypb.Empty, error) {
	s.monitor.AddInvokeTransform(s.invokeTransform(callback))
	return &emptypb.Empty{}, nil
}

func (s *Server) transform(callback *pulumirpc.Callback) program.Transform {
	return func(ctx context.Context, goal program.Goal) (_ program.Goal, err error) {
		request := &pulumirpc.TransformRequest{Type: goal.Type, Name: goal.Name, Custom: goal.Custom, Parent: string(goal.Parent)}
		if request.Properties, err = pulumiwire.Encode(secretsAsOutputs(goal.Inputs), callbackAccepts(callback)); err != nil {
			return goal, err
		}
		if goal.Custom && !urn.IsProviderType(goal.Type) {
			goal.Provider = cmp.Or(goal.Provider, goal.Providers[urn.Package(goal.Type)])
		}
		if request.Options, err = s.encodeOptions(goal.Options, callbackAccepts(callback)); err != nil {
			return goal, err
		}
		var response pulumirpc.TransformResponse
		if err := s.callBack(ctx, callback, request, &response); err != nil {
			return goal, err
		}
		var r reader
		if response.Options != nil {
			goal.Options = changedOptions(goal.Options, r.options(response.Options), response.Options)
		}
		if response.Properties != nil {
			goal = withChangedInputs(goal, r.properties(response.Properties))
		}
		return goal, r.err
	}
}

// changedOptions completes the options that came back with what the message cannot carry.
func changedOptions(sent, got program.Options, response *pulumirpc.TransformResourceOptions) program.Options {
	got.PropertyDependencies, got.EnvVarMappings, got.Retry = sent.PropertyDependencies, sent.EnvVarMappings, sent.Retry
	got.Version, got.DownloadURL, got.Plugin = sent.Version, sent.DownloadURL, sent.Plugin
	if sent.Plugin.Base == "" { // a parameterized package is what it was registered as
		got.Version, got.DownloadURL = response.Version, response.PluginDownloadUrl
	}
	if got.Version != sent.Version || len(response.PluginChecksums) > 0 {
		got.Plugin.Checksums = sdkPackage("", "", response.PluginChecksums).Plugin.Checksums
	}
	got.Protect, got.RetainOnDelete = changedFlag(sent.Protect, got.Protect), changedFlag(sent.RetainOnDelete, got.RetainOnDelete)
	got.DeleteBeforeReplace = changedFlag(sent.DeleteBeforeReplace, got.DeleteBeforeReplace)
	got.Import, got.ReplacementTrigger = restore(sent.Import, got.Import), restore(sent.ReplacementTrigger, got.ReplacementTrigger)
	return got
}

// changedFlag takes a change to or from true only: SDKs swap "unset" and "false" unasked.
func changedFlag(sent, got *bool) *bool {
	was, is := sent != nil && *sent, got != nil && *got
	if was == is {
		return sent
	}
	return &is
}

// withChangedInputs takes a transform's properties, and loses no dependency by it.
func withChangedInputs(goal program.Goal, got value.Value) program.Goal {
	sent := goal.Inputs
	goal.Inputs, goal.PropertyDependencies = restore(sent, got), maps.Clone(goal.PropertyDependencies)
	for _, field := range sent.Fields() {
		now := goal.Inputs.Get(field.Key)
		lost := without(sources(field.Value), sources(now))
		if len(lost) == 0 {
			continue
		}
		goal.DependsOn = slices.Concat(goal.DependsOn, lost)
		// SDKs wrap a component's whole argument for a dependency that they cannot see in it.
		if listed, has := goal.PropertyDependencies[field.Key]; has && goal.Remote {
			goal.PropertyDependencies[field.Key] = without(listed, lost)
		}
	}
	return goal
}

func (s *Server) invokeTransform(callback *pulumirpc.Callback) program.InvokeTransform {
	return func(ctx context.Context, call program.Call) (_ program.Call, err error) {
		request := &pulumirpc.TransformInvokeRequest{Token: call.Token, Options: &pulumirpc.TransformInvokeOptions{
			Provider: s.providerRef(call.Provider), Version: call.Version, PluginDownloadUrl: call.DownloadURL, PluginChecksums: encodeChecksums(call.Plugin),
		}}
		if request.Args, err = pulumiwire.Encode(call.Args.WithoutOrigins(), callbackAccepts(callback)); err != nil {
			return call, err
		}
		var response pulumirpc.TransformInvokeResponse
		if err := s.callBack(ctx, callback, request, &response); err != nil {
			return call, err
		}
		var r reader
		if response.Args != nil {
			call.Args = restore(call.Args, r.properties(response.Args))
		}
		if options := response.Options; options != nil {
			if call.Provider = r.provider(options.Provider); call.Plugin.Base == "" {
				call.Version, call.DownloadURL = options.Version, options.PluginDownloadUrl
			}
		}
		return call, r.err
	}
}
