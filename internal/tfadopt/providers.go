package tfadopt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/declare"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/tfstate"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// provider is one configuration of a package.
type provider struct {
	// name is the package's, and namespace what the keys of Options.Config call this configuration.
	name, namespace string
	urn             urn.URN
	pkg             providers.Package
	schema          schema.Package
	config          value.Value
	running         terraform.Adopter
	configured      bool
}

// Packages names the package for each source that the state's resources need.
func Packages(from *tfstate.State) map[string]string {
	packages, names := map[string]string{}, declare.Names{}
	for _, o := range from.Objects {
		if source := o.Provider.Source; !o.Data && source != tfstate.Builtin && packages[source] == "" {
			packages[source] = names.Claim(path.Base(source))
		}
	}
	return packages
}

func (a *adoption) providerFor(address tfstate.Provider, name string) *provider {
	steps := append(slices.Clone(address.Modules), address.Alias)
	namespace := name
	for _, step := range steps {
		if word := label([]tfstate.Step{step}); word != "" {
			namespace += "." + word
		}
	}
	if len(address.Modules) > 0 && address.Alias.Name == "" { // an alias may have the module's name
		namespace += ".default"
	}
	if at := slices.IndexFunc(a.providers, func(p *provider) bool { return p.namespace == namespace }); at >= 0 {
		return a.providers[at]
	}
	own := "default"
	if namespace != name {
		own = a.names.Claim(namespace)
	}
	p := &provider{name: name, namespace: namespace, urn: urn.New(a.Stack, a.Project, "", urn.ProviderType(name), own)}
	a.providers = append(a.providers, p)
	return p
}

func (a *adoption) startProviders(ctx context.Context) (err error) {
	given := map[string]value.Value{}
	for _, p := range a.providers {
		given[p.namespace] = value.Map()
	}
	for _, field := range a.Config.Fields() {
		at := strings.LastIndex(field.Key, ":")
		settings, known := given[field.Key[:max(at, 0)]]
		if !known {
			return diag.Errorf(diag.Pos{}, "the config key %q belongs to none of the state's providers", field.Key).
				WithHint("A key is PROVIDER:SETTING, and the providers are %s.", strings.Join(slices.Sorted(maps.Keys(given)), ", "))
		}
		given[field.Key[:at]] = settings.With(field.Key[at+1:], field.Value)
	}
	a.learn(a.Config)
	for _, p := range a.providers {
		if p.pkg, err = a.Loader.Load(ctx, providers.Request{Name: p.name}); err != nil {
			return err
		} else if p.schema, err = p.pkg.Schema(ctx); err != nil {
			return err
		}
		p.config = a.evidentSettings(p)
		for _, field := range given[p.namespace].Fields() {
			setting := p.schema.Config().Property(field.Key)
			if setting == nil {
				return diag.Errorf(diag.Pos{}, "the provider %s has no setting %q", p.namespace, field.Key).
					WithHint("%s", diag.Suggest(field.Key, p.schema.Config().PropertyNames()))
			}
			p.config = p.config.With(setting.Name, field.Value.SecretIf(setting.Secret))
		}
		if err := a.start(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// start runs a provider, and configures it if it can.
func (a *adoption) start(ctx context.Context, p *provider) error {
	if err := a.launch(ctx, p); err != nil {
		return err
	}
	planned, err := p.running.PlanConfig(ctx, providers.ConfigRequest{URN: p.urn, Config: p.config, FromStackConfig: true})
	if err != nil && slices.ContainsFunc(diag.From(err), func(d diag.Diagnostic) bool {
		return len(d.Path) > 0 && !p.config.Get(d.Path[0].Key).IsNull()
	}) {
		return err // a value is wrong, not missing
	} else if planned.Config.Kind() == value.KindMap {
		p.config = planned.Config
	}
	if a.learn(p.config); err == nil {
		err = p.running.Configure(ctx, p.config)
	}
	if p.configured = err == nil; p.configured || ctx.Err() != nil {
		return ctx.Err()
	}
	a.report.Unconfigured = append(a.report.Unconfigured, p.namespace+": "+a.secrets.Mask(firstLine(errors.New(diag.From(err)[0].Message))))
	return a.launch(ctx, p) // the attempt may have left it in any condition
}

func (a *adoption) launch(ctx context.Context, p *provider) error {
	if err := p.close(); err != nil {
		return err
	}
	// Its warnings would be about inputs that were only tried.
	started, err := p.pkg.Start(ctx, providers.StartOptions{Dir: a.Dir, Env: a.Env, Project: a.Project, Stack: a.Stack, Log: func(diag.Diagnostic) {}})
	if err != nil {
		return err
	}
	var able bool
	if p.running, able = started.(terraform.Adopter); !able {
		return errors.Join(fmt.Errorf("the package %s is not served by a Terraform provider", p.name), started.Close())
	}
	return nil
}

func (p *provider) close() error {
	running := p.running
	if p.running = nil; running == nil {
		return nil
	}
	return running.Close()
}

// evidentSettings are those that a provider copies into its resources: a region or a project
// that all of them have, and AWS's default tags.
func (a *adoption) evidentSettings(p *provider) value.Value {
	settings, tags := value.Map(), value.Map()
	places := map[string]map[string]bool{"region": {}, "project": {}}
	for _, r := range a.resources {
		if r.via != p {
			continue
		}
		for name, seen := range places {
			if text := r.Attributes.Get(name).Text(); text != "" {
				seen[text] = true
			}
		}
		for _, tag := range r.Attributes.Get("tags_all").Fields() {
			if _, own := r.Attributes.Get("tags").Lookup(tag.Key); !own {
				tags = tags.With(tag.Key, a.secrets.Mark(tag.Value))
			}
		}
	}
	for name, seen := range places {
		if len(seen) == 1 && p.schema.Config().Property(name) != nil {
			settings = settings.With(name, value.String(slices.Collect(maps.Keys(seen))[0]))
		}
	}
	if setting := p.schema.Config().Property("default_tags"); setting != nil && tags.Len() > 0 {
		block := value.Map().With("tags", tags)
		if setting.Type.Kind == schema.List {
			block = value.List(block)
		}
		settings = settings.With(setting.Name, block)
	}
	return settings
}
