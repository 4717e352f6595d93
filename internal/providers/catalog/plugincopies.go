package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers/tfregistry"
)

const (
	pluginFolderPrefix     = "resource-"
	pluginExecutablePrefix = "pulumi-resource-"
)

// pluginCopy is a Pulumi plugin on this machine. One on PATH has no version.
type pluginCopy struct {
	name, version string
	origin        origin
	// path is a folder, or on PATH the executable.
	path string
}

func (c *Catalog) getenv(variable string) string {
	text, _ := proc.Getenv(c.options.Env, variable)
	return text
}

func (c *Catalog) enabled(variable string) bool {
	on, _ := strconv.ParseBool(c.getenv(variable))
	return on
}

// pluginCopies lists a plugin's copies in lookup order. The empty name stands for all plugins.
func (c *Catalog) pluginCopies(name string) (copies []pluginCopy) {
	for _, dir := range c.pathList(pluginPathVariable) {
		if dir != "" {
			copies = append(copies, scanPlugins(c.inProject(dir), inMirror, name)...)
		}
	}
	copies = append(copies, scanPlugins(c.pluginDir(), inHome, name)...)
	if home := c.pulumiHome(); home != "" {
		copies = append(copies, scanPlugins(filepath.Join(home, "plugins"), inMirror, name)...)
	}
	if c.enabled("PULUMI_IGNORE_AMBIENT_PLUGINS") {
		return copies
	}
	for _, dir := range c.pathList("PATH") {
		// A relative entry would let a project's files pose as a provider.
		if !filepath.IsAbs(dir) {
			continue
		}
		names := []string{name}
		if name == "" {
			names = pluginsNamedIn(dir)
		}
		for _, name := range names {
			if path := pluginExecutable(dir, name); path != "" {
				copies = append(copies, pluginCopy{name, "", onPath, path})
			}
		}
	}
	return copies
}

func (c *Catalog) pulumiHome() string {
	if home := c.getenv("PULUMI_HOME"); home != "" {
		return c.inProject(home)
	}
	if user := cmp.Or(c.getenv("HOME"), c.getenv("USERPROFILE")); user != "" {
		return filepath.Join(user, ".pulumi")
	}
	return ""
}

// serves reports whether a copy can stand for a version, or for any if that is "".
func (p pluginCopy) serves(version string) bool {
	return version == "" || p.version == version || p.origin == onPath
}

func (c *Catalog) hasPlugin(name, version string) bool {
	return slices.ContainsFunc(c.pluginCopies(name), func(local pluginCopy) bool { return local.serves(version) })
}

func pluginFolder(name, version string) string { return pluginFolderPrefix + name + "-v" + version }

// scanPlugins reads a folder in Pulumi's layout, where FOLDER.partial marks an unfinished install.
func scanPlugins(root string, kind origin, wanted string) (copies []pluginCopy) {
	for _, folder := range namesIn(root) {
		name, version := parsePluginFolder(folder)
		if name == "" || wanted != "" && name != wanted {
			continue
		}
		dir := filepath.Join(root, folder)
		if _, err := os.Lstat(dir + ".partial"); err != nil && holdsPlugin(dir, name) {
			copies = append(copies, pluginCopy{name, version, kind, dir})
		}
	}
	return copies
}

// parsePluginFolder reads resource-NAME-vVERSION, where both parts may hold "-v".
func parsePluginFolder(folder string) (name, version string) {
	rest, ok := strings.CutPrefix(folder, pluginFolderPrefix)
	for i := 0; ok && i < len(rest); i++ {
		if version, found := strings.CutPrefix(rest[i:], "-v"); found && tfregistry.IsVersion(version) {
			return rest[:i], version
		}
	}
	return "", ""
}

func holdsPlugin(dir, name string) bool {
	return pluginExecutable(dir, name) != "" || project.ManifestIn(dir) != ""
}

// pluginExecutable finds pulumi-resource-NAME in a folder, or returns "".
func pluginExecutable(dir, name string) string {
	extensions := []string{""}
	if runtime.GOOS == "windows" {
		extensions = []string{".exe", ".cmd"}
	}
	for _, extension := range extensions {
		if path := filepath.Join(dir, pluginExecutablePrefix+name+extension); isFile(path) {
			return path
		}
	}
	return ""
}

// pluginsNamedIn lists the plugins whose executables a folder holds.
func pluginsNamedIn(dir string) (names []string) {
	for _, file := range namesIn(dir) {
		name, ok := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(file, ".exe"), ".cmd"), pluginExecutablePrefix)
		if ok && !isDynamic(name) && pluginExecutable(dir, name) != "" {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}
