package goprovider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/schema/pulumischema"
	"github.com/corbel-iac/corbel/internal/secret"
)

// Case is what provider.Case is made of.
type Case struct {
	Type    string
	Config  any
	Args    any
	Changes []any
	Refused []any
}

// Conform takes real objects through their lives, and lists where the package breaks the rules.
func (p *Package) Conform(ctx context.Context, cases []Case) []string {
	problems, tried := p.undocumented(), map[string]bool{}
	text, err := pulumischema.Marshal(p, p.definition.Version)
	if err == nil {
		_, err = pulumischema.Parse(text)
	}
	if err != nil {
		problems = append(problems, "its schema is not valid: "+err.Error())
	}
	for _, c := range cases {
		r, err := p.member(c.Type, false)
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		tried[r.Token] = true
		t := &trial{ctx: ctx, provider: p.start(), resource: r}
		t.run(c)
		problems = append(problems, t.problems...)
	}
	for _, token := range p.Resources() {
		if !tried[token] && !p.resources[token].Component {
			problems = append(problems, token+" has no case")
		}
	}
	return problems
}

func (p *Package) undocumented() (problems []string) {
	var walk func(place string, t *schema.Type)
	walk = func(place string, t *schema.Type) {
		if t == nil {
			return
		}
		walk(place, t.Elem)
		for _, property := range t.Properties {
			if property.Description == "" {
				problems = append(problems, fmt.Sprintf("%s.%s has no doc tag", place, property.Name))
			}
			walk(place+"."+property.Name, property.Type)
		}
	}
	member := func(token, doc string, inputs, outputs *schema.Type) {
		if doc == "" {
			problems = append(problems, token+" has no Doc")
		}
		walk(token, inputs)
		walk(token, outputs)
	}
	walk("config", p.config)
	for _, token := range p.Resources() {
		member(token, p.resources[token].doc, p.resources[token].Inputs, p.resources[token].state)
	}
	for _, token := range p.Functions() {
		member(token, p.functions[token].doc, p.functions[token].Inputs, p.functions[token].Outputs)
	}
	return problems
}

// trial is one case.
type trial struct {
	ctx      context.Context
	provider *provider
	resource *resource
	secrets  secret.Set
	// live are the objects that have been made and not deleted.
	live     []*providers.Object
	problems []string
}

// passes notes an error, and reports whether there was none.
func (t *trial) passes(step string, err error) bool {
	if err != nil {
		t.problems = append(t.problems, t.secrets.Mask(fmt.Sprintf("%s: %s: %v", t.resource.Token, step, err)))
	}
	return err == nil
}

func (t *trial) run(c Case) {
	defer func() {
		t.ctx = context.WithoutCancel(t.ctx)
		for _, object := range t.live {
			t.passes("cleaning up "+object.ID.Text(), t.provider.delete(t.ctx, object))
		}
		t.passes("close", t.provider.Close())
	}()
	config, err := govalue.Encoder{}.Encode(c.Config)
	if err == nil {
		err = t.provider.Configure(t.ctx, config)
	}
	if t.secrets.Add(t.provider.settings); !t.passes("its config", err) {
		return
	}
	for i, args := range c.Refused {
		t.passes(fmt.Sprintf("Refused[%d]", i), t.refuses(args))
	}
	object, err := t.settle(nil, c.Args)
	going := t.passes("create", err)
	for i := 0; going && i < len(c.Changes); i++ {
		object, err = t.settle(object, c.Changes[i])
		going = t.passes(fmt.Sprintf("Changes[%d]", i), err)
	}
	if going && t.resource.update != nil && len(c.Changes) == 0 {
		t.passes("update", errors.New("the case has no Changes to try it with"))
	}
	if going && t.resource.read != nil {
		t.passes("import", t.imports(object))
	}
	if going && t.passes("delete", t.deletes(object)) {
		t.passes("a second delete, which must succeed or give provider.ErrNotFound", t.provider.delete(t.ctx, object))
	}
}

func (t *trial) plan(prior *providers.Object, args any) (*providers.Plan, error) {
	inputs, err := govalue.Encoder{}.Encode(args)
	if err != nil {
		return nil, err
	}
	validated, err := t.provider.Validate(t.ctx, providers.ValidateRequest{Type: t.resource.Token, Inputs: inputs})
	if t.secrets.Add(validated.Inputs); err != nil {
		return nil, err
	}
	return t.provider.Plan(t.ctx, providers.PlanRequest{Type: t.resource.Token, Prior: prior, Inputs: validated.Inputs})
}

func (t *trial) create(args any) (*providers.Object, error) {
	plan, err := t.plan(nil, args)
	if err != nil {
		return nil, err
	}
	object, err := t.provider.Apply(t.ctx, providers.ApplyRequest{Plan: plan})
	if object != nil {
		t.live = append(t.live, object)
	}
	return object, err
}

func (t *trial) refuses(args any) error {
	_, err := t.create(args)
	switch _, cut := errors.AsType[cutShort](err); {
	case err == nil:
		return errors.New("it was accepted")
	case cut:
		return err
	case t.secrets.Mask(err.Error()) != err.Error():
		return fmt.Errorf("the error shows a secret: %w", err)
	}
	return nil
}

// settle brings about args as an update would, and checks the result.
func (t *trial) settle(prior *providers.Object, args any) (object *providers.Object, err error) {
	plan, err := t.plan(prior, args)
	switch {
	case err != nil:
	case prior == nil:
		object, err = t.create(args)
	case !plan.Changed:
		err = errors.New("it is no change")
	case len(plan.Replace) > 0:
		object, err = t.replace(prior, args, plan.DeleteFirst)
	default:
		object, err = t.update(prior, plan)
	}
	if err != nil {
		return nil, err
	}
	t.secrets.Add(object.Outputs)
	if t.secrets.Mark(object.ID).IsSecret() {
		return nil, errors.New("the ID holds a secret")
	}
	for _, field := range t.resource.split(object).state.Fields() {
		if !field.Value.ContainsSecret() && t.secrets.Mark(field.Value).ContainsSecret() {
			return nil, fmt.Errorf("%s holds a secret, and is not tagged secret", field.Key)
		}
	}
	found, err := t.provider.Read(t.ctx, providers.ReadRequest{Prior: object})
	if err != nil {
		return nil, fmt.Errorf("reading it back: %w", err)
	}
	return object, t.agree(object, found, false)
}

func (t *trial) update(prior *providers.Object, plan *providers.Plan) (*providers.Object, error) {
	object, err := t.provider.Apply(t.ctx, providers.ApplyRequest{Prior: prior, Plan: plan})
	if err != nil {
		return nil, err
	}
	t.live[slices.Index(t.live, prior)] = object
	for _, name := range changed(t.resource.resultType, prior.Outputs, object.Outputs) {
		if t.resource.state.Property(name).Replaces {
			return nil, fmt.Errorf("Update changed %s, whose replace tag says that only a new object does", name)
		}
	}
	return object, nil
}

func (t *trial) replace(prior *providers.Object, args any, deleteFirst bool) (*providers.Object, error) {
	if deleteFirst {
		if err := t.deletes(prior); err != nil {
			return nil, err
		}
		return t.create(args)
	}
	object, err := t.create(args)
	if err != nil {
		return nil, fmt.Errorf("creating the replacement beside the old object (if the two cannot coexist, set DeleteFirst): %w", err)
	} else if object.ID.Equal(prior.ID) {
		return nil, errors.New("the replacement has the old object's ID, so deleting that would delete it: set DeleteFirst")
	}
	return object, t.deletes(prior)
}

func (t *trial) deletes(object *providers.Object) error {
	if err := t.provider.delete(t.ctx, object); err != nil {
		return err
	}
	t.live = slices.DeleteFunc(t.live, func(other *providers.Object) bool { return other == object })
	if t.resource.read == nil {
		return nil
	}
	found, err := t.provider.Read(t.ctx, providers.ReadRequest{Prior: object})
	if err != nil {
		return fmt.Errorf("a Read of what is gone must give provider.ErrNotFound: %w", err)
	} else if found != nil {
		return errors.New("after Delete, Read still finds it")
	}
	return nil
}

func (t *trial) imports(object *providers.Object) error {
	found, err := t.provider.Import(t.ctx, providers.ImportRequest{Type: object.Type, ID: object.ID})
	if err != nil {
		return err
	}
	return t.agree(object, found, true)
}

// agree compares an object with what Read finds. From an ID alone, it need not find secrets.
func (t *trial) agree(object, found *providers.Object, fromID bool) error {
	if found == nil {
		return errors.New("it exists, and Read does not find it")
	}
	r := t.resource
	names := slices.Concat(changed(r.argsType, object.Outputs, found.Outputs), changed(r.resultType, object.Outputs, found.Outputs))
	var differences []string
	for _, name := range names {
		if want, got := object.Outputs.Get(name), found.Outputs.Get(name); !fromID || !want.ContainsSecret() {
			differences = append(differences, fmt.Sprintf("%s as %s, not %s", name, got, want))
		}
	}
	if len(differences) > 0 {
		return errors.New("Read gives " + strings.Join(differences, "; "))
	}
	return nil
}
