package corbel

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/providers/stackref"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/state"
)

// Plugin is a provider on this machine.
type Plugin = catalog.Installed

// catalog finds the packages of a project, which may be nil.
func (w *Workspace) catalog(of *project.Project) *catalog.Catalog { return w.catalogWith(of, nil) }

// catalogWith is catalog, for a run of some code: that starts its dynamic providers, and has secrets to mask.
func (w *Workspace) catalogWith(of *project.Project, running *code) *catalog.Catalog {
	return catalog.New(w.catalogOptions(of, running))
}

func (w *Workspace) catalogOptions(of *project.Project, running *code) catalog.Options {
	options := catalog.Options{Home: string(w.home), Env: w.options.Env, Report: w.report, InProcess: w.given}
	if running != nil {
		options.Report, options.Dynamic = running.report, running.dynamicProvider
		options.Common = w.sharing()
	}
	if of != nil {
		options.ProjectDir, options.Declared, options.Plugins = of.Dir, of.Packages, of.Plugins
	}
	return options
}

// override serves one package itself, and leaves the others to a Loader.
type override struct {
	providers.Loader
	name string
	pkg  providers.Package
}

func (o override) Load(ctx context.Context, request providers.Request) (providers.Package, error) {
	if request.Name == o.name {
		return o.pkg, nil
	}
	return o.Loader.Load(ctx, request)
}

func (w *Workspace) withStackReferences(loader providers.Loader, options RunOptions) providers.Loader {
	references := &stackref.Package{Outputs: options.outputsOf}
	if references.Outputs == nil {
		references.Outputs = w.outputsOf
	}
	return override{loader, stackref.Name, references}
}

// InstallOptions steer Install.
type InstallOptions struct {
	// Upgrade moves each pin to the newest acceptable version.
	Upgrade bool
	// NoDependencies leaves out the program's dependencies, and NoPlugins its packages, source packages among them.
	NoDependencies, NoPlugins bool
}

// Install installs the project's dependencies and those of its source packages. It finds or
// downloads every package that the project declares or that its SDKs name, and pins it in
// corbel.lock.
func (w *Workspace) Install(ctx context.Context, options InstallOptions) ([]Plugin, error) {
	found, err := w.project()
	if err == nil {
		err = found.Problems.Err()
	}
	if err != nil {
		return nil, err
	}
	named, dependencyErr := w.installDependencies(ctx, found, options)
	if options.NoPlugins {
		return nil, dependencyErr
	}
	packages := w.catalog(found)
	installed, err := packages.Install(ctx, options.Upgrade, named...)
	return installed, errors.Join(dependencyErr, err, packages.Close())
}

// installDependencies returns the plugins that the program's dependencies name.
func (w *Workspace) installDependencies(ctx context.Context, of *project.Project, options InstallOptions) (named []runtimes.Plugin, err error) {
	if of.Runtime.Name == "yaml" || of.Inline {
		return nil, nil
	}
	toolchain, err := w.openToolchain(of, w.options.Env, w.report)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, toolchain.Close()) }()
	if !options.NoDependencies {
		err = toolchain.Install(ctx)
	}
	if err != nil || options.NoPlugins {
		return nil, err
	}
	return toolchain.Plugins(ctx)
}

// Plugins lists the providers on this machine.
func (w *Workspace) Plugins() ([]Plugin, error) { return w.catalog(nil).Plugins() }

// WantedPlugin names a provider to install.
type WantedPlugin = catalog.Wanted

// InstallPlugin installs a provider, such as terraform:hashicorp/tls or the Pulumi plugin aws,
// and pins nothing. A relative File starts at the workspace's folder.
func (w *Workspace) InstallPlugin(ctx context.Context, wanted WantedPlugin) (Plugin, error) {
	if wanted.File != "" && !filepath.IsAbs(wanted.File) {
		wanted.File = filepath.Join(w.options.Dir, wanted.File)
	}
	packages := w.catalog(nil)
	installed, err := packages.InstallPlugin(ctx, wanted)
	return installed, errors.Join(err, packages.Close())
}

// RemovePlugin deletes a provider that Corbel installed.
func (w *Workspace) RemovePlugin(plugin Plugin) error { return w.catalog(nil).RemovePlugin(plugin) }

// ReplaceProvider hands a package's resources to the implementation that the project now
// declares for it, and returns that one's source. It refuses if anything would be replaced.
func (s *Stack) ReplaceProvider(ctx context.Context, name string) (source string, err error) {
	if err := s.awaitTurn(ctx); err != nil {
		return "", err
	}
	loaded := s.config
	code, err := s.providerCode()
	if err != nil {
		return "", err
	}
	packages := s.workspace.catalogWith(s.project, code)
	defer func() { err = errors.Join(err, packages.Close(), code.Close()) }()
	pkg, pin, err := packages.Switch(ctx, name)
	if err != nil {
		return "", err
	}
	source = pkg.Implementation().Source
	err = s.edit(ctx, editKind, "replace the provider of "+name+" with "+source, func(current *state.State) (edit journal.Edit, err error) {
		if s.config != loaded { // it had to wait once more
			return edit, errChangedMeanwhile
		}
		err = s.withEngine(code, override{packages, name, pkg}, func(running *engine.Engine) error {
			entry, err := running.SwitchPackage(ctx, current, name)
			edit.Entries = []state.Entry{entry}
			return err
		})
		return edit, err
	})
	if err != nil {
		return "", err
	}
	return source, pin()
}
