// Package unordered makes sets of the lists that a project declares unordered, for providers
// whose schema cannot say so.
package unordered

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Wrap returns a loader whose providers see no change in the order of the declared lists.
func Wrap(inner providers.Loader, declared []project.Unordered) providers.Loader {
	if len(declared) == 0 {
		return inner
	}
	l := &loader{inner: inner}
	for _, d := range declared {
		types := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(d.Type, "")), `\*`, ".*")
		l.rules = append(l.rules, rule{d, regexp.MustCompile("(?i)^" + types + "$")})
	}
	return l
}

type loader struct {
	inner providers.Loader
	rules []rule
	// checked has the names of the packages whose rules have met their schema.
	checked sync.Map
}

type rule struct {
	project.Unordered
	types *regexp.Regexp
}

func (l *loader) Load(ctx context.Context, request providers.Request) (providers.Package, error) {
	inner, err := l.inner.Load(ctx, request)
	if err != nil {
		return nil, err
	}
	return pkg{inner, l, request.Name}, nil
}

// covers takes a type under its full token or the short one that Corbel prints.
func (r rule) covers(token string) bool {
	short := schema.ShortToken(token)
	return r.types.MatchString(token) || r.types.MatchString(short) || strings.EqualFold(schema.ShortToken(r.Type), short)
}

func (l *loader) rulesFor(token string) (rules []rule) {
	for _, r := range l.rules {
		if r.covers(token) {
			rules = append(rules, r)
		}
	}
	return rules
}

type pkg struct {
	providers.Package
	loader *loader
	name   string
}

func (p pkg) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	inner, err := p.Package.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, problem := range p.check(ctx) {
		options.Log(problem)
	}
	wrapped := &provider{inner, p.loader, options.Log}
	if constructor, able := inner.(program.Constructor); able {
		return struct {
			*provider
			program.Constructor
		}{wrapped, constructor}, nil
	}
	return wrapped, nil
}

type provider struct {
	providers.Provider
	loader *loader
	log    func(diag.Diagnostic)
}

// ValidateCall implements providers.CallValidator.
func (p *provider) ValidateCall(ctx context.Context, token string, args value.Value) error {
	return providers.ValidateCall(ctx, p.Provider, token, args)
}

// Investigate implements providers.Investigator.
func (p *provider) Investigate(ctx context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	return providers.Investigate(ctx, p.Provider, inquiry)
}

// Declare implements providers.Declarer.
func (p *provider) Declare(ctx context.Context, u urn.URN, imported *providers.Object) (value.Value, error) {
	return providers.Declare(ctx, p.Provider, u, imported)
}

// Validate warns of a value that is no list, at a path declared for this very type: not every
// package has a schema to check it against.
func (p *provider) Validate(ctx context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	validated, err := p.Provider.Validate(ctx, request)
	if err != nil || validated.Schema != nil {
		return validated, err
	}
	for _, r := range p.loader.rulesFor(request.Type) {
		if v, _ := validated.Inputs.At(r.Path); !strings.Contains(r.Type, "*") && !v.IsNull() && !v.IsUnknown() && v.Kind() != value.KindList {
			p.log(r.noList())
		}
	}
	return validated, nil
}

func (p *provider) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	object, err := p.Provider.Read(ctx, request)
	if object != nil {
		object.Shape = withSets(object.Shape, p.loader.rulesFor(request.Prior.Type))
	}
	return object, err
}

// withSets returns a copy of shape, which may be nil, that calls the rules' lists sets.
func withSets(shape *schema.Type, rules []rule) *schema.Type {
	described := shape
	for _, r := range rules {
		path, _, _ := described.Canonical(r.Path)
		shape = withSet(shape, path)
	}
	return shape
}

func withSet(shape *schema.Type, path value.Path) *schema.Type {
	var t schema.Type
	if shape != nil {
		t = *shape
	}
	if len(path) == 0 {
		if t.Kind == schema.Any || t.Kind == schema.List {
			t.Kind = schema.Set
		}
		return &t
	}
	step := path[0]
	t.Properties = slices.Clone(t.Properties)
	if step.Kind == value.StepWildcard {
		t.Elem = withSet(t.Elem, path[1:])
	} else if t.Property(step.Key) == nil {
		t.Properties = append(t.Properties, &schema.Property{Name: step.Key, Type: t.Elem})
	}
	for i, property := range t.Properties {
		if step.Kind == value.StepWildcard || property.Name == step.Key {
			changed := *property
			changed.Type = withSet(property.Type, path[1:])
			t.Properties[i] = &changed
		}
	}
	return &t
}
