package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

var errConfigUnknown = errors.New("its provider's configuration is unknown")

func (p *provider) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	if p.configUnknown {
		return nil, errConfigUnknown
	}
	operation, timeout := request.Timeout()
	ctx, cancel := providers.Bound(ctx, operation, timeout, providers.Grace(timeout))
	defer cancel()
	if request.Plan == nil {
		return nil, changeFailure(p.delete(ctx, request))
	}
	prior, planned := request.Prior, request.Plan.Object
	object := &providers.Object{Type: planned.Type, Inputs: planned.Inputs}
	id, properties, failure := p.change(ctx, request, false)
	if partial := detail[*pulumirpc.ErrorResourceInitFailed](failure); partial != nil {
		id, properties, failure = partial.GetId(), partial.GetProperties(), initFailure(failure, partial)
		if prior == nil && id == "" {
			return nil, failure
		}
		if object.Incomplete = true; prior != nil { // the next plan must see the change again
			object.Inputs = prior.Inputs
		}
	} else if failure != nil {
		return nil, changeFailure(failure)
	}
	outputs, unreadable := p.decode(properties, planned.Inputs)
	object.ID, object.Outputs = value.String(id), outputs
	if prior != nil {
		if object.ID = prior.ID; unreadable != nil || (object.Incomplete && outputs.Len() == 0) {
			object.Outputs = prior.Outputs
		}
	}
	return object, errors.Join(failure, unreadable)
}

// change calls Create or Update.
func (p *provider) change(ctx context.Context, request providers.ApplyRequest, preview bool) (id string, properties *structpb.Struct, err error) {
	prior, planned := request.Prior, request.Plan.Object
	wire := p.encoder()
	news := wire.encode(planned.Inputs)
	if wire.err != nil {
		return "", nil, wire.err
	}
	if prior == nil {
		reply, err := p.client.Create(ctx, &pulumirpc.CreateRequest{
			Urn: string(request.URN), Name: request.URN.Name(), Type: planned.Type,
			Properties: news, Preview: preview, Timeout: request.Timeouts.Create.Seconds(),
		})
		return reply.GetId(), reply.GetProperties(), err
	}
	ignore, _ := request.Plan.Handle.(ignored)
	call := &pulumirpc.UpdateRequest{
		Id: prior.ID.Text(), Urn: string(request.URN), Name: request.URN.Name(), Type: planned.Type,
		Olds: wire.encode(prior.Outputs), OldInputs: wire.encode(prior.Inputs), News: news,
		IgnoreChanges: ignore, Preview: preview, Timeout: request.Timeouts.Update.Seconds(),
	}
	if wire.err != nil {
		return "", nil, wire.err
	}
	reply, err := p.client.Update(ctx, call)
	return "", reply.GetProperties(), err
}

func (p *provider) delete(ctx context.Context, request providers.ApplyRequest) error {
	prior := request.Prior
	wire := p.encoder()
	call := &pulumirpc.DeleteRequest{
		Id: prior.ID.Text(), Urn: string(request.URN), Name: request.URN.Name(), Type: prior.Type,
		Properties: wire.encode(prior.Outputs), OldInputs: wire.encode(prior.Inputs), Timeout: request.Timeouts.Delete.Seconds(),
	}
	if wire.err != nil {
		return wire.err
	}
	_, err := p.client.Delete(ctx, call)
	return err
}

func changeFailure(err error) error {
	var failed *callError
	if errors.As(err, &failed) && failed.unanswered {
		return fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, err)
	}
	return explain(err)
}

// initFailure says why an object that exists is not as it should be.
func initFailure(err error, partial *pulumirpc.ErrorResourceInitFailed) error {
	if len(partial.GetReasons()) == 0 {
		return err
	}
	return errors.New(strings.Join(partial.GetReasons(), "\n"))
}
