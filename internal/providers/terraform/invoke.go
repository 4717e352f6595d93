package terraform

import (
	"context"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/value"
)

// ValidateCall implements providers.CallValidator.
func (p *provider) ValidateCall(ctx context.Context, token string, args value.Value) error {
	_, _, err := p.validateCall(ctx, token, args)
	return err
}

// validateCall returns the function, and its arguments in raw form.
func (p *provider) validateCall(ctx context.Context, token string, args value.Value) (*function, value.Value, error) {
	f, err := p.catalog.resolveFunction(token)
	if err != nil {
		return nil, value.Null(), err
	}
	how := validation{inputs: f.schema.Inputs}
	if f.deprecated != "" {
		how.deprecated = f.schema.Token + ": " + f.deprecated
	}
	if f.result == nil {
		how.ask = func(config *tfplugin.DynamicValue) (reply, error) {
			var reply tfplugin.ValidateDataResourceConfig_Response
			return &reply, p.process.call(ctx, "ValidateDataResourceConfig",
				&tfplugin.ValidateDataResourceConfig_Request{TypeName: f.tfName, Config: config}, &reply)
		}
	}
	_, raw, err := subject{p, "", f.arguments}.validate(args, how)
	return f, raw, err
}

func (p *provider) Invoke(ctx context.Context, token string, args value.Value) (value.Value, error) {
	f, raw, err := p.validateCall(ctx, token, args)
	if err != nil {
		return value.Null(), err
	}
	s := subject{p, "", f.arguments}
	if f.result == nil {
		return s.readDataSource(ctx, f, raw)
	}
	return s.callFunction(ctx, f, raw)
}

func (s subject) readDataSource(ctx context.Context, f *function, config value.Value) (value.Value, error) {
	var reply tfplugin.ReadDataSource_Response
	if err := s.call(ctx, "ReadDataSource", &tfplugin.ReadDataSource_Request{
		TypeName: f.tfName, Config: s.shape.encode(config), ProviderMeta: s.catalog.meta, ClientCapabilities: clientCapabilities(),
	}, &reply); err != nil {
		return value.Null(), err
	}
	result, err := s.decodeFinal(reply.GetState(), "result")
	if err == nil && result.IsNull() {
		err = s.fault(problems{{text: "the data source returned nothing"}}, "result")
	}
	if err != nil {
		return value.Null(), err
	}
	return s.shape.fromRaw(result, omitNothing), nil
}

func (s subject) callFunction(ctx context.Context, f *function, arguments value.Value) (value.Value, error) {
	request := &tfplugin.CallFunction_Request{Name: f.tfName}
	for i, parameter := range f.parameters {
		argument := arguments.Get(parameter.tfName)
		if !f.variadic || i < len(f.parameters)-1 {
			request.Arguments = append(request.Arguments, parameter.typ.encode(argument))
			continue
		}
		for _, item := range argument.Items() {
			request.Arguments = append(request.Arguments, parameter.typ.elem.encode(item))
		}
	}
	var reply tfplugin.CallFunction_Response
	if err := s.process.call(ctx, "CallFunction", request, &reply); err != nil {
		return value.Null(), err
	}
	if failure := reply.GetError(); failure != nil {
		d := diag.Diagnostic{Message: failure.GetText()}
		if at := min(failure.GetFunctionArgument(), int64(len(f.parameters)-1)); failure.FunctionArgument != nil && at >= 0 {
			d.Path = value.KeyPath(f.parameters[at].name)
		}
		return value.Null(), d
	}
	s.shape = f.result
	result, err := s.decodeFinal(reply.GetResult(), "result")
	if err != nil {
		return value.Null(), err
	}
	if result = f.result.fromRaw(result, omitNothing); f.result.kind != kindObject {
		result = value.Map(value.Field{Key: resultProperty, Value: result})
	}
	return result, nil
}
