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

func (o Options) foreignProvider(token string) error {
	return fmt.Errorf("its provider %s is not one of the package %s", o.Providers[0].Name(), urn.Package(token))
}

// checkUse refuses the options that would have no effect on a goal.
func (o Options) checkUse(goal program.Goal) error {
	if goal.Custom && goal.Provider == "" && len(o.Providers) > 0 {
		return o.foreignProvider(goal.Type)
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
// It refuses the options that would have no effect.
func OptionsOf(given program.Options) (Options, error) {
	var idle []string
	for name, isSet := range map[string]bool{
		"ignoreChanges": len(given.IgnoreChanges) > 0, "replaceOnChanges": len(given.ReplaceOnChanges) > 0, "replaceWith": len(given.ReplaceWith) > 0,
		"replacementTrigger": !given.ReplacementTrigger.IsNull(), "customTimeouts": given.Timeouts != providers.Timeouts{},
		"deleteBeforeReplace": given.DeleteBeforeReplace != nil && *given.DeleteBeforeReplace, "hooks": len(given.Hooks) > 0,
	} {
		if isSet {
			idle = append(idle, name)
		}
	}
	if len(idle) > 0 {
		return Options{}, fmt.Errorf("a component in Go cannot have the option %s: it has no object, and its children would not get the option", slices.Min(idle))
	}
	o := Options{
		Parent: given.Parent, DependsOn: given.DependsOn, DeletedWith: given.DeletedWith,
		Protect: given.Protect, RetainOnDelete: given.RetainOnDelete, SecretOutputs: given.AdditionalSecretOutputs,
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
	return o, nil
}
