package plugin

import (
	"context"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// The inputs of a provider that say which plugin it is. The plugin sees only the version.
const (
	versionKey  = "version"
	internalKey = "__internal"
)

func (p *provider) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	config, err := p.checkConfig(ctx, request)
	if err != nil || request.Prior.IsNull() {
		return providers.ConfigPlan{Config: config}, err
	}
	replace, err := p.diffConfig(ctx, request.URN, request.Prior, config)
	return providers.ConfigPlan{Config: config, Replace: replace}, err
}

func (p *provider) checkConfig(ctx context.Context, request providers.ConfigRequest) (config value.Value, err error) {
	p.mu.Lock()
	checked := p.checked
	p.mu.Unlock()
	config = request.Config.WithoutOrigins()
	_, recorded := config.Lookup(internalKey)
	switch {
	case request.FromStackConfig && p.pkg.options.Dynamic:
		config = asStrings(p.stack.Config)
	case request.FromStackConfig && !recorded:
		config = asStrings(config)
	case !checked.IsNull() && checked.Identical(config):
		return checked, nil
	}
	if !recorded {
		if config, err = p.askToCheck(ctx, request, identified(config, p.pkg.options.Request)); err != nil {
			return value.Value{}, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checked.IsNull() {
		p.urn, p.checked = request.URN, config
	}
	return config, nil
}

func (p *provider) askToCheck(ctx context.Context, request providers.ConfigRequest, config value.Value) (value.Value, error) {
	wire := &encoder{accepts: pulumiwire.Accepts{Unknowns: true}}
	call := &pulumirpc.CheckRequest{
		Urn: string(request.URN), Name: request.URN.Name(), Type: request.URN.Type(),
		Olds: wire.encode(request.Prior.Without(internalKey)), News: wire.encode(config.Without(internalKey)),
	}
	if wire.err != nil {
		return value.Value{}, wire.err
	}
	reply, err := p.client.CheckConfig(ctx, call)
	if lacksConfigChecks(err) {
		return config, nil
	} else if err != nil {
		return value.Value{}, explain(err)
	}
	if err := checkFailures(reply.GetFailures()); err != nil {
		return value.Value{}, err
	}
	checked, err := pulumiwire.Decode(reply.GetInputs())
	checked = markLike(config, checked)
	for _, key := range []string{versionKey, internalKey} {
		if own, found := config.Lookup(key); found {
			checked = checked.With(key, own)
		}
	}
	return checked, err
}

// lacksConfigChecks also knows the words of old plugins that had the wrong code for it.
func lacksConfigChecks(err error) bool {
	return status.Code(err) == codes.Unimplemented || (status.Code(err) == codes.Unknown && strings.Contains(err.Error(), "Unimplemented"))
}

// asStrings spells settings as plugins get a stack's config.
func asStrings(config value.Value) value.Value {
	texts, secretKeys := pulumiwire.Config(config)
	fields := make([]value.Field, 0, len(texts))
	for key, text := range texts {
		fields = append(fields, value.Field{Key: key, Value: value.String(text).SecretIf(slices.Contains(secretKeys, key))})
	}
	return value.Map(fields...)
}

// identified adds what Pulumi records of the plugin that was asked for.
func identified(config value.Value, asked providers.Request) value.Value {
	if config.IsNull() {
		config = value.Map()
	}
	internal := value.Map()
	if asked.DownloadURL != "" {
		internal = internal.With("pluginDownloadURL", value.String(asked.DownloadURL))
	}
	for pair := range strings.SplitSeq(asked.Plugin.Checksums, ",") {
		if platform, sum, found := strings.Cut(pair, "="); found {
			internal = internal.With("pluginChecksums", internal.Get("pluginChecksums").With(platform, value.String(sum)))
		}
	}
	if base := asked.Plugin; base.Base != "" {
		internal = internal.With("name", value.String(base.Base)).With(versionKey, value.String(strings.TrimPrefix(base.BaseVersion, "v"))).
			With("parameterization", value.String(base.Parameter))
	}
	if asked.Version != "" {
		config = config.With(versionKey, value.String(strings.TrimPrefix(asked.Version, "v")))
	} else if internal.Len() == 0 {
		return config
	}
	return config.With(internalKey, internal)
}

func (p *provider) diffConfig(ctx context.Context, provider urn.URN, prior, config value.Value) ([]value.Path, error) {
	prior, config = prior.Without(internalKey), config.Without(internalKey)
	if !differ(prior.Without(versionKey), config.Without(versionKey)) {
		return nil, nil
	}
	// Some plugins replace on any difference, so they are not shown that of the version.
	if prior = prior.Without(versionKey); !config.Get(versionKey).IsNull() {
		prior = prior.With(versionKey, config.Get(versionKey))
	}
	wire := &encoder{accepts: pulumiwire.Accepts{Unknowns: true}}
	olds := wire.encode(prior)
	call := &pulumirpc.DiffRequest{Urn: string(provider), Name: provider.Name(), Type: provider.Type(), Olds: olds, OldInputs: olds, News: wire.encode(config)}
	if wire.err != nil {
		return nil, wire.err
	}
	reply, err := p.client.DiffConfig(ctx, call)
	if lacksConfigChecks(err) || (err == nil && reply.GetChanges() == pulumirpc.DiffResponse_DIFF_NONE) {
		return nil, nil
	}
	return replacePaths(reply), explain(err)
}

func (p *provider) Configure(ctx context.Context, config value.Value) error {
	if p.configUnknown = config.ContainsUnknown(); p.configUnknown {
		return nil
	}
	config = config.Without(internalKey)
	args, err := pulumiwire.Encode(config, pulumiwire.Accepts{Secrets: true, Resources: true})
	if err != nil {
		return err
	}
	texts, _ := pulumiwire.Config(config.Without(versionKey))
	variables := make(map[string]string, len(texts))
	for key, text := range texts {
		variables[p.pkg.options.Name+":config:"+key] = text
	}
	request := &pulumirpc.ConfigureRequest{
		Args: args, Variables: variables, // many plugins read only the variables
		AcceptSecrets: true, AcceptResources: true, SendsOldInputs: true, SendsOldInputsToDelete: true,
	}
	p.mu.Lock()
	if p.urn != "" {
		own, name, typ := string(p.urn), p.urn.Name(), p.urn.Type()
		request.Urn, request.Name, request.Type = &own, &name, &typ
	}
	p.mu.Unlock()
	if p.stack.ID != nil {
		request.Id = new(p.stack.ID())
	}
	reply, err := p.client.Configure(ctx, request)
	if err != nil {
		return explain(err)
	}
	p.can = abilities{preview: reply.GetSupportsPreview(), autonaming: reply.GetSupportsAutonamingConfiguration(), Accepts: pulumiwire.Accepts{
		Secrets: reply.GetAcceptSecrets(), Resources: reply.GetAcceptResources(), Outputs: reply.GetAcceptOutputs(),
	}}
	if p.greeted != nil {
		p.can = *p.greeted
	}
	return nil
}
