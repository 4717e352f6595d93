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
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

// KindPulumi is the Kind of Pulumi's provider plugins, in Pulumi's word.
const KindPulumi = "resource"

// Installed is a plugin on this machine.
type Installed struct {
	// Name is the package's name in the result of Install, and otherwise the provider's type.
	Name string `json:"name"`
	// Kind is "terraform", "openapi" or KindPulumi.
	Kind string `json:"kind"`
	// Source is as in providers.Implementation. It is empty for a Terraform provider listed from PATH.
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

func (p pluginCopy) describe() Installed {
	plugin := describe(p.name, pulumiSourceOf(p.name), p.version, p.path)
	plugin.Kind, plugin.Removable = KindPulumi, p.origin == inHome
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
	for _, local := range c.pluginCopies("") {
		plugins = append(plugins, local.describe())
	}
	slices.SortStableFunc(plugins, compareInstalled)
	return slices.CompactFunc(plugins, func(a, b Installed) bool { return a.Path == b.Path }), nil
}

// Wanted names a plugin to install.
type Wanted struct {
	// Source is [terraform:][HOST/]NAMESPACE/TYPE or [pulumi:]NAME, and may end in @VERSION.
	Source, Version string
	// Server is a Pulumi plugin's download URL, and File the absolute path of its archive.
	Server, File string
}

// InstallPlugin makes sure that this machine has the newest fitting version of a provider,
// and pins nothing.
func (c *Catalog) InstallPlugin(ctx context.Context, wanted Wanted) (Installed, error) {
	text, inline, hasInline := strings.Cut(wanted.Source, "@")
	if hasInline && wanted.Version != "" {
		return Installed{}, fmt.Errorf("the version is given twice, in %q and as %q", wanted.Source, wanted.Version)
	}
	wanted.Version = cmp.Or(inline, wanted.Version)
	// A bare name means a Pulumi plugin, as it does in a project file.
	if name, prefixed := strings.CutPrefix(text, project.SchemePulumi+":"); prefixed || !strings.ContainsAny(text, ":/") {
		return c.installPulumiPlugin(ctx, name, wanted)
	}
	if wanted.Server != "" || wanted.File != "" {
		return Installed{}, errors.New("--server and --file are for Pulumi plugins, and this is a Terraform provider")
	}
	address, err := tfregistry.ParseAddress(strings.TrimPrefix(text, project.SchemeTerraform+":"))
	if err != nil {
		return Installed{}, err
	}
	constraint, err := tfregistry.ParseConstraint(wanted.Version)
	if err != nil {
		return Installed{}, err
	}
	found := &resolution{name: address.Type, policy: movePin}
	if err := (&registrySource{terraformHost{catalog: c}, address, constraint}).find(ctx, found); err != nil {
		return Installed{}, err
	}
	return found.installed, nil
}

func (c *Catalog) installPulumiPlugin(ctx context.Context, name string, wanted Wanted) (Installed, error) {
	found := &resolution{name: name, request: providers.Request{Name: name, Version: wanted.Version}, policy: movePin, declared: true, installing: true}
	from, err := c.pluginSource(found, project.Package{Address: name, DownloadURL: wanted.Server})
	if err != nil {
		return Installed{}, err
	}
	// A copy on PATH may be any version.
	copies := slices.DeleteFunc(c.pluginCopies(name), func(local pluginCopy) bool { return local.origin == onPath })
	var local pluginCopy
	if wanted.File != "" {
		local, err = from.installFile(ctx, found.asked, wanted)
	} else if local.version, err = from.chooseVersion(ctx, found, copies); err == nil {
		local, _, err = from.obtain(ctx, found, local.version, copies)
	}
	if err != nil {
		return Installed{}, err
	}
	return local.describe(), nil
}

func (s *pluginSource) installFile(ctx context.Context, version string, wanted Wanted) (pluginCopy, error) {
	if version == "" || wanted.Server != "" {
		return pluginCopy{}, errors.New("--file needs a version, and goes without --server")
	}
	digest, err := hashFile(ctx, wanted.File)
	if err != nil {
		return pluginCopy{}, fmt.Errorf("cannot read the plugin's .tar.gz archive: %w", err)
	}
	local, hashes, err := s.install(ctx, version, nil, func(string) (string, string, error) { return wanted.File, digest, nil })
	if err == nil && hashes[tfregistry.Platform].Archive != "zh:"+digest {
		err = problemf("%s holds another build of that version", local.path).WithHint("Run `corbel plugin rm %s %s` first.", s.name, version)
	}
	return local, err
}

// RemovePlugin deletes a plugin from Home. Any other is refused.
func (c *Catalog) RemovePlugin(plugin Installed) error {
	if !slices.ContainsFunc(scanMirror(c.pluginDir(), inHome, tfregistry.Address{}), func(local localCopy) bool { return local.path == plugin.Path }) &&
		!slices.ContainsFunc(scanPlugins(c.pluginDir(), inHome, ""), func(local pluginCopy) bool { return local.path == plugin.Path }) {
		return fmt.Errorf("cannot remove %s: it is not among the plugins that Corbel installed in %s", plugin.Path, c.pluginDir())
	}
	return c.discard(plugin.Path)
}

// discard moves a folder away first, which leaves no half-deleted plugin for a lookup to find.
func (c *Catalog) discard(dir string) error {
	return withStaging(c.pluginDir(), func(staging string) error {
		removed := filepath.Join(staging, "removed")
		if err := os.Rename(dir, removed); err != nil {
			return err
		}
		return os.RemoveAll(removed)
	})
}
