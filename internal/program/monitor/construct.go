package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Construct has a plugin declare a component through this Server. An error of the call itself
// wraps its gRPC status.
func (s *Server) Construct(ctx context.Context, client pulumirpc.ResourceProviderClient, goal program.Goal, accepts pulumiwire.Accepts) (program.Result, error) {
	if !accepts.Secrets {
		return program.Result{}, errors.New("its plugin does not accept secrets, which one that makes components must")
	}
	accepts.Unknowns = true
	request, err := s.constructRequest(goal, accepts)
	if err != nil {
		return program.Result{}, err
	}
	response, err := client.Construct(ctx, request)
	if err != nil {
		return program.Result{}, s.pluginError(ctx, err)
	}
	var r reader
	result := program.Result{URN: r.urn("the component's URN", response.Urn), Outputs: r.properties(response.State)}
	result.Outputs = withDependencies(&r, result.Outputs, response.StateDependencies)
	if r.err == nil && result.URN == "" {
		return program.Result{}, errors.New("its plugin returned no component")
	}
	return result, r.err
}

func (s *Server) constructRequest(goal program.Goal, accepts pulumiwire.Accepts) (*pulumirpc.ConstructRequest, error) {
	inputs, err := pulumiwire.Encode(secretsAsOutputs(goal.Inputs), accepts)
	if err != nil {
		return nil, err
	}
	o, err := s.encodeOptions(goal.Options, accepts)
	if err != nil {
		return nil, err
	}
	info := s.monitor.Info()
	if goal.Parent == "" {
		goal.Parent = urn.Root(info.Stack, info.Project)
	}
	request := &pulumirpc.ConstructRequest{
		Organization: info.Organization, Project: info.Project, Stack: info.Stack, DryRun: info.Preview, Parallel: Parallel(info),
		MonitorEndpoint: s.address, AcceptsOutputValues: true,
		Type: goal.Type, Name: goal.Name, Parent: string(goal.Parent), Inputs: inputs,
		InputDependencies: map[string]*pulumirpc.ConstructRequest_PropertyDependencies{},
		Dependencies:      urnTexts(union(goal.DependsOn, sources(goal.Inputs))),
		Providers:         o.Providers, Protect: o.Protect, AdditionalSecretOutputs: o.AdditionalSecretOutputs, Aliases: o.Aliases,
		DeletedWith: o.DeletedWith, DeleteBeforeReplace: o.DeleteBeforeReplace, RetainOnDelete: o.RetainOnDelete,
		IgnoreChanges: o.IgnoreChanges, ReplaceOnChanges: o.ReplaceOnChanges, ReplaceWith: o.ReplaceWith, ReplacementTrigger: o.ReplacementTrigger,
	}
	request.Config, request.ConfigSecretKeys = pulumiwire.Config(info.Config)
	if goal.Provider != "" {
		request.Providers[urn.Package(goal.Provider.Type())] = o.Provider
	}
	for _, field := range goal.Inputs.Fields() {
		dependencies := union(goal.PropertyDependencies[field.Key], sources(field.Value.MarkedLike(goal.Inputs)))
		request.InputDependencies[field.Key] = &pulumirpc.ConstructRequest_PropertyDependencies{Urns: urnTexts(dependencies)}
	}
	if t := o.CustomTimeouts; t != nil {
		request.CustomTimeouts = &pulumirpc.ConstructRequest_CustomTimeouts{Create: t.Create, Update: t.Update, Delete: t.Delete, Read: t.Read}
	}
	if h := o.Hooks; h != nil {
		request.ResourceHooks = &pulumirpc.ConstructRequest_ResourceHooksBinding{
			BeforeCreate: h.BeforeCreate, AfterCreate: h.AfterCreate, BeforeUpdate: h.BeforeUpdate, AfterUpdate: h.AfterUpdate,
			BeforeDelete: h.BeforeDelete, AfterDelete: h.AfterDelete, OnError: h.OnError,
		}
	}
	return request, nil
}

// Call has a plugin run a method, which may declare resources through this Server.
func (s *Server) Call(ctx context.Context, client pulumirpc.ResourceProviderClient, call program.Call, accepts pulumiwire.Accepts) (value.Value, error) {
	accepts.Unknowns = true
	args, err := pulumiwire.Encode(secretsAsOutputs(call.Args), accepts)
	if err != nil {
		return value.Value{}, err
	}
	info := s.monitor.Info()
	request := &pulumirpc.CallRequest{
		Organization: info.Organization, Project: info.Project, Stack: info.Stack, DryRun: info.Preview, Parallel: Parallel(info),
		MonitorEndpoint: s.address, AcceptsOutputValues: true,
		Tok: call.Token, Args: args, ArgDependencies: map[string]*pulumirpc.CallRequest_ArgumentDependencies{},
	}
	request.Config, request.ConfigSecretKeys = pulumiwire.Config(info.Config)
	for _, field := range call.Args.Fields() {
		request.ArgDependencies[field.Key] = &pulumirpc.CallRequest_ArgumentDependencies{Urns: urnTexts(sources(field.Value))}
	}
	response, err := client.Call(ctx, request)
	if err != nil {
		return value.Value{}, s.pluginError(ctx, err)
	}
	var r reader
	for _, failure := range response.Failures {
		r.note(call.Token, propertyProblem(failure.Property, failure.Reason))
	}
	result := withDependencies(&r, r.properties(response.Return), response.ReturnDependencies)
	return result, r.err
}

// withDependencies gives each of a map's entries the dependencies that it does not show yet.
func withDependencies[T interface{ GetUrns() []string }](r *reader, properties value.Value, byKey map[string]T) value.Value {
	fields := slices.Clone(properties.Fields())
	for i, field := range fields {
		if dependencies, listed := byKey[field.Key]; listed {
			fields[i].Value = dependingOn(field.Value, r.urns("the dependencies of "+field.Key, dependencies.GetUrns()))
		}
	}
	return value.Map(fields...).MarkedLike(properties)
}

func propertyProblem(property, reason string) diag.Diagnostic {
	path, err := value.ParsePath(property)
	if err != nil && property != "" {
		path = value.KeyPath(property)
	}
	return diag.Diagnostic{Path: path, Message: reason}
}

// rpcError shows a status without gRPC's own words.
type rpcError struct{ error }

func (e rpcError) Error() string { return status.Convert(e.error).Message() }
func (e rpcError) Unwrap() error { return e.error }

func (s *Server) pluginError(ctx context.Context, err error) error {
	if s.Muted() || ctx.Err() != nil {
		return program.ErrStopped
	}
	problems := []error{rpcError{err}}
	for _, detail := range status.Convert(err).Details() {
		if invalid, ok := detail.(*pulumirpc.InputPropertiesError); ok {
			for _, property := range invalid.Errors {
				problems = append(problems, propertyProblem(property.PropertyPath, property.Reason))
			}
		}
	}
	switch {
	case problems[0].Error() != "":
		return errors.Join(problems...)
	case len(problems) > 1:
		return errors.Join(problems[1:]...)
	}
	return fmt.Errorf("its plugin failed: %w", err)
}
