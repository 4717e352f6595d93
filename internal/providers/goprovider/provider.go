package goprovider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/flaky"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// provider is a package with one configuration.
type provider struct {
	pkg      *Package
	settings value.Value

	open context.Context // ends with Close
	shut context.CancelCauseFunc
	busy sync.RWMutex // read-locked by each call that has the configuration

	// connecting is a semaphore that guards connected, the configuration as the author's code gets it.
	connecting chan struct{}
	connected  any

	// made holds, by objectKey, the arguments of the objects that it has created.
	made sync.Map
}

var _ program.Constructor = (*provider)(nil)

func (p *Package) start() *provider {
	started := &provider{pkg: p, connecting: make(chan struct{}, 1)}
	started.open, started.shut = context.WithCancelCause(context.Background())
	return started
}

func (p *provider) PlanConfig(_ context.Context, request providers.ConfigRequest) (plan providers.ConfigPlan, err error) {
	if plan.Config, err = p.conformConfig(request.Config); err != nil || request.Prior.IsNull() {
		return plan, err
	}
	prior, _ := p.conformConfig(request.Prior) // it may have settings that are no more
	for _, name := range changed(p.pkg.configType, prior, plan.Config) {
		if p.pkg.config.Property(name).Replaces {
			plan.Replace = append(plan.Replace, value.KeyPath(name))
		}
	}
	return plan, nil
}

// conformConfig takes settings as values or, as SDKs and config files give them, as JSON text.
func (p *provider) conformConfig(config value.Value) (value.Value, error) {
	config = config.WithoutOrigins().Without("version").Without("pluginDownloadURL").Without("__internal")
	for _, field := range config.Fields() {
		property := p.pkg.config.Property(field.Key)
		if property == nil || property.Type.Kind < schema.List || field.Value.Kind() != value.KindString {
			continue
		}
		if parsed, err := value.ParseJSON([]byte(field.Value.Text())); err == nil {
			config = config.With(field.Key, parsed.MarkedLike(field.Value))
		}
	}
	conformed, problems := schema.Conform(p.pkg.config, config)
	return conformed, problems.Err()
}

func (p *provider) Configure(_ context.Context, config value.Value) (err error) {
	p.settings, err = p.conformConfig(config)
	return err
}

// connect makes the configuration when it is first needed, so that a preview alone reaches nothing.
func (p *provider) connect(ctx context.Context) (any, error) {
	select {
	case p.connecting <- struct{}{}:
		defer func() { <-p.connecting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if p.connected != nil {
		return p.connected, nil
	} else if p.settings.ContainsUnknown() {
		return nil, errors.New("its provider's configuration is unknown")
	}
	config, err := guarded(ctx, func() (any, error) {
		config := reflect.New(p.pkg.configType)
		err := govalue.Decoder{}.Decode(p.settings, config.Elem())
		if connector, is := config.Interface().(interface{ Connect(context.Context) error }); is && err == nil {
			err = connector.Connect(ctx)
		}
		return config.Interface(), err
	})
	if err != nil { // whatever it wraps, it says nothing of any object
		return nil, fmt.Errorf("the %s provider cannot connect: %v", p.pkg.Name(), err) //nolint:errorlint // see above
	}
	p.connected = config
	return config, nil
}

// call runs an author's code with the configuration. If a change is cut short, nobody knows its outcome.
func call[T any](ctx context.Context, p *provider, changes bool, code func(ctx context.Context, config any) (T, error)) (result T, err error) {
	p.busy.RLock()
	defer p.busy.RUnlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.open, func() { cancel(context.Cause(p.open)) })()
	var config any
	if err = context.Cause(p.open); err == nil {
		config, err = p.connect(ctx)
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return result, err
	}
	result, err = guarded(ctx, func() (T, error) { return code(ctx, config) })
	_, cut := errors.AsType[cutShort](err)
	if err != nil && !cut && ctx.Err() != nil {
		err, cut = fmt.Errorf("%w: %w", context.Cause(ctx), err), true
	}
	switch {
	case err == nil, errors.Is(err, providers.ErrUnknownOutcome), cut && !changes:
		return result, err
	case cut:
		return result, fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, err)
	}
	return result, flaky.Classify(err)
}

func (p *provider) Invoke(ctx context.Context, token string, args value.Value) (value.Value, error) {
	found, err := schema.ResolveFunction(p.pkg, token)
	if err != nil {
		return value.Value{}, err
	}
	args, problems := schema.Conform(found.Inputs, args)
	if problems.Err() != nil {
		return value.Value{}, problems
	} else if p.settings.ContainsUnknown() {
		return value.Unknown(), nil
	}
	return call(ctx, p, false, func(ctx context.Context, config any) (value.Value, error) {
		result, err := p.pkg.functions[found.Token].invoke(ctx, config, args)
		return result.SecretIf(args.ContainsSecret()), err
	})
}

func (p *provider) Construct(ctx context.Context, monitor program.Monitor, goal program.Goal) (program.Result, error) {
	return p.pkg.construct(ctx, link.Local{Monitor: monitor}, goal)
}

func (p *Package) construct(ctx context.Context, engine link.Engine, goal program.Goal) (program.Result, error) {
	component, err := p.member(goal.Type, true)
	if err != nil {
		return program.Result{}, err
	}
	inputs, problems := schema.Conform(component.Inputs, goal.Inputs)
	if problems.Err() != nil {
		return program.Result{}, problems
	}
	goal.Inputs = inputs
	return component.construct(ctx, engine, goal)
}

func (p *provider) Call(context.Context, program.Monitor, program.Call) (value.Value, error) {
	return value.Value{}, fmt.Errorf("the package %s has no methods", p.pkg.Name())
}

// Close cancels the calls that are running, and then closes the configuration.
func (p *provider) Close() error {
	p.shut(errors.New("the provider is closed"))
	p.busy.Lock()
	defer p.busy.Unlock()
	closer, is := p.connected.(io.Closer)
	if p.connected = nil; !is {
		return nil
	}
	_, err := guarded(p.open, func() (any, error) { return nil, closer.Close() })
	return err
}
