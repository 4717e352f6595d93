package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// cloud is a model of the world, and the package that manages it. Objects live in the account
// that the provider's config names. The inputs zone, name and on force a replacement; name is
// unique; and `in` holds the ID of an object that takes this one with it. Outputs repeat the
// inputs, and echo repeats say inside a longer text. A create with upsert makes or overwrites
// the object with that ID. With sensitive, the provider marks say as a secret. A change to license
// is unconfirmed.
type cloud struct {
	mu      sync.Mutex
	traits  providers.Traits
	source  string
	objects map[string]*thing
	serial  int
	// calls holds "VERB NAME" for each create, update, delete, read and import.
	calls []string
	// before runs ahead of each of those calls, and after behind each change. An error from
	// either is the call's.
	before, after func(call string) error
	running, peak int
	// releases serves the version that is asked for, or else the recorded one.
	releases bool
	// configuredAs holds the ID of each provider that was configured.
	configuredAs []string
	// check may refuse a plan.
	check func(providers.PlanRequest) error
	// notes are what each change notes of its progress, and reminded is the progress that has come back.
	notes, reminded []string
}

type thing struct {
	account string
	owner   urn.URN
	inputs  value.Value
}

func (c *cloud) Load(_ context.Context, request providers.Request) (providers.Package, error) {
	if version := cmp.Or(request.Version, request.Recorded.Version); c.releases && version != "" {
		return release{c, version}, nil
	}
	return c, nil
}

// release is the cloud's package in another version.
type release struct {
	*cloud
	version string
}

func (r release) Implementation() providers.Implementation {
	return providers.Implementation{Source: r.cloud.Implementation().Source, Version: r.version}
}

func (c *cloud) Implementation() providers.Implementation {
	return providers.Implementation{Source: cmp.Or(c.source, "test:cloud"), Version: "1.0.0"}
}
func (c *cloud) Traits() providers.Traits                       { return c.traits }
func (c *cloud) Schema(context.Context) (schema.Package, error) { return nil, errors.New("no schema") }
func (c *cloud) Close() error                                   { return nil }
func (c *cloud) Start(_ context.Context, options providers.StartOptions) (providers.Provider, error) {
	return &cloudProvider{cloud: c, id: options.ID}, nil
}

// idOf finds the ID of the one object that a resource made.
func (c *cloud) idOf(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, object := range c.objects {
		if object.owner.Name() == name {
			return id
		}
	}
	return ""
}

func (c *cloud) begin(verb string, u urn.URN) (call string, end func(), err error) {
	call = verb + " " + u.Name()
	c.mu.Lock()
	c.calls, c.running = append(c.calls, call), c.running+1
	c.peak = max(c.peak, c.running)
	c.mu.Unlock()
	if c.before != nil {
		err = c.before(call)
	}
	return call, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running--
	}, err
}

type cloudProvider struct {
	*cloud
	account string
	id      func() string
}

func (p *cloudProvider) PlanConfig(_ context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	planned := providers.ConfigPlan{Config: request.Config}
	if !request.Prior.IsNull() && !p.traits.ReadOnConfigChange {
		planned.Replace = value.ChangedAt(request.Prior, request.Config, value.KeyPath("account"))
	}
	return planned, nil
}

func (p *cloudProvider) Configure(_ context.Context, config value.Value) error {
	p.account = config.Get("account").Text()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.configuredAs = append(p.configuredAs, p.id())
	return nil
}

func (p *cloudProvider) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	if request.Inputs.Get("invalid").Bool() {
		return providers.Validated{}, errors.New("the inputs are invalid")
	}
	return providers.Validated{Inputs: request.Inputs}, nil
}

func objectOf(typ string, id, inputs value.Value) providers.Object {
	inputs = inputs.Revealed()
	outputs := inputs
	if said := inputs.Get("say"); said.IsUnknown() {
		outputs = outputs.With("echo", said)
	} else if !said.IsNull() {
		outputs = outputs.With("echo", value.String("you said "+said.Text()))
	}
	native := providers.Native{State: []byte(outputs.String())}
	if inputs.Get("sensitive").Bool() {
		inputs, outputs = inputs.With("say", inputs.Get("say").Secret()), outputs.With("say", inputs.Get("say").Secret())
	}
	return providers.Object{Type: typ, ID: id, Inputs: inputs, Outputs: outputs, Native: native}
}

func (p *cloudProvider) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	if p.check != nil {
		if err := p.check(request); err != nil {
			return nil, err
		}
	}
	proposal := &providers.Plan{Changed: true, Object: objectOf(request.Type, value.Unknown(), request.Inputs)}
	proposal.After = proposal.Object.Outputs
	prior := request.Prior
	if prior == nil {
		return proposal, nil
	}
	proposal.Object.ID, proposal.Before = prior.ID, prior.Outputs.Revealed()
	proposal.Changed = prior.Incomplete || request.Inputs.ContainsUnknown() || !prior.Outputs.Equal(proposal.After)
	for _, property := range []string{"zone", "name", "on"} {
		proposal.Replace = append(proposal.Replace, value.ChangedAt(prior.Outputs, request.Inputs, value.KeyPath(property))...)
	}
	if was, now := prior.Outputs.Get("volume"), request.Inputs.Get("volume"); !was.IsNull() && now.Text() < was.Text() { // it only grows
		proposal.Replace = append(proposal.Replace, value.KeyPath("volume"))
	}
	for _, path := range value.ChangedAt(prior.Outputs, request.Inputs, value.KeyPath("license")) {
		proposal.Unconfirmed = append(proposal.Unconfirmed, diag.Diagnostic{Path: path, Message: "it may take a new object"})
	}
	return proposal, nil
}

func (p *cloudProvider) Apply(_ context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	verb := "update"
	if request.Prior == nil {
		verb = "create"
	} else if request.Plan == nil {
		verb = "delete"
	}
	call, end, err := p.begin(verb, request.URN)
	defer end()
	if err != nil {
		return nil, err
	}
	for _, note := range p.notes {
		_ = request.Note([]byte(note))
	}
	object, err := p.change(request)
	if err == nil && p.after != nil {
		if err = p.after(call); errors.Is(err, providers.ErrUnknownOutcome) {
			return nil, err
		}
	}
	if object != nil && err != nil {
		object.Tainted = verb == "create"
	}
	return object, err
}

func (p *cloudProvider) change(request providers.ApplyRequest) (*providers.Object, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var id string
	if request.Prior != nil {
		if id = request.Prior.ID.Text(); p.objects[id] == nil || p.objects[id].account != p.account {
			return nil, fmt.Errorf("%s does not exist", id)
		}
	}
	if request.Plan == nil {
		p.remove(id)
		return nil, nil
	}
	inputs := request.Plan.Object.Inputs.Revealed()
	for otherID, other := range p.objects {
		if name := inputs.Get("name"); otherID != id && !name.IsNull() && name.Equal(other.inputs.Get("name")) {
			return nil, fmt.Errorf("the name %s is taken", name)
		}
	}
	if id == "" {
		id = inputs.Get("upsert").Text()
	}
	if id == "" {
		p.serial++
		id = fmt.Sprintf("things/%d", p.serial)
	}
	p.objects[id] = &thing{account: p.account, owner: request.URN, inputs: inputs}
	object := objectOf(request.Plan.Object.Type, value.String(id), inputs)
	return &object, nil
}

func (c *cloud) remove(id string) {
	delete(c.objects, id)
	for otherID, other := range c.objects {
		if other.inputs.Get("in").Text() == id {
			c.remove(otherID)
		}
	}
}

func (p *cloudProvider) find(verb string, u urn.URN, typ, id string) (*providers.Object, error) {
	_, end, err := p.begin(verb, u)
	defer end()
	p.mu.Lock()
	defer p.mu.Unlock()
	if found := p.objects[id]; err == nil && found != nil && found.account == p.account {
		object := objectOf(typ, value.String(id), found.inputs)
		return &object, nil
	}
	return nil, err
}

func (p *cloudProvider) Read(_ context.Context, request providers.ReadRequest) (*providers.Object, error) {
	p.remind(request.Progress)
	return p.find("read", request.URN, request.Prior.Type, request.Prior.ID.Text())
}

func (c *cloud) remind(progress []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if progress != nil {
		c.reminded = append(c.reminded, string(progress))
	}
}

// Investigate can tell only of a create that has noted its progress.
func (p *cloudProvider) Investigate(_ context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	if p.remind(inquiry.Progress); inquiry.Progress == nil {
		return providers.Finding{}, nil
	}
	object := objectOf(inquiry.Type, value.String(p.idOf(inquiry.URN.Name())), inquiry.Inputs)
	return providers.Finding{Object: &object, Made: true}, nil
}

// Import also takes an ID without its "things/".
func (p *cloudProvider) Import(_ context.Context, request providers.ImportRequest) (*providers.Object, error) {
	return p.find("import", request.URN, request.Type, "things/"+strings.TrimPrefix(request.ID.Text(), "things/"))
}

func (p *cloudProvider) Invoke(_ context.Context, _ string, args value.Value) (value.Value, error) {
	return args.Revealed().With("account", value.String(p.account)), nil
}
