package proc

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Getenv finds key in env, a list of KEY=VALUE, as a child would: the last entry wins, and
// Windows ignores case.
func Getenv(env []string, key string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		name, text, ok := strings.Cut(entry, "=")
		if ok && (name == key || runtime.GOOS == "windows" && strings.EqualFold(name, key)) {
			return text, true
		}
	}
	return "", false
}

// LookPath returns the absolute path of a program. A bare name is searched for on env's PATH,
// whose relative entries are skipped, so that a project's files cannot pose as tools. Any other
// name starts at dir. The error is an *exec.Error.
func LookPath(env []string, dir, name string) (string, error) {
	if filepath.Base(name) != name {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		path, err := filepath.Abs(name)
		if err != nil {
			return "", &exec.Error{Name: name, Err: err}
		}
		return exec.LookPath(path)
	}
	folders, _ := Getenv(env, "PATH")
	for _, folder := range filepath.SplitList(folders) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
