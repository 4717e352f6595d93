package planfile

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Only code counts as a program's source: a folder also collects logs, plans and what the
// stack itself writes.
var (
	sourceExtensions = strings.Fields(".ts .tsx .mts .cts .js .jsx .mjs .cjs .py .go .java .kt .kts .scala .groovy .cs .fs .vb .csproj .fsproj .vbproj")
	sourceNames      = strings.Fields("package.json tsconfig.json requirements.txt pyproject.toml go.mod pom.xml build.gradle PulumiPlugin.yaml PulumiPlugin.yml")
	// buildOutputs gives, for a folder that tools make, the files that show it to be one.
	buildOutputs = map[string][]string{"target": {"pom.xml", "Cargo.toml"}, "build": {"build.gradle", "build.gradle.kts"}}
)

// AddSources puts a digest of each source file under dir into digests, named from root.
func AddSources(digests map[string][]byte, root, dir string) error {
	// The separator has a folder that is a link followed.
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		dir += string(filepath.Separator)
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case errors.Is(err, fs.ErrPermission) && path != dir: // the program cannot read it either
			return nil
		case err != nil:
			return err
		case entry.IsDir() && path != dir && isInstalled(path):
			return filepath.SkipDir
		case entry.IsDir() || (!slices.Contains(sourceExtensions, filepath.Ext(name)) && !slices.Contains(sourceNames, name)):
			return nil
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil // a broken link, or a pipe
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if text, err := yamldoc.DecodeText(content); err == nil { // another checkout may save it another way
			content = yamldoc.UnixLines(text)
		}
		if relative, err := filepath.Rel(root, path); err == nil {
			path = relative
		}
		sum := sha256.Sum256(content)
		digests[filepath.ToSlash(path)] = sum[:]
		return nil
	})
}

// isInstalled reports whether a folder holds dependencies, caches or build output.
func isInstalled(dir string) bool {
	has := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	name := filepath.Base(dir)
	return strings.HasPrefix(name, ".") || name == "node_modules" || has(filepath.Join(dir, "pyvenv.cfg")) ||
		(name == "obj" && has(filepath.Join(dir, "project.assets.json"))) ||
		slices.ContainsFunc(buildOutputs[name], func(marker string) bool { return has(filepath.Join(filepath.Dir(dir), marker)) })
}
