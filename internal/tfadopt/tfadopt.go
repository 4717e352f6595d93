// Package tfadopt turns a Terraform state into records and the program that declares them.
// It asks providers, and writes nothing.
package tfadopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/declare"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/tfstate"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Options describe the stack to be.
type Options struct {
	Project, Stack string
	// Loader serves the state's Packages. Providers run in Dir, with Env.
	Loader providers.Loader
	Dir    string
	Env    []string
	// Config maps PACKAGE:SETTING or PACKAGE.ALIAS:SETTING to a value.
	Config  value.Value
	Protect bool
}

// Result is a stack that is ready to be written.
type Result struct {
	State *state.State
	// Program is the YAML, and Config what it needs: its secrets, and default providers' settings.
	Program string
	Config  []value.Field
	Report  Report
}

// resource is a managed object on its way to a record.
type resource struct {
	*tfstate.Object
	urn    urn.URN
	via    *provider
	schema *schema.Resource
	found  *providers.Object
	// inputs carry their references. texts are the scalars in them, and holds those in the outputs.
	inputs       value.Value
	texts, holds map[string]bool
	// offers are the texts that others may have copied from it.
	offers []string
	// left is as in terraform.Derived, and hidden lists the outputs that only Terraform knew to be secret.
	left, hidden []string
	dependsOn    []urn.URN
}

type adoption struct {
	Options
	names     declare.Names
	providers []*provider
	resources []*resource
	// blocks has the live instances of each block, and holders those with a text that can be referred to.
	blocks, holders map[string][]*resource
	// mentions has, for each ID, the resources that depend on its object and hold it.
	mentions map[string][]*resource
	// secrets finds the secretTexts inside other text.
	secrets     secret.Set
	secretTexts map[string]bool
	report      Report
}

// Adopt works out the stack for a state. No secret is in its error or its report.
func Adopt(ctx context.Context, from *tfstate.State, options Options) (result *Result, err error) {
	a := &adoption{
		Options: options, names: declare.Names{}, secretTexts: map[string]bool{},
		blocks: map[string][]*resource{}, holders: map[string][]*resource{}, mentions: map[string][]*resource{},
	}
	defer func() {
		for _, p := range a.providers {
			err = errors.Join(err, p.close())
		}
		problems := diag.From(err)
		for i, problem := range problems {
			problems[i].Message, problems[i].Hint = a.secrets.Mask(problem.Message), a.secrets.Mask(problem.Hint)
		}
		err = problems.Err()
	}()
	if err := a.gather(ctx, from); err != nil {
		return nil, err
	}
	for _, r := range a.resources {
		if err := a.load(ctx, r); err != nil {
			return nil, about(r, err)
		}
	}
	a.index()
	for _, r := range a.resources {
		if err := a.derive(ctx, r); err != nil {
			return nil, about(r, err)
		}
	}
	return a.result(from.Outputs)
}

func about(r *resource, err error) error {
	problems := diag.From(err)
	for i := range problems {
		problems[i].URN, problems[i].Message = "", r.String()+": "+problems[i].Message
	}
	return problems.Err()
}

// gather finds the resources, starts their providers, and names both.
func (a *adoption) gather(ctx context.Context, from *tfstate.State) error {
	a.learn(from.Outputs)
	packages := Packages(from)
	for _, o := range from.Objects {
		for _, path := range o.Sensitive {
			sensitive, _ := o.Attributes.At(path)
			a.learn(sensitive.Secret())
		}
		switch {
		case o.Data:
			a.report.DataSources = append(a.report.DataSources, o.String())
		case o.Provider.Source == tfstate.Builtin:
			a.report.Unsupported = append(a.report.Unsupported, o.String())
		default:
			a.resources = append(a.resources, &resource{Object: o, via: a.providerFor(o.Provider, packages[o.Provider.Source])})
		}
	}
	if len(a.resources) == 0 {
		return errors.New("the state has no resource to adopt")
	}
	if err := a.startProviders(ctx); err != nil {
		return err
	}
	return a.nameResources()
}

// nameResources joins modules, name and keys. The type is added where that alone is not unique.
func (a *adoption) nameResources() (err error) {
	types := map[string]string{}
	for _, r := range a.resources {
		name := label(append(slices.Clone(r.Modules), tfstate.Step{Name: r.Name}))
		if other, seen := types[name]; !seen {
			types[name] = r.Type
		} else if other != r.Type {
			types[name] = ""
		}
	}
	named := map[string]string{}
	for _, r := range a.resources {
		if r.schema, err = r.via.schema.Resource(r.via.name + ":" + r.Type); err != nil {
			return diag.Errorf(diag.Pos{}, "%s: version %s of %s has no such type", r.Address, r.via.pkg.Implementation().Version, r.Provider.Source).
				WithHint("Name the version that made it with --provider %s=VERSION.", r.via.name)
		}
		address, last := r.String(), r.Step
		if types[label(append(slices.Clone(r.Modules), tfstate.Step{Name: r.Name}))] == "" {
			last.Name += "-" + strings.ReplaceAll(r.kind(), "_", "-")
		}
		if named[address] == "" {
			named[address] = a.names.Claim(label(append(slices.Clone(r.Modules), last)))
		}
		r.urn = urn.New(a.Stack, a.Project, "", r.schema.Token, named[address])
	}
	return nil
}

// kind is the type without its provider's prefix.
func (r *resource) kind() string { return r.Type[strings.Index(r.Type, "_")+1:] }

func label(steps []tfstate.Step) string {
	var words []string
	for _, step := range steps {
		words = append(words, step.Name, step.Key.Text())
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "-")
}

func (a *adoption) load(ctx context.Context, r *resource) (err error) {
	if r.found, err = r.via.running.Adopt(ctx, r.urn, r.Object, r.via.configured); err == nil {
		a.learn(r.found.ID, r.found.Outputs)
	}
	return err
}

// learn notes the secrets that are long enough to be recognised elsewhere.
func (a *adoption) learn(values ...value.Value) {
	for node := range value.List(values...).Nodes() {
		if !node.IsSecret() {
			continue
		}
		for text := range textsOf(node) {
			if len(text) >= shortestDistinctive {
				a.secrets.Add(value.String(text).Secret())
				a.secretTexts[text] = true
			}
		}
	}
}

func (a *adoption) derive(ctx context.Context, r *resource) error {
	request := terraform.DeriveRequest{
		URN: r.urn, Object: r.found, Configured: r.via.configured,
		Chosen:  func(text string) bool { return len(a.sources(r, text)) > 0 },
		Foreign: func(element value.Value) bool { return a.managedElsewhere(r, element) },
	}
	derived, err := r.via.running.Derive(ctx, request)
	if err != nil && ctx.Err() == nil && request.Configured { // a plan has killed the provider
		a.finding(r, "it could not be planned: %s", firstLine(err))
		if err = a.start(ctx, r.via); err == nil {
			request.Configured = false
			derived, err = r.via.running.Derive(ctx, request)
		}
	}
	if err != nil {
		return err
	}
	r.inputs, r.left, r.texts = secretLike(r.found.Outputs, derived.Inputs).WithChildren(a.secrets.Mark), derived.Left, textsOf(derived.Inputs)
	if r.Deposed != "" {
		return nil
	}
	for _, problem := range derived.Problems {
		a.finding(r, "%s", strings.TrimPrefix(problem.Path.String()+": "+firstLine(errors.New(problem.Message)), ": "))
	}
	if len(derived.Differs) > 0 {
		a.finding(r, "its provider would change %s", strings.Join(derived.Differs, ", "))
	}
	a.link(r)
	return nil
}

func (a *adoption) finding(r *resource, format string, args ...any) {
	a.report.Differences = append(a.report.Differences, r.urn.Name()+": "+a.secrets.Mask(fmt.Sprintf(format, args...)))
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// secretLike marks the inputs where the outputs, of which they are a part, are secret.
func secretLike(outputs, inputs value.Value) value.Value {
	switch {
	case !outputs.ContainsSecret() || inputs.IsNull():
		return inputs
	case outputs.IsSecret() || outputs.Kind() != inputs.Kind():
		return inputs.Secret()
	case inputs.Kind() == value.KindList:
		// The elements of a set may be in another order.
		items := slices.Clone(inputs.Items())
		for i := range items {
			for j, output := range outputs.Items() {
				if i == j || output.Kind() == value.KindMap {
					items[i] = secretLike(output, items[i])
				}
			}
		}
		return value.List(items...).MarkedLike(inputs)
	}
	for _, field := range inputs.Fields() {
		inputs = inputs.With(field.Key, secretLike(outputs.Get(field.Key), field.Value))
	}
	return inputs
}
