package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

// Installed is a plugin on this machine.
type Installed struct {
	// Name is the package's name in the result of Install, and otherwise the provider's type.
	Name string `json:"name"`
	// Kind is the scheme: "terraform".
	Kind string `json:"kind"`
	// Source is as in providers.Implementation. It is empty for an executable listed from PATH.
	Source  string `json:"source,omitempty"`
	Version string `json:"version,omitempty"`
	// Path is a folder, an archive or an executable, and Size its bytes.
	Path        string    `json:"path"`
	Size        int64     `json:"size"`
	InstallTime time.Time `json:"installTime"`
	// Removable says that it is in Home.
	Removable bool `json:"removable"`
}

// describe leaves out of Size and InstallTime whatever cannot be read.
func describe(name, source, version, path string) Installed {
	plugin := Installed{Name: name, Kind: project.SchemeTerraform, Source: source, Version: version, Path: path}
	add := func(path string) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			plugin.Size += info.Size()
			if info.ModTime().After(plugin.InstallTime) {
				plugin.InstallTime = info.ModTime().UTC()
			}
		}
	}
	if isFile(path) {
		add(path)
		return plugin
	}
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, _ fs.DirEntry, _ error) error {
		add(filepath.Join(path, name))
		return nil
	})
	return plugin
}

func compareInstalled(a, b Installed) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), tfregistry.CompareVersions(b.Version, a.Version), cmp.Compare(a.Path, b.Path))
}

// Plugins lists the plugins that a lookup can find, by name and then newest first.
func (c *Catalog) Plugins() ([]Installed, error) {
	if _, err := os.ReadDir(c.pluginDir()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list plugins: %w", err)
	}
	var plugins []Installed
	for local := range c.copiesOf(tfregistry.Address{}) {
		source := ""
		if local.origin != onPath {
			source = project.SchemeTerraform + ":" + local.address.String()
		}
		plugin := describe(local.address.Type, source, local.version, local.path)
		plugin.Removable = local.origin == inHome
		plugins = append(plugins, plugin)
	}
	slices.SortStableFunc(plugins, compareInstalled)
	return slices.CompactFunc(plugins, func(a, b Installed) bool { return a.Path == b.Path }), nil
}

// InstallPlugin makes sure that this machine has the newest fitting version of a provider,
// and pins nothing. The spec is [terraform:][HOST/]NAMESPACE/TYPE[@VERSION].
func (c *Catalog) InstallPlugin(ctx context.Context, spec, version string) (Installed, error) {
	text, inline, hasInline := strings.Cut(strings.TrimPrefix(spec, project.SchemeTerraform+":"), "@")
	if hasInline && version != "" {
		return Installed{}, fmt.Errorf("the version is given twice, in %q and as %q", spec, version)
	}
	// A bare name means a Pulumi plugin, as it does in a project file.
	address, err := tfregistry.ParseAddress(text)
	if err != nil || !strings.ContainsAny(spec, ":/") {
		return Installed{}, problemf("cannot install %q: this version of Corbel installs Terraform providers only, not Pulumi plugins or other packages", spec).
			WithHint("Name one as terraform:NAMESPACE/TYPE, such as terraform:hashicorp/tls.")
	}
	constraint, err := tfregistry.ParseConstraint(cmp.Or(inline, version))
	if err != nil {
		return Installed{}, err
	}
	found := &resolution{name: address.Type, policy: movePin}
	if err := (&registrySource{c, address, constraint}).find(ctx, found); err != nil {
		return Installed{}, err
	}
	return found.installed, nil
}

// RemovePlugin deletes a plugin from Home. Any other is refused.
func (c *Catalog) RemovePlugin(plugin Installed) error {
	inPlace := func(local localCopy) bool { return local.path == plugin.Path }
	if !slices.ContainsFunc(scanMirror(c.pluginDir(), inHome, tfregistry.Address{}), inPlace) {
		return fmt.Errorf("cannot remove %s: it is not among the plugins that Corbel installed in %s", plugin.Path, c.pluginDir())
	}
	// Moving it first leaves no half-deleted plugin for a lookup to find.
	return withStaging(c.pluginDir(), func(staging string) error {
		removed := filepath.Join(staging, "removed")
		if err := os.Rename(plugin.Path, removed); err != nil {
			return err
		}
		return os.RemoveAll(removed)
	})
}
