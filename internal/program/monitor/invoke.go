package monitor

import (
	"context"
	"errors"
	"fmt"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const getResourceToken = "pulumi:pulumi:getResource"

// Invoke leaves a function's failure to the program, which may expect it.
func (s *service) Invoke(ctx context.Context, request *pulumirpc.ResourceInvokeRequest) (*pulumirpc.ResourceInvokeResponse, error) {
	var r reader
	pkg, err := s.packageOf(request)
	call := program.Call{
		Token: request.Tok, Args: r.properties(request.Args), Parent: r.urn("parent", request.Parent), Provider: r.provider(request.Provider),
		Version: pkg.Version, DownloadURL: pkg.DownloadURL, Plugin: pkg.Plugin, DependsOn: r.urns("dependsOn", request.DependsOn),
	}
	accepts := pulumiwire.Accepts{Secrets: true, Resources: request.AcceptResources, ByteStrings: request.AcceptsByteString, Unknowns: true}
	var result value.Value
	switch err = errors.Join(err, r.err); {
	case err != nil:
	case call.Token == getResourceToken:
		accepts.Resources = true
		result, err = s.getResource(urn.URN(call.Args.Get("urn").Text()))
	default:
		result, err = s.monitor.Invoke(ctx, call)
	}
	response := &pulumirpc.ResourceInvokeResponse{Unknown: result.IsUnknown()}
	if err == nil {
		response.Return, err = pulumiwire.Encode(outermostSecrets(result), accepts)
	}
	if err != nil {
		return nil, fmt.Errorf("invocation of %s returned an error: %w", call.Token, err)
	}
	return response, nil
}

// getResource revives a reference.
func (s *Server) getResource(resource urn.URN) (value.Value, error) {
	found, declared := s.monitor.Lookup(resource)
	if !declared {
		return value.Value{}, fmt.Errorf("unknown resource %s", resource)
	}
	if found.Outputs.IsUnknown() {
		found.Outputs = value.Map()
	}
	return value.MapOf(map[string]value.Value{
		"urn": value.String(string(found.URN)), "id": value.String(found.ID.Text()),
		"provider": value.String(found.Provider.String()), "state": found.Outputs,
	}), nil
}

// Call fails the run if the method does: it may have declared half of its resources.
func (s *service) Call(ctx context.Context, request *pulumirpc.ResourceCallRequest) (*pulumirpc.CallResponse, error) {
	done, late := s.progress.declare()
	defer done()
	call, err := s.decodeCall(request)
	var result value.Value
	if err = errors.Join(err, late); err == nil {
		result, err = s.monitor.Call(ctx, call)
	}
	response := &pulumirpc.CallResponse{ReturnDependencies: map[string]*pulumirpc.CallResponse_ReturnDependencies{}}
	if err == nil {
		response.Return, err = pulumiwire.Encode(outermostSecrets(result), pulumiwire.Accepts{Secrets: true, Resources: true, ByteStrings: request.AcceptsByteString, Unknowns: true})
	}
	if err != nil {
		at := diag.Diagnostic{URN: call.Args.Get("__self__").Ref().URN, Pos: s.locate(request.SourcePosition)(nil)}
		return nil, s.fail(at, err)
	}
	for _, field := range result.Fields() {
		response.ReturnDependencies[field.Key] = &pulumirpc.CallResponse_ReturnDependencies{Urns: urnTexts(sources(field.Value.MarkedLike(result)))}
	}
	return response, nil
}

func (s *Server) decodeCall(request *pulumirpc.ResourceCallRequest) (program.Call, error) {
	var r reader
	pkg, err := s.packageOf(request)
	call := program.Call{
		Token: request.Tok, Args: r.properties(request.Args), Provider: r.provider(request.Provider),
		Version: pkg.Version, DownloadURL: pkg.DownloadURL, Plugin: pkg.Plugin,
	}
	for key, dependencies := range request.ArgDependencies {
		// An argument that shows where its dependencies are keeps its shape.
		if argument, given := call.Args.Lookup(key); given && len(argument.Resources()) == 0 {
			call.Args = call.Args.With(key, dependingOn(argument, r.urns("the dependencies of "+key, dependencies.GetUrns())))
		}
	}
	if self := call.Args.Get("__self__").Ref().URN; urn.IsProviderType(call.Token) {
		call.Provider = self
	} else if call.Provider == "" && self != "" {
		found, _ := s.monitor.Lookup(self)
		call.Provider = found.Provider.URN
	}
	return call, errors.Join(err, r.err)
}
