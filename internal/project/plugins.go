package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// LocalPlugin is one entry of `plugins.providers`: a folder that stands in for a Pulumi plugin.
type LocalPlugin struct {
	// Version is empty if the folder serves every version.
	Name, Version string
	// Path is as written, relative to the project's folder.
	Path string
	Pos  diag.Pos
}

func (r *reader) plugins(node *yamldoc.Node) (plugins []LocalPlugin) {
	if !r.IsMapOf(node, "plugins", "providers", "languages", "analyzers") {
		return nil
	}
	for _, kind := range []string{"languages", "analyzers"} {
		if list := node.Get(kind); r.Is(list, yamldoc.List, "plugins."+kind) && len(list.Items) > 0 {
			r.Report(diag.Errorf(list.Pos, "`plugins.%s` is not supported: Corbel runs only provider plugins", kind).WithHint("Remove it."))
		}
	}
	if !r.Is(node.Get("providers"), yamldoc.List, "plugins.providers") {
		return nil
	}
	for _, item := range node.Get("providers").Items {
		if !r.IsMapOf(item, "each of plugins.providers", "name", "version", "path") {
			continue
		}
		plugin := LocalPlugin{
			Name: r.Text(item.Get("name"), "name"), Version: strings.TrimPrefix(r.Text(item.Get("version"), "version"), "v"),
			Path: r.Text(item.Get("path"), "path"), Pos: item.Pos,
		}
		switch {
		case plugin.Name == "" || plugin.Path == "":
			r.Report(diag.Errorf(item.Pos, "each of plugins.providers needs a name and a path"))
		case slices.ContainsFunc(plugins, func(other LocalPlugin) bool { return other.Name == plugin.Name && other.Version == plugin.Version }):
			r.Report(diag.Errorf(item.Pos, "the plugin %q is listed twice with the same version", plugin.Name))
		default:
			plugins = append(plugins, plugin)
		}
	}
	return plugins
}

// Manifest is the PulumiPlugin.yaml of a plugin that runs from source.
type Manifest struct {
	Dir      string
	Runtime  Runtime
	Packages map[string]Package
}

// ManifestIn is the path of the manifest in dir, or "".
func ManifestIn(dir string) string {
	for _, extension := range fileExtensions {
		file := filepath.Join(dir, "PulumiPlugin"+extension)
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			return file
		}
	}
	return ""
}

// ReadManifest reads the file that ManifestIn found. Its other keys are for its runtime to read.
func ReadManifest(file string) (*Manifest, error) {
	document, problems := yamldoc.Read(file, file)
	if document == nil {
		return nil, problems
	}
	l := loader{readerWith(problems), &Project{Document: document}}
	l.readRuntime(document.Get("runtime"))
	l.checkRequiredVersion(document.Get("requiredPulumiVersion"))
	manifest := &Manifest{Dir: filepath.Dir(file), Runtime: l.Runtime, Packages: l.packages(document.Get("packages"))}
	if err := l.Found.Err(); err != nil {
		return nil, err
	}
	return manifest, nil
}
