package dotnet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/runtimes"
)

func (t *toolchain) Plugins(ctx context.Context) ([]runtimes.Plugin, error) {
	if t.binary != "" {
		return nil, nil
	}
	if err := t.build(ctx); err != nil {
		return nil, err
	}
	listing, err := t.output(ctx, "list", t.project(), "package", "--include-transitive")
	if err != nil {
		return nil, err
	}
	locals, err := t.output(ctx, "nuget", "locals", "global-packages", "--list")
	if err != nil {
		return nil, err
	}
	_, folder, found := strings.Cut(locals, "global-packages:")
	if !found {
		return nil, fmt.Errorf("`dotnet nuget locals` named no folder of packages: %q", locals)
	}
	var plugins []runtimes.Plugin
	seen := map[string]bool{} // a package is listed for each target framework
	for line := range strings.Lines(listing) {
		// "> NAME [REQUESTED] RESOLVED"
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != ">" || words[1] == "Pulumi" {
			continue
		}
		name, version := strings.ToLower(words[1]), words[len(words)-1]
		content := filepath.Join(strings.TrimSpace(folder), name, strings.ToLower(version), "content")
		plugin, needed, err := readPlugin(content, runtimes.Plugin{Name: strings.TrimPrefix(name, "pulumi."), Version: version})
		if err != nil {
			return nil, err
		}
		if needed && !seen[content] {
			seen[content] = true
			plugins = append(plugins, plugin)
		}
	}
	return plugins, nil
}

// readPlugin reads a package's pulumi-plugin.json over the older version.txt, which holds
// a version, or a name and a version. A package with neither needs no plugin.
func readPlugin(content string, plugin runtimes.Plugin) (runtimes.Plugin, bool, error) {
	data, err := os.ReadFile(filepath.Join(content, "version.txt"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return plugin, false, err
	}
	words := strings.Fields(string(data))
	if len(words) > 1 {
		plugin.Name = words[0]
	}
	if len(words) > 0 {
		plugin.Version = strings.TrimPrefix(words[len(words)-1], "v")
	}
	described, needed, err := runtimes.ReadPluginFile(filepath.Join(content, "pulumi-plugin.json"), plugin)
	if errors.Is(err, fs.ErrNotExist) {
		return plugin, len(words) > 0, nil
	}
	return described, needed, err
}
