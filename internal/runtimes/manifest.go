package runtimes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// ReadPluginFile reads an SDK's pulumi-plugin.json. What the file leaves out comes from defaults.
// The bool is false if the SDK needs no plugin.
func ReadPluginFile(path string, defaults Plugin) (Plugin, bool, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Plugin{}, false, err
	}
	plugin, needed, err := ParsePlugin(data, defaults)
	if err != nil {
		return Plugin{}, false, fmt.Errorf("%s: %w", path, err)
	}
	return plugin, needed, nil
}

// ParsePlugin is ReadPluginFile for the file's content.
func ParsePlugin(data []byte, defaults Plugin) (Plugin, bool, error) {
	var file struct {
		Resource              bool
		Name, Version, Server string
		Parameterization      struct {
			Name, Version string
			Value         []byte
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return Plugin{}, false, err
	}
	return Plugin{
		Name:           cmp.Or(file.Name, defaults.Name),
		Version:        strings.TrimPrefix(cmp.Or(file.Version, defaults.Version), "v"),
		DownloadURL:    file.Server,
		Package:        file.Parameterization.Name,
		PackageVersion: file.Parameterization.Version,
		Parameter:      file.Parameterization.Value,
	}, file.Resource, nil
}
