package python

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/corbel-iac/corbel/internal/runtimes"
)

func (t *toolchain) Plugins(ctx context.Context) ([]runtimes.Plugin, error) {
	cmd, err := t.launch(ctx, "packages")
	if err != nil {
		return nil, err
	}
	output, err := runtimes.Output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	var packages []struct{ Name, Version, File string }
	if err := json.Unmarshal(lastLine(output), &packages); err != nil {
		return nil, fmt.Errorf("reading the list of Python packages: %w", err)
	}
	var plugins []runtimes.Plugin
	for _, installed := range packages {
		plugin := runtimes.Plugin{Name: strings.TrimPrefix(installed.Name, "pulumi-"), Version: semver(installed.Version)}
		// These two are named like providers' SDKs, and have no file to say that they are not.
		needed := plugin.Name != "policy" && plugin.Name != "esc-sdk"
		if installed.File != "" {
			if plugin, needed, err = runtimes.ReadPluginFile(installed.File, plugin); err != nil {
				return nil, err
			}
		}
		if needed && plugin.Version != "" {
			plugins = append(plugins, plugin)
		}
	}
	return plugins, nil
}

// semver translates a PEP 440 version as Pulumi does. It gives "" for one that has no counterpart.
func semver(version string) string {
	match := regexp.MustCompile(`^(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:(a|b|rc)(\d+))?(?:\.(post\d+))?(?:\.(dev\d+))?$`).FindStringSubmatch(version)
	if match == nil {
		return ""
	}
	text := match[1] + "." + cmp.Or(match[2], "0") + "." + cmp.Or(match[3], "0")
	if stage := match[4]; stage != "" {
		text += "-" + map[string]string{"a": "alpha", "b": "beta", "rc": "rc"}[stage] + "." + match[5]
	}
	if build := match[6] + match[7]; build != "" {
		text += "+" + build
	}
	return text
}
