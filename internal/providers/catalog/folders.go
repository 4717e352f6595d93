package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program/yaml"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/plugin"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/runtimes/all"
)

const yamlRuntime = "yaml"

// folderSource is a Pulumi plugin given by its path. It is someone's work in progress, and has no hash.
type folderSource struct {
	catalog     *Catalog
	declaration project.Package
}

func (s folderSource) String() string {
	return project.SchemePath + ":" + path.Clean(filepath.ToSlash(s.declaration.Address))
}

func (s folderSource) find(_ context.Context, found *resolution) error {
	if request := found.request; request.Version != "" && !request.Plugin.FromSDK {
		s.catalog.report(diag.Warning, found.errorf("version %s is asked for, and %s serves it, whatever its version", request.Version, s.declaration.Address))
	}
	return s.catalog.servePlugin(found, found.name, s.catalog.inProject(s.declaration.Address), s.declaration.Parameters)
}

// inherits takes in records from before the folder moved, and from Pulumi, which records only names.
func (folderSource) inherits(name, other string) bool {
	return other == pulumiSourceOf(name) || strings.HasPrefix(other, project.SchemePath+":")
}

// pluginAt finds what runs the plugin at a path: an executable, or else a manifest.
func pluginAt(location, name string) (executable string, manifest *project.Manifest, err error) {
	info, err := os.Stat(location)
	switch {
	case err != nil:
		return "", nil, fmt.Errorf("cannot find the plugin: %w", err)
	case !info.IsDir():
		return location, nil, nil
	case pluginExecutable(location, name) != "":
		return pluginExecutable(location, name), nil, nil
	case project.ManifestIn(location) != "":
		manifest, err = project.ReadManifest(project.ManifestIn(location))
		return "", manifest, err
	}
	if names := pluginsNamedIn(location); len(names) == 1 {
		return pluginExecutable(location, names[0]), nil, nil
	}
	return "", nil, problemf("%s holds neither PulumiPlugin.yaml nor %s%s", location, pluginExecutablePrefix, name).
		WithHint("To run it from source, add a PulumiPlugin.yaml with a line such as `runtime: nodejs`.")
}

// servePlugin ends a resolution at the path of a Pulumi plugin.
func (c *Catalog) servePlugin(found *resolution, name, location string, parameters []string) error {
	executable, manifest, err := pluginAt(location, name)
	if err != nil {
		return err
	}
	found.manifest = manifest
	found.installed = Installed{Name: found.name, Kind: KindPulumi, Source: found.implementation.Source, Version: found.implementation.Version, Path: location}
	options := c.hostOptions(found)
	if found.request.Plugin.Base == "" {
		options.Parameters = parameters
	}
	if manifest == nil {
		if len(parameters) == 0 && found.request.Plugin.Base == "" {
			options.SchemaCache = c.schemaCacheFor(executable)
		}
		options.Command = func(_ context.Context, engineAddress string, _ []string) (*exec.Cmd, error) {
			return exec.Command(executable, engineAddress), nil
		}
	} else {
		c.inherit(manifest)
		options.Command = func(ctx context.Context, engineAddress string, env []string) (*exec.Cmd, error) {
			toolchain, err := c.toolchain(manifest, env)
			if err != nil {
				return nil, err
			}
			return toolchain.Plugin(ctx, engineAddress)
		}
	}
	found.open = func() (providers.Package, error) {
		if manifest != nil && manifest.Runtime.Name == yamlRuntime {
			return yaml.NewPackage(yaml.PackageOptions{
				Name: found.name, Dir: manifest.Dir, Implementation: options.Implementation, AskedVersion: found.request.Version, Env: c.options.Env,
			})
		}
		return plugin.New(options), nil
	}
	return nil
}

// schemaCacheFor names the place for the schema of an executable as it is now, and removes those of
// what it replaced. It is "" for a small executable, which may be a script that runs changing code.
func (c *Catalog) schemaCacheFor(executable string) string {
	info, err := os.Stat(executable)
	if err != nil || info.Size() < rememberFrom {
		return ""
	}
	dir := filepath.Join(c.options.Home, "cache", "schemas", fmt.Sprintf("%x", sha256.Sum256([]byte(executable))))
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(stamp(info))))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != name {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	return filepath.Join(dir, name)
}

func (c *Catalog) hostOptions(found *resolution) plugin.Options {
	return plugin.Options{Name: found.name, Implementation: found.served(), Request: found.request, Dir: c.options.ProjectDir, Env: c.options.Env}
}

// toolchain opens a source plugin's language. The Catalog closes it.
func (c *Catalog) toolchain(manifest *project.Manifest, env []string) (runtimes.Toolchain, error) {
	toolchain, err := all.Open(manifest.Runtime.Name, runtimes.Source{
		Root: manifest.Dir, Dir: manifest.Dir, Options: manifest.Runtime.Options, Pos: manifest.Runtime.Pos,
		Env: runtimes.WithDeclared(env, c.options.Declared, manifest.Packages), Cache: filepath.Join(c.options.Home, "cache"), Log: c.log,
	})
	if err == nil {
		c.sourcesMu.Lock()
		defer c.sourcesMu.Unlock()
		c.toolchains = append(c.toolchains, toolchain)
	}
	return toolchain, err
}

// installDependencies returns the plugins that a source plugin's dependencies name.
func (c *Catalog) installDependencies(ctx context.Context, manifest *project.Manifest) ([]runtimes.Plugin, error) {
	if manifest.Runtime.Name == yamlRuntime {
		return nil, nil
	}
	toolchain, err := c.toolchain(manifest, c.options.Env)
	if err == nil {
		err = toolchain.Install(ctx)
	}
	if err != nil {
		return nil, err
	}
	return toolchain.Plugins(ctx)
}

// inheritedDeclaration is what a source plugin declares for its own use.
func (c *Catalog) inheritedDeclaration(name string) (project.Package, bool) {
	declaration, found := c.inheritedDeclarations()[name]
	return declaration, found
}

// inheritedDeclarations reads the project's source packages even if nothing asks for them, since
// what they made may be all that a run deletes.
func (c *Catalog) inheritedDeclarations() map[string]project.Package {
	c.readSources.Do(func() {
		for _, name := range slices.Sorted(maps.Keys(c.options.Declared)) {
			if declaration := c.options.Declared[name]; declaration.Scheme == project.SchemePath {
				c.inheritFrom(declaration.Address, name)
			}
		}
		for _, local := range c.options.Plugins {
			c.inheritFrom(local.Path, local.Name)
		}
	})
	c.sourcesMu.Lock()
	defer c.sourcesMu.Unlock()
	return maps.Clone(c.inherited)
}

func (c *Catalog) inheritFrom(location, name string) {
	// A broken package fails those who load it, and nobody else.
	if _, manifest, _ := pluginAt(c.inProject(location), name); manifest != nil {
		c.inherit(manifest)
	}
}

// inherit adds a manifest's packages, and theirs. The first to declare a name keeps it.
func (c *Catalog) inherit(manifest *project.Manifest) {
	for _, name := range slices.Sorted(maps.Keys(manifest.Packages)) {
		declaration := manifest.Packages[name]
		if declaration.IsLocal() && !filepath.IsAbs(declaration.Address) {
			declaration.Address = filepath.Join(manifest.Dir, declaration.Address)
			if relative, err := filepath.Rel(c.options.ProjectDir, declaration.Address); err == nil {
				declaration.Address = "./" + filepath.ToSlash(relative)
			}
		}
		if declaration.Overlay != "" && !filepath.IsAbs(declaration.Overlay) {
			declaration.Overlay = project.Relative(filepath.Join(manifest.Dir, declaration.Overlay), c.options.ProjectDir)
		}
		c.sourcesMu.Lock()
		_, taken := c.inherited[name]
		if !taken {
			c.inherited[name] = declaration
		}
		c.sourcesMu.Unlock()
		if !taken && declaration.Scheme == project.SchemePath {
			c.inheritFrom(declaration.Address, name)
		}
	}
}

func isDynamic(name string) bool { return name == "pulumi-nodejs" || name == "pulumi-python" }

// dynamicSource serves the providers that a program defines inline, with the program's own SDK.
type dynamicSource struct {
	catalog *Catalog
	name    string
}

func (s dynamicSource) String() string { return pulumiSourceOf(s.name) }

func (s dynamicSource) find(_ context.Context, found *resolution) error {
	start := s.catalog.options.Dynamic
	if start == nil {
		return errors.New("dynamic providers run only in the Node.js or Python project that defines them")
	}
	options := s.catalog.hostOptions(found)
	options.Dynamic = true
	options.Command = func(ctx context.Context, engineAddress string, env []string) (*exec.Cmd, error) {
		cmd, err := start(ctx, engineAddress)
		if err == nil {
			// Of two entries the later counts, and the toolchain's own must stand.
			cmd.Env = slices.Concat(env, cmd.Env)
		}
		return cmd, err
	}
	found.unpinnable = true
	found.open = func() (providers.Package, error) { return plugin.New(options), nil }
	return nil
}
