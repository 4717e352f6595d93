package goprovider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func (p *provider) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	operation, timeout := request.Timeout()
	ctx, cancel := providers.Bound(ctx, operation, timeout, 0)
	defer cancel()
	if request.Plan == nil {
		return nil, p.delete(ctx, request.Prior)
	}
	prior, object := request.Prior, request.Plan.Object
	r, err := p.pkg.member(object.Type, false)
	if err != nil {
		return nil, err
	}
	args, planned := request.Plan.Handle.(value.Value)
	switch {
	case !planned || args.ContainsUnknown():
		return nil, errors.New("only a plan made from known inputs can be applied")
	case prior != nil && !request.Plan.Changed:
		return &object, nil
	case prior != nil && len(request.Plan.Replace) > 0:
		return nil, fmt.Errorf("%s cannot be changed in place", request.Plan.Replace[0])
	}
	made, err := call(ctx, p, true, func(ctx context.Context, config any) (thing, error) {
		if prior == nil {
			return r.create(ctx, config, args)
		}
		return r.update(ctx, config, r.split(prior), args)
	})
	if made.id == "" {
		return nil, err
	}
	if object.Outputs = join(made.args, made.state); prior == nil {
		object.ID = value.String(made.id)
		p.made.Store(objectKey{r.Token, made.id}, made.args)
	} else {
		p.made.Delete(objectKey{r.Token, made.id})
	}
	if err != nil { // the object is known to exist, whatever the error wraps
		object.Incomplete, object.Outputs, err = true, object.Outputs.With(halfMade, value.Bool(true)), errors.New(withoutDoubt(err))
	}
	return &object, err
}

type objectKey struct{ token, id string }

// overwritten reports whether a create has returned an old object's ID, and Read now finds the
// new object in its place. To delete the old one would delete its replacement.
func (p *provider) overwritten(ctx context.Context, r *resource, old thing) (bool, error) {
	args, made := p.made.Load(objectKey{r.Token, old.id})
	if !made || r.read == nil || len(changed(r.argsType, old.args, args.(value.Value))) == 0 {
		return false, nil
	}
	found, err := p.find(ctx, r, old, 0)
	return found.id != "" && len(changed(r.argsType, found.args, args.(value.Value))) == 0, err
}

func (p *provider) delete(ctx context.Context, prior *providers.Object) error {
	r, err := p.pkg.member(prior.Type, false)
	if err != nil {
		return err
	}
	if gone, err := p.overwritten(ctx, r, r.split(prior)); gone || err != nil {
		return err
	}
	_, err = call(ctx, p, true, func(ctx context.Context, config any) (any, error) {
		if err := r.remove(ctx, config, r.split(prior)); !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		return nil, nil
	})
	return err
}

// find gives a thing with no ID for one that is gone.
func (p *provider) find(ctx context.Context, r *resource, known thing, timeout time.Duration) (thing, error) {
	ctx, cancel := providers.Bound(ctx, "read", timeout, 0)
	defer cancel()
	return call(ctx, p, false, func(ctx context.Context, config any) (thing, error) {
		found, err := r.read(ctx, config, known)
		if errors.Is(err, ErrNotFound) {
			return thing{}, nil
		}
		return found, err
	})
}

func (p *provider) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	r, err := p.pkg.member(request.Prior.Type, false)
	if err != nil {
		return nil, err
	} else if r.read == nil {
		return request.Prior, nil
	}
	object, old := *request.Prior, r.split(request.Prior)
	found, err := p.find(ctx, r, old, request.Timeouts.Read)
	if err != nil || found.id == "" {
		return nil, err
	} else if found.id != old.id {
		return nil, errors.New("its Read returned an object with another ID")
	}
	for _, name := range changed(r.argsType, old.args, found.args) {
		object.Inputs, object.Outputs = revise(object.Inputs, name, found.args), revise(object.Outputs, name, found.args)
	}
	for _, name := range changed(r.resultType, old.state, found.state) {
		object.Outputs = revise(object.Outputs, name, found.state)
	}
	object.Shape = r.Outputs
	return &object, nil
}

// revise gives a property the value that was found, and keeps it secret if it was.
func revise(recorded value.Value, name string, found value.Value) value.Value {
	if found.Get(name).IsNull() {
		return recorded.Without(name)
	}
	return recorded.With(name, found.Get(name).SecretIf(recorded.Get(name).ContainsSecret()))
}

func (p *provider) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	r, err := p.pkg.member(request.Type, false)
	if err != nil {
		return nil, err
	} else if r.read == nil {
		return nil, fmt.Errorf("a %s cannot be imported or looked up: it has no Read", schema.ShortToken(r.Token))
	}
	found, err := p.find(ctx, r, r.split(&providers.Object{ID: request.ID, Outputs: request.Hints}), request.Timeouts.Read)
	if err != nil || found.id == "" {
		return nil, err
	}
	id := value.String(found.id).SecretIf(request.ID.IsSecret())
	return &providers.Object{Type: request.Type, ID: id, Inputs: found.args, Outputs: join(found.args, found.state)}, nil
}
