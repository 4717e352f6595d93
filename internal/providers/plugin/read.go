package plugin

import (
	"context"
	"fmt"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func (p *provider) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	object, err := p.read(ctx, request.URN, *request.Prior, request.Timeouts.Read)
	if object == nil {
		return nil, err
	}
	if object.Inputs.IsNull() {
		object.Inputs = request.Prior.Inputs
	}
	return object, err
}

// Import leaves it to the Plan that follows to check the program's inputs against those read,
// which is how a generated name or a default carries over.
func (p *provider) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	hints := request.Hints.WithoutOrigins()
	object, err := p.read(ctx, request.URN, providers.Object{Type: request.Type, ID: request.ID, Inputs: hints, Outputs: hints}, request.Timeouts.Read)
	if object != nil && object.Inputs.IsNull() {
		if hints.IsNull() {
			return nil, fmt.Errorf("%s cannot import this type: it does not tell an object's inputs", p.label)
		}
		object.Inputs = hints
	}
	return object, err
}

// read returns an object whose Inputs are null if the plugin gives none.
func (p *provider) read(ctx context.Context, resource urn.URN, known providers.Object, timeout time.Duration) (*providers.Object, error) {
	if p.configUnknown {
		return nil, errConfigUnknown
	}
	wire := p.encoder()
	call := &pulumirpc.ReadRequest{Id: known.ID.Text(), Urn: string(resource), Name: resource.Name(), Type: known.Type, Timeout: timeout.Seconds()}
	if call.Properties = wire.encode(known.Outputs); !known.Inputs.IsNull() { // plugins tell an import by their absence
		call.Inputs = wire.encode(known.Inputs)
	}
	if wire.err != nil {
		return nil, wire.err
	}
	ctx, cancel := providers.Bound(ctx, "read", timeout, providers.Grace(timeout))
	defer cancel()
	reply, err := p.client.Read(ctx, call)
	partial := detail[*pulumirpc.ErrorResourceInitFailed](err)
	switch {
	case partial.GetId() != "" && partial.GetProperties() != nil:
		p.stack.Log(diag.Diagnostic{Severity: diag.Warning, URN: resource, Message: "it is unhealthy: " + initFailure(err, partial).Error()})
		reply = &pulumirpc.ReadResponse{Id: partial.GetId(), Properties: partial.GetProperties(), Inputs: partial.GetInputs()}
	case err != nil:
		return nil, explain(err)
	case reply.GetId() == "":
		return nil, nil
	}
	object := &providers.Object{Type: known.Type, ID: value.String(reply.GetId()).SecretIf(known.ID.IsSecret()), Incomplete: partial != nil}
	if object.Outputs, err = p.decode(reply.GetProperties(), known.Outputs); err != nil {
		return nil, err
	}
	if reply.GetInputs() != nil {
		if object.Inputs, err = p.decode(reply.GetInputs(), known.Inputs); err != nil {
			return nil, err
		}
	}
	return object, nil
}
