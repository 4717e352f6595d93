package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"

	"github.com/corbel-iac/corbel/internal/runtimes"
)

// listedPackage is what `go list` says of a package.
type listedPackage struct {
	ImportPath, Dir string
	Module          struct{ Path, Version string }
}

// Plugins looks for pulumi-plugin.json in each imported package and in the folders above it, up
// to its module's. That also finds vendored and replaced modules.
func (t *toolchain) Plugins(ctx context.Context) ([]runtimes.Plugin, error) {
	if t.binary != "" {
		return nil, nil
	}
	cmd, err := t.goCommand("list", "-buildvcs=false", "-deps", "-json=ImportPath,Dir,Module")
	if err != nil {
		return nil, err
	}
	listing, err := runtimes.Output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	var plugins []runtimes.Plugin
	seen := map[string]bool{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var pkg listedPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("reading the output of `go list`: %w", err)
		}
		if pkg.Module.Path == "" {
			continue
		}
		depth := strings.Count(strings.TrimPrefix(pkg.ImportPath, pkg.Module.Path), "/")
		for dir := pkg.Dir; depth >= 0 && !seen[dir]; dir, depth = filepath.Dir(dir), depth-1 {
			seen[dir] = true
			plugin, needed, err := runtimes.ReadPluginFile(filepath.Join(dir, "pulumi-plugin.json"), impliedPlugin(pkg.Module.Path, pkg.Module.Version))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			if needed && plugin.Name != "" {
				plugins = append(plugins, plugin)
			}
		}
	}
	return plugins, nil
}

// impliedPlugin reads a plugin's name from a path such as github.com/pulumi/pulumi-aws/sdk/v7.
// A commit between releases uses the plugin of the release before it.
func impliedPlugin(path, version string) runtimes.Plugin {
	plugin := runtimes.Plugin{Version: strings.TrimSuffix(version, "+incompatible")}
	if module.IsPseudoVersion(plugin.Version) {
		plugin.Version, _ = module.PseudoVersionBase(plugin.Version)
	}
	if parts := strings.Split(path, "/"); len(parts) > 2 {
		_, plugin.Name, _ = strings.Cut(parts[2], "-")
	}
	return plugin
}
