package nodejs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/runtimes"
)

// manifest is a package.json. Fields that packages fill in several ways are left untyped.
type manifest struct {
	Name, Version, Type, PackageManager string
	Main, Exports, Workspaces           any
	Dependencies                        map[string]any
	Pulumi                              json.RawMessage
}

func readManifest(dir string) (manifest, error) {
	var found manifest
	path := filepath.Join(dir, "package.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(trimBOM(data), &found); err != nil {
		return found, fmt.Errorf("%s: %w", path, err)
	}
	return found, nil
}

// plugin returns the provider plugin that the package names, if it names one.
func (m manifest) plugin() (runtimes.Plugin, bool, error) {
	if !bytes.HasPrefix(m.Pulumi, []byte("{")) {
		return runtimes.Plugin{}, false, nil
	}
	defaults := runtimes.Plugin{Version: m.Version}
	if name, official := strings.CutPrefix(m.Name, "@pulumi/"); official {
		defaults.Name = name
	}
	plugin, named, err := runtimes.ParsePlugin(m.Pulumi, defaults)
	if named && plugin.Name == "" {
		err = errors.New("pulumi.name must name the plugin")
	}
	return plugin, named && err == nil, err
}

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// upward yields dir and each folder above it.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; yield(at) && at != filepath.Dir(at); {
			at = filepath.Dir(at)
		}
	}
}

func isFile(path ...string) bool {
	info, err := os.Stat(filepath.Join(path...))
	return err == nil && !info.IsDir()
}

func isDir(path ...string) bool {
	info, err := os.Stat(filepath.Join(path...))
	return err == nil && info.IsDir()
}

// realPath follows links, as Node does to every module.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// packageRoot is the nearest folder with a package.json, or dir.
func packageRoot(dir string) string {
	for at := range upward(dir) {
		if isFile(at, "package.json") || isFile(at, "package.yaml") {
			return at
		}
	}
	return dir
}

// findPackage returns the folder of the installed package that code in dir would get, or "".
func findPackage(dir, name string) string {
	for at := range upward(dir) {
		if isFile(at, "node_modules", name, "package.json") {
			return realPath(filepath.Join(at, "node_modules", name))
		}
	}
	return ""
}

// main is the file that the manifest names as its entry point, or "".
func (m manifest) main() string {
	text := func(v any) string { s, _ := v.(string); return s }
	exports, isMap := m.Exports.(map[string]any)
	if !isMap {
		return cmp.Or(text(m.Exports), text(m.Main))
	}
	conditions, _ := exports["."].(map[string]any)
	return cmp.Or(text(exports["."]), text(conditions["default"]), text(conditions["require"]), text(conditions["import"]))
}

// findEntry returns the file that the SDK will load first, or "", and whether its package is of ES modules.
func findEntry(dir, entryPoint string) (file string, module bool) {
	program := filepath.Join(dir, entryPoint)
	root := packageRoot(program)
	// The SDK, too, does without a manifest that it cannot read.
	found, _ := readManifest(root)
	named := entryPoint != "" && entryPoint != "."
	if main := filepath.Join(root, found.main()); !named && found.main() != "" && (isFile(main) || isDir(main)) {
		program = main
	}
	module = found.Type == "module"
	if module {
		return firstFile(program, "", "/index.js", "/index.mjs", "/index.ts", "/index.mts"), true
	}
	return firstFile(program, "", "/index.js", "/index.json", "/index.ts", "/index.tsx"), false
}

// firstFile returns the first file that is named by base and a suffix, or "".
func firstFile(base string, suffixes ...string) string {
	for _, suffix := range suffixes {
		if isFile(base + suffix) {
			return realPath(filepath.Clean(base + suffix))
		}
	}
	return ""
}

func inNodeModules(path string) bool {
	return slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "node_modules")
}
