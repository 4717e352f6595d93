package link

import (
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func (o Options) forEngine() (program.Options, error) {
	options := program.Options{
		Parent: o.Parent, DependsOn: o.DependsOn, DeletedWith: o.DeletedWith, ReplaceWith: o.ReplaceWith, Version: o.Version,
		Import: o.Import.Value, ReplacementTrigger: o.ReplacementTrigger.Value,
		Protect: o.Protect, RetainOnDelete: o.RetainOnDelete, DeleteBeforeReplace: o.DeleteBeforeReplace,
		AdditionalSecretOutputs: slices.Clone(o.SecretOutputs),
		Timeouts:                providers.Timeouts{Create: o.CreateTimeout, Update: o.UpdateTimeout, Delete: o.DeleteTimeout},
	}
	var failures []error
	for _, provider := range o.Providers {
		if options.Providers == nil {
			options.Providers = map[string]urn.URN{}
		}
		if !urn.IsProviderType(provider.Type()) {
			failures = append(failures, fmt.Errorf("the option Provider names %s, which is no provider", provider.Name()))
		}
		options.Providers[urn.Package(provider.Type())] = provider
	}
	for _, alias := range o.Aliases {
		if _, err := urn.Parse(string(alias.URN)); alias.URN != "" && err != nil {
			failures = append(failures, fmt.Errorf("an alias: %w", err))
		}
		options.Aliases = append(options.Aliases, program.Alias{URN: alias.URN, Name: alias.Name, Type: alias.Type, Parent: alias.Parent, NoParent: alias.NoParent})
	}
	parse := func(texts []string) (paths []value.Path) {
		for _, text := range texts {
			path, err := value.ParsePath(text)
			paths, failures = append(paths, path), append(failures, err)
		}
		return paths
	}
	options.IgnoreChanges, options.ReplaceOnChanges = parse(o.IgnoreChanges), parse(o.ReplaceOnChanges)
	if min(o.CreateTimeout, o.UpdateTimeout, o.DeleteTimeout) < 0 {
		failures = append(failures, errors.New("a timeout cannot be negative"))
	}
	return options, errors.Join(failures...)
}

// providerOf picks the explicit provider of a token's package, if there is one.
func (o Options) providerOf(token string) (chosen urn.URN, err error) {
	for _, provider := range o.Providers {
		if provider.Type() != urn.ProviderType(urn.Package(token)) {
			continue
		} else if chosen != "" && chosen != provider {
			return "", fmt.Errorf("it has two providers of one package, %s and %s", chosen.Name(), provider.Name())
		}
		chosen = provider
	}
	return chosen, nil
}

// checkUse refuses the options that would have no effect on a goal.
func (o Options) checkUse(goal program.Goal) error {
	if goal.Custom && goal.Provider == "" && len(o.Providers) > 0 {
		return fmt.Errorf("its provider %s is not one of the package %s", o.Providers[0].Name(), urn.Package(goal.Type))
	}
	if !goal.Get.IsNull() && !goal.Import.IsNull() {
		return errors.New("a resource that is only read cannot be imported")
	}
	for name, id := range map[string]value.Value{"Existing": goal.Get, "Import": goal.Import} {
		if !id.IsNull() && !id.IsUnknown() && (id.Kind() != value.KindString || id.Text() == "") {
			return fmt.Errorf("the option %s needs an ID, as a string that is not empty", name)
		}
	}
	return nil
}

// OptionsOf is the reverse of forEngine, for a component that its provider is asked to declare.
func OptionsOf(given program.Options) Options {
	o := Options{
		Parent: given.Parent, DependsOn: given.DependsOn, DeletedWith: given.DeletedWith, ReplaceWith: given.ReplaceWith,
		ReplacementTrigger: Value{given.ReplacementTrigger}, Protect: given.Protect, RetainOnDelete: given.RetainOnDelete,
	}
	for _, provider := range given.Providers {
		o.Providers = append(o.Providers, provider)
	}
	if given.Provider != "" {
		o.Providers = append(o.Providers, given.Provider)
	}
	for _, alias := range given.Aliases {
		o.Aliases = append(o.Aliases, Alias{URN: alias.URN, Name: alias.Name, Type: alias.Type, Parent: alias.Parent, NoParent: alias.NoParent})
	}
	return o
}
