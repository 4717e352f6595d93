package codegen

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// ManifestName is the file in which a folder lists what was generated there.
const ManifestName = ".corbel-sdk.json"

const manifestVersion = 1

type manifest struct {
	Version  int    `json:"version"`
	Package  string `json:"package"`
	Language string `json:"language"`
	// Files has each file's digest.
	Files map[string]string `json:"files"`
}

// digest overlooks the line endings that a checkout may have changed.
func digest(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(yamldoc.UnixLines(content)))
}

// Output is generated files and their place.
type Output struct {
	Dir, Package, Language string
	Files                  Files
}

// Check says why Write would refuse.
func (o Output) Check() error {
	_, err := o.stale()
	return err
}

// stale lists the generated files that are no longer wanted. It fails if some other file is in the way.
func (o Output) stale() (stale []string, err error) {
	before, err := o.readManifest()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(o.Files)), slices.Collect(maps.Keys(before.Files))) {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the generated file %q would be outside %s", name, o.Dir)
		}
		wanted, isWanted := o.Files[name]
		file := filepath.Join(o.Dir, name)
		info, err := os.Lstat(file)
		var content []byte
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil && info.Mode().IsRegular() {
			content, err = os.ReadFile(file)
		}
		if err != nil {
			return nil, err
		}
		firstLine, _, _ := bytes.Cut(content, []byte("\n"))
		generated := info.Mode().IsRegular() &&
			(bytes.Contains(firstLine, []byte(Banner)) || digest(content) == before.Files[name] || (isWanted && bytes.Equal(content, wanted)))
		if isWanted && !generated {
			return nil, fmt.Errorf("%s is in the way, and is not a file that Corbel generated; move it, or choose another folder", file)
		} else if !isWanted && generated {
			stale = append(stale, name)
		}
	}
	return stale, nil
}

func (o Output) readManifest() (found manifest, err error) {
	file := filepath.Join(o.Dir, ManifestName)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	if data, err = yamldoc.DecodeText(data); err == nil {
		err = json.Unmarshal(data, &found)
	}
	switch {
	case found.Version > manifestVersion:
		return found, fmt.Errorf("%s was written by a newer Corbel; use that one", file)
	case err != nil || found.Version < 1:
		return found, fmt.Errorf("%s is damaged; remove it, and run the command again", file)
	case found.Package != o.Package || found.Language != o.Language:
		return found, fmt.Errorf("%s holds the %q SDK of the package %q; remove it, or choose another folder", o.Dir, found.Language, found.Package)
	}
	return found, nil
}

// Write puts the files in place, and removes those of an earlier Write that are no longer wanted.
// It touches nothing if it would have to overwrite a file that it did not generate.
func (o Output) Write() error {
	stale, err := o.stale()
	if err == nil {
		err = os.MkdirAll(o.Dir, 0o777)
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(o.Dir) // no link leads out of it
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range stale {
		if err := root.Remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
				break // it holds something else
			}
		}
	}
	after := manifest{manifestVersion, o.Package, o.Language, map[string]string{}}
	for name, content := range o.Files {
		after.Files[name] = digest(content)
		if err := replace(root, name, content); err != nil {
			return fmt.Errorf("%s: %w", o.Dir, err)
		}
	}
	data, err := json.MarshalIndent(after, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(atomicfile.Write(filepath.Join(o.Dir, ManifestName), append(data, '\n'), 0o644), o.markPythonPackage())
}

// markPythonPackage makes a package of the folder sdks, or `mypy .` would find each SDK under two names.
func (o Output) markPythonPackage() error {
	parent := filepath.Dir(o.Dir)
	marker := filepath.Join(parent, "__init__.py")
	if _, err := os.Lstat(marker); o.Language != "python" || filepath.Base(parent) != "sdks" || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return atomicfile.Write(marker, nil, 0o644)
}

// replace leaves an equal file alone, so that builds stay cached. It syncs nothing: the files can be made again.
func replace(root *os.Root, name string, content []byte) error {
	if old, err := root.ReadFile(name); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return root.WriteFile(name, content, 0o666)
}
