package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

const thingType = "cloud:index:Thing"

var (
	// references hold IDs. An object cannot name one that is missing, and keeps what it names from
	// being deleted, except that it goes with the one that it is `in`.
	references = []string{"on", "about", "in"}
	// fixed properties cannot be updated. A name is unique within its account.
	fixed = []string{"zone", "name", "on", "in"}
)

// object is a real thing. Its input `who` is the serial of the wish that it was made for.
type object struct {
	id, account string
	inputs      value.Value
	// run made it, and foreign says that someone else did.
	run     *attempt
	foreign bool
	// recorded says that the state has had it. releasable says that the user has allowed the
	// state to let go of it, and released that it has.
	recorded, releasable, released bool
}

func (o *object) get(property string) string { return o.inputs.Get(property).Text() }

// refusal is the cloud's answer to a call that breaks its rules.
type refusal struct {
	rule string
	// subject is the object of the call, and other the one in its way, through property.
	subject, other *object
	property       string
}

const (
	nameTaken = "has the name of"
	inUse     = "is in use by"
	missing   = "needs the missing"
)

func (r *refusal) Error() string {
	return fmt.Sprintf("the cloud refuses: %s %s %s %s", r.subject.id, r.rule, r.other.id, r.property)
}

func (w *world) sortedObjects() (all []*object) {
	for _, id := range slices.Sorted(maps.Keys(w.objects)) {
		all = append(all, w.objects[id])
	}
	return all
}

func (w *world) newID(who string) string {
	w.serial++
	return fmt.Sprintf("%s#%03d", who, w.serial)
}

// write creates or updates an object.
func (w *world) write(next *object) *refusal {
	for _, property := range references {
		if id := next.get(property); id != "" && w.objects[id] == nil {
			return &refusal{missing, next, &object{id: id}, property}
		}
	}
	for _, other := range w.objects {
		if name := next.get("name"); name != "" && other.id != next.id && other.account == next.account && other.get("name") == name {
			return &refusal{nameTaken, next, other, "name"}
		}
	}
	w.objects[next.id] = next
	return nil
}

// contents lists an object and all that is in it.
func (w *world) contents(container *object) []*object {
	all := []*object{container}
	for _, other := range w.objects {
		if other.get("in") == container.id {
			all = append(all, w.contents(other)...)
		}
	}
	return all
}

// erase deletes an object with its contents, and returns those.
func (w *world) erase(target *object) ([]*object, *refusal) {
	going := w.contents(target)
	for _, other := range w.sortedObjects() {
		for _, property := range references {
			if used := w.objects[other.get(property)]; slices.Contains(going, used) && !slices.Contains(going, other) {
				return nil, &refusal{inUse, used, other, property}
			}
		}
	}
	for _, gone := range going {
		delete(w.objects, gone.id)
	}
	return going, nil
}

// cloud is the package that manages a world's objects.
type cloud struct{ *world }

func (c cloud) Load(context.Context, providers.Request) (providers.Package, error) { return c, nil }
func (c cloud) Schema(context.Context) (schema.Package, error)                     { return nil, errors.New("no schema") }
func (c cloud) Close() error                                                       { return nil }

func (c cloud) Implementation() providers.Implementation {
	return providers.Implementation{Source: "test:cloud", Version: "1.0.0"}
}

func (c cloud) Traits() providers.Traits {
	return providers.Traits{DeleteFirst: c.likeTerraform, ReadOnConfigChange: c.likeTerraform}
}

func (c cloud) Start(context.Context, providers.StartOptions) (providers.Provider, error) {
	return &provider{cloud: c}, nil
}

type provider struct {
	cloud
	account string
}

func (p *provider) PlanConfig(_ context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	planned := providers.ConfigPlan{Config: request.Config}
	if !request.Prior.IsNull() && !p.likeTerraform {
		planned.Replace = value.ChangedAt(request.Prior, request.Config, value.KeyPath("account"))
	}
	return planned, nil
}

func (p *provider) Configure(_ context.Context, config value.Value) error {
	p.account = config.Get("account").Text()
	return nil
}

func (p *provider) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	return providers.Validated{Inputs: request.Inputs}, nil
}

func (p *provider) Invoke(context.Context, string, value.Value) (value.Value, error) {
	return value.Value{}, errors.New("no functions")
}

func described(id, inputs value.Value) *providers.Object {
	inputs = inputs.Revealed().WithoutOrigins()
	return &providers.Object{Type: thingType, ID: id, Inputs: inputs, Outputs: inputs}
}

func (p *provider) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	proposal := &providers.Plan{Changed: true, Object: *described(value.Unknown(), request.Inputs)}
	proposal.After = proposal.Object.Outputs
	if prior := request.Prior; prior != nil {
		proposal.Object.ID, proposal.Before = prior.ID, prior.Outputs.Revealed()
		proposal.Changed = prior.Incomplete || request.Inputs.ContainsUnknown() || !prior.Outputs.Equal(proposal.After)
		for _, property := range fixed {
			proposal.Replace = append(proposal.Replace, value.ChangedAt(prior.Outputs, request.Inputs, value.KeyPath(property))...)
		}
	}
	return proposal, nil
}

func (p *provider) Apply(_ context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	struck := p.run.strikes(changeFaults)
	switch struck {
	case refusedCall:
		p.logf("    %s: %s", request.URN.Name(), struck)
		return nil, errInjected
	case lostRequest:
		p.logf("    %s: %s", request.URN.Name(), struck)
		return nil, providers.ErrUnknownOutcome
	case cancelled:
		p.run.cancel()
	}
	result, refused := p.change(request)
	p.checkTracked()
	switch {
	case refused != nil:
		p.logf("    %v", refused)
		p.run.refusals = append(p.run.refusals, refused)
		return nil, refused
	case struck == lostResponse, struck == halfDone && result == nil:
		return nil, providers.ErrUnknownOutcome
	case struck == halfDone:
		result.Tainted = request.Prior == nil && p.likeTerraform
		return result, errInjected
	}
	return result, nil
}

func (p *provider) change(request providers.ApplyRequest) (*providers.Object, *refusal) {
	if request.Prior == nil {
		made := &object{account: p.account, inputs: request.Plan.Object.Inputs.Revealed(), run: p.run}
		made.id = p.newID(made.get("who"))
		p.logf("    create %s %s", made.id, made.inputs)
		p.checkCreate(made)
		return described(value.String(made.id), made.inputs), p.write(made)
	}
	id := request.Prior.ID.Text()
	target := p.objects[id]
	if target != nil && target.account != p.account {
		target = nil
	}
	switch {
	case request.Plan == nil && target == nil:
		p.logf("    delete %s, which is gone", id)
		return nil, nil
	case target == nil:
		return nil, &refusal{missing, &object{id: id}, &object{id: id}, ""}
	case request.Plan == nil:
		p.logf("    delete %s", id)
		gone, refused := p.erase(target)
		p.checkDelete(gone)
		return nil, refused
	}
	next := *target
	next.inputs = request.Plan.Object.Inputs.Revealed()
	p.logf("    update %s %s", id, next.inputs)
	return described(value.String(id), next.inputs), p.write(&next)
}

func (p *provider) find(id value.Value) (*providers.Object, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run.strikes(readFaults) != "" {
		return nil, errInjected
	}
	found := p.objects[id.Text()]
	if found == nil {
		return nil, nil
	} else if found.account != p.account {
		// New config that does not find an object gives it up, with a warning.
		found.releasable = found.releasable || p.likeTerraform
		return nil, nil
	}
	return described(value.String(found.id), found.inputs), nil
}

func (p *provider) Read(_ context.Context, request providers.ReadRequest) (*providers.Object, error) {
	return p.find(request.Prior.ID)
}

func (p *provider) Import(_ context.Context, request providers.ImportRequest) (*providers.Object, error) {
	return p.find(request.ID)
}
