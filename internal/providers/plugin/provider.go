package plugin

import (
	"context"
	"fmt"
	"sync"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/program/monitor"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/autonaming"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// provider is a plugin's process with one configuration.
type provider struct {
	*process
	pkg    *pluginPackage
	stack  providers.StartOptions
	naming autonaming.Rules

	// Configure sets these. While the configuration is unknown, the plugin is not called.
	can           abilities
	configUnknown bool

	mu sync.Mutex
	// urn and checked come from the first PlanConfig.
	urn     urn.URN
	checked value.Value
	// server is the monitor that components call, once one has been asked for.
	server *monitor.Server
	closed bool
}

// Validate leaves the inputs to Plan: a plugin checks them only once it is configured, and
// against the prior ones.
func (*provider) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	return providers.Validated{Inputs: request.Inputs}, nil
}

func (p *provider) Invoke(ctx context.Context, token string, args value.Value) (value.Value, error) {
	if p.configUnknown {
		return value.Unknown(), nil
	}
	wire := p.encoder()
	request := &pulumirpc.InvokeRequest{Tok: token, Args: wire.encode(args)}
	if wire.err != nil {
		return value.Value{}, wire.err
	}
	reply, err := p.client.Invoke(ctx, request)
	if err != nil {
		return value.Value{}, explain(err)
	}
	if err := checkFailures(reply.GetFailures()); err != nil {
		return value.Value{}, err
	}
	result, err := p.decode(reply.GetReturn(), value.Null())
	if !p.can.Secrets && args.ContainsSecret() {
		for _, field := range result.Fields() {
			result = result.With(field.Key, field.Value.Secret())
		}
	}
	return result, err
}

func (p *provider) Close() error {
	p.stop()
	p.mu.Lock()
	server := p.server
	p.server, p.closed = nil, true
	p.mu.Unlock()
	if server != nil {
		return server.Close()
	}
	return nil
}

// encoder converts the maps of one request, and keeps the first failure.
type encoder struct {
	accepts pulumiwire.Accepts
	err     error
}

func (p *provider) encoder() *encoder {
	accepts := p.can.Accepts
	accepts.Outputs, accepts.Unknowns = false, true // only components take outputs
	return &encoder{accepts: accepts}
}

func (e *encoder) encode(v value.Value) *structpb.Struct {
	encoded, err := pulumiwire.Encode(v, e.accepts)
	if e.err == nil {
		e.err = err
	}
	return encoded
}

// decode reads a plugin's answer to sent, and puts back the secret marks that it was spared.
func (p *provider) decode(encoded *structpb.Struct, sent value.Value) (value.Value, error) {
	decoded, err := pulumiwire.Decode(encoded)
	if err != nil {
		return value.Map(), fmt.Errorf("%s returned a value that cannot be read: %w", p.label, err)
	}
	if decoded = decoded.WithoutOrigins(); p.can.Secrets {
		return decoded, nil
	}
	return markLike(sent, decoded), nil
}

// markLike marks the entries of got whose namesakes in sent hold a secret.
func markLike(sent, got value.Value) value.Value {
	if sent.Kind() != value.KindMap || got.Kind() != value.KindMap {
		return got.SecretIf(sent.ContainsSecret())
	}
	for _, field := range sent.Fields() {
		entry, found := got.Lookup(field.Key)
		switch {
		case found && (sent.IsSecret() || field.Value.IsSecret()):
			got = got.With(field.Key, entry.Secret())
		case found && field.Value.ContainsSecret():
			got = got.With(field.Key, markLike(field.Value, entry))
		}
	}
	return got
}
