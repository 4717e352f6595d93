package monitor

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// skipped is SKIP, which only older SDKs know.
const skipped pulumirpc.Result = 2

func (s *service) RegisterResource(ctx context.Context, request *pulumirpc.RegisterResourceRequest) (*pulumirpc.RegisterResourceResponse, error) {
	goal, err := s.decodeGoal(ctx, request)
	result, err := s.register(ctx, goal, err)
	if err != nil {
		return nil, err
	}
	response := &pulumirpc.RegisterResourceResponse{Urn: string(result.URN), Id: result.ID.Text()}
	if result.Failed {
		s.progress.toldOfFailure.Store(true)
		if response.Result = pulumirpc.Result_FAIL; !request.SupportsResultReporting {
			return nil, status.Errorf(codes.Internal, "%s failed, and this SDK is too old to go on without it", goal.Name)
		}
	} else if !s.monitor.Info().Preview && (result.Outputs.IsUnknown() || result.ID.IsUnknown()) {
		// Recent SDKs take SKIP for a failure, and older ones do not read Unknown.
		if response.Unknown = true; request.SupportsResultReporting && !s.progress.recentSDK.Load() {
			response.Result = skipped
		}
	}
	outputs := result.Outputs
	switch {
	case goal.Remote:
		response.PropertyDependencies = map[string]*pulumirpc.RegisterResourceResponse_PropertyDependencies{}
		for _, field := range outputs.Fields() {
			response.PropertyDependencies[field.Key] = &pulumirpc.RegisterResourceResponse_PropertyDependencies{Urns: urnTexts(sources(field.Value))}
		}
	case !goal.Custom:
		outputs = value.Null() // the recorded ones are the last run's
	}
	if !request.SupportsPartialValues {
		outputs = value.Map(slices.DeleteFunc(slices.Clone(outputs.Fields()), func(f value.Field) bool { return f.Value.ContainsUnknown() })...).MarkedLike(outputs)
	}
	if response.Object, err = pulumiwire.Encode(outermostSecrets(outputs), acceptsOf(request)); err != nil {
		return nil, s.fail(s.place(goal), err)
	}
	return response, nil
}

func (s *service) ReadResource(ctx context.Context, request *pulumirpc.ReadResourceRequest) (*pulumirpc.ReadResourceResponse, error) {
	var r reader
	pkg, err := s.packageOf(request)
	goal := program.Goal{
		Type: request.Type, Name: request.Name, Custom: true, Inputs: r.properties(request.Properties),
		Get: pulumiwire.DecodeText(request.Id), Locate: s.locate(request.SourcePosition),
		Options: program.Options{
			Parent: r.urn("parent", request.Parent), DependsOn: r.urns("dependsOn", request.Dependencies), Provider: r.provider(request.Provider),
			Version: pkg.Version, DownloadURL: pkg.DownloadURL, Plugin: pkg.Plugin, AdditionalSecretOutputs: request.AdditionalSecretOutputs,
		},
	}
	if request.Id == "" {
		// Some SDKs spell an ID that is not known yet this way.
		if goal.Get = value.Unknown(); !s.monitor.Info().Preview && len(goal.DependsOn) == 0 {
			err = errors.Join(err, errors.New("the ID to read is empty"))
		}
	}
	result, err := s.register(ctx, goal, errors.Join(err, r.err))
	if err != nil {
		return nil, err
	}
	properties, err := pulumiwire.Encode(outermostSecrets(result.Outputs), acceptsOf(request))
	if err != nil {
		return nil, s.fail(s.place(goal), err)
	}
	return &pulumirpc.ReadResourceResponse{
		Urn: string(result.URN), Id: result.ID.Text(), Properties: properties, Unknown: !s.monitor.Info().Preview && result.Outputs.IsUnknown(),
	}, nil
}

// register hands the engine a goal, unless decoding it found problems.
func (s *Server) register(ctx context.Context, goal program.Goal, problems error) (program.Result, error) {
	done, err := s.progress.declare()
	defer done()
	if err := errors.Join(problems, err); err != nil {
		s.monitor.Protect(goal.Inputs)
		return program.Result{}, s.fail(s.place(goal), err)
	}
	if goal.Type == urn.StackType {
		s.progress.rooted.Store(true)
	}
	return s.monitor.Register(ctx, goal)
}

func (s *service) RegisterResourceOutputs(ctx context.Context, request *pulumirpc.RegisterResourceOutputsRequest) (*emptypb.Empty, error) {
	var r reader
	resource, outputs := r.urn("outputs", request.Urn), r.properties(request.Outputs)
	if r.err == nil {
		r.err = s.monitor.RegisterOutputs(context.WithoutCancel(ctx), resource, outputs)
	}
	switch {
	case r.err != nil && s.Muted():
		return nil, program.ErrStopped
	case r.err != nil:
		return nil, s.fail(diag.Diagnostic{URN: resource}, r.err)
	case resource.QualifiedType() == urn.StackType:
		s.progress.exported.Store(true)
	}
	return &emptypb.Empty{}, nil
}

func (s *Server) decodeGoal(ctx context.Context, request *pulumirpc.RegisterResourceRequest) (program.Goal, error) {
	var r reader
	goal := program.Goal{
		Type: request.Type, Name: request.Name, Custom: request.Custom, Remote: request.Remote,
		Inputs: r.properties(request.Object), Options: r.options(optionsOf(ctx, request)), Locate: s.locate(request.SourcePosition),
	}
	pkg, err := s.packageOf(request)
	goal.Version, goal.DownloadURL, goal.Plugin = pkg.Version, pkg.DownloadURL, pkg.Plugin
	goal.Parent, goal.EnvVarMappings = r.urn("parent", request.Parent), request.EnvVarMappings
	switch {
	case urn.IsProviderType(goal.Type):
		liftProviderOptions(&goal)
	case goal.Type == urn.StackReferenceType:
		goal.Get = goal.Inputs.Get("name")
	}
	goal.PropertyDependencies = map[string][]urn.URN{}
	for key, dependencies := range request.PropertyDependencies {
		goal.PropertyDependencies[key] = r.urns("the dependencies of "+key, dependencies.GetUrns())
	}
	if len(request.PropertyDependencies) == 0 && !goal.Remote {
		for _, field := range goal.Inputs.Fields() {
			goal.PropertyDependencies[field.Key] = goal.DependsOn
		}
	}
	for _, callback := range request.Transforms {
		goal.Transforms = append(goal.Transforms, s.transform(callback))
	}
	if len(request.StateMigrations) > 0 {
		r.note("stateMigrations", errors.New("this option is not supported"))
	}
	return goal, errors.Join(err, r.err)
}

// optionsOf gathers a request's options in the message that transforms use.
func optionsOf(ctx context.Context, request *pulumirpc.RegisterResourceRequest) *pulumirpc.TransformResourceOptions {
	options := &pulumirpc.TransformResourceOptions{
		DependsOn: request.Dependencies, Protect: request.Protect, IgnoreChanges: request.IgnoreChanges, ReplaceOnChanges: request.ReplaceOnChanges,
		Provider: request.Provider, Providers: request.Providers, CustomTimeouts: request.CustomTimeouts, RetainOnDelete: request.RetainOnDelete,
		DeletedWith: request.DeletedWith, AdditionalSecretOutputs: request.AdditionalSecretOutputs, Hooks: request.Hooks, Import: request.ImportId,
		HideDiff: request.HideDiffs, ReplaceWith: request.ReplaceWith, ReplacementTrigger: request.ReplacementTrigger,
	}
	if request.DeleteBeforeReplaceDefined || request.DeleteBeforeReplace {
		options.DeleteBeforeReplace = &request.DeleteBeforeReplace
	}
	for _, text := range request.AliasURNs {
		options.Aliases = append(options.Aliases, &pulumirpc.Alias{Alias: &pulumirpc.Alias_Urn{Urn: text}})
	}
	for _, alias := range request.Aliases {
		// Node SDKs that do not set AliasSpecs have "no parent" and "the same parent" swapped.
		if spec := alias.GetSpec(); spec != nil && !request.AliasSpecs && fromNode(ctx) && spec.GetParentUrn() == "" {
			if _, explicit := spec.Parent.(*pulumirpc.Alias_Spec_NoParent); explicit {
				spec.Parent = nil
			} else {
				spec.Parent = &pulumirpc.Alias_Spec_NoParent{NoParent: true}
			}
		}
		options.Aliases = append(options.Aliases, alias)
	}
	return options
}

func fromNode(ctx context.Context) bool {
	return calledBy(ctx, "grpc-node-js/") || slices.Contains(metadata.ValueFromIncomingContext(ctx, "pulumi-runtime"), "nodejs")
}

func acceptsOf(request interface {
	GetAcceptSecrets() bool
	GetAcceptResources() bool
	GetAcceptsByteString() bool
}) pulumiwire.Accepts {
	return pulumiwire.Accepts{Secrets: request.GetAcceptSecrets(), Resources: request.GetAcceptResources(), ByteStrings: request.GetAcceptsByteString(), Unknowns: true}
}

// place names a goal in a diagnostic.
func (s *Server) place(goal program.Goal) diag.Diagnostic {
	info := s.monitor.Info()
	return diag.Diagnostic{URN: urn.New(info.Stack, info.Project, goal.Parent, goal.Type, goal.Name), Pos: goal.Locate(nil)}
}

func (s *Server) locate(position *pulumirpc.SourcePosition) func(value.Path) diag.Pos {
	return func(value.Path) diag.Pos {
		uri, err := url.Parse(position.GetUri())
		if err != nil || uri.Scheme != "file" {
			return diag.Pos{}
		}
		file := filepath.FromSlash(uri.Path)
		if trimmed := strings.TrimPrefix(file, string(filepath.Separator)); filepath.VolumeName(trimmed) != "" {
			file = trimmed
		}
		if relative, err := filepath.Rel(s.dir, file); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
		return diag.Pos{File: file, Line: max(int(position.Line), 0), Column: max(int(position.Column), 0)}
	}
}
