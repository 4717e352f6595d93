// Package testenv gets real tools for tests. It uses what is on PATH or in the conda prefix
// that CORBEL_TEST_TOOLS names, and installs the rest there from conda-forge.
//
// Every function skips its test under -short. What cannot be had skips the test with the
// reason, or fails it under CI=true.
package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/corbel-iac/corbel/internal/filelock"
)

// T is the part of testing.TB that this package uses, so that the benchmark can be one too.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	TempDir() string
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Tool returns the absolute path of a program, such as tofu, cue, jsonnet, cargo or openssl.
func Tool(t T, name string) string {
	t.Helper()
	skipIfShort(t, name)
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	prefix := toolsPrefix(t)
	var path string
	provide(t, prefix, name, func() bool {
		var err error
		if path, err = exec.LookPath(filepath.Join(prefix, "bin", name)); err != nil {
			path, err = exec.LookPath(name)
		}
		return err == nil
	}, func() error {
		if name == "jsonnet" { // conda-forge's package of that name has the library and no program
			return aptInstall(name)
		}
		return condaInstall(prefix, condaPackage(name))
	})
	return path
}

// Mirror returns a Terraform mirror folder that holds terraform-provider-NAME for each name,
// and perhaps others. Tests share it, and must not write to it.
func Mirror(t T, providers ...string) string {
	t.Helper()
	skipIfShort(t, "Terraform providers")
	prefix := toolsPrefix(t)
	mirror := filepath.Join(prefix, "plugins")
	for _, name := range providers {
		pkg := "terraform-provider-" + name
		provide(t, prefix, pkg, func() bool {
			// HOST/NAMESPACE/NAME/VERSION/PLATFORM/BINARY
			found, _ := filepath.Glob(filepath.Join(mirror, "*", "*", name, "*", "*", pkg+"*"))
			return len(found) > 0
		}, func() error { return condaInstall(prefix, pkg) })
	}
	return mirror
}

func skipIfShort(t T, what string) {
	t.Helper()
	if testing.Testing() && testing.Short() {
		t.Skipf("needs %s, and -short is set", what)
	}
}

func toolsPrefix(t T) string {
	t.Helper()
	prefix := os.Getenv("CORBEL_TEST_TOOLS")
	if prefix == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			unavailable(t, "a folder for tools (set CORBEL_TEST_TOOLS)", err)
		}
		prefix = filepath.Join(cache, "corbel-test-tools")
	}
	if !filepath.IsAbs(prefix) {
		t.Fatalf("CORBEL_TEST_TOOLS must be an absolute path, not %q", prefix)
	}
	return filepath.Clean(prefix)
}

// provide installs something unless it is present. Test packages run in parallel, so even
// looking takes the lock: a file may belong to an installation that is half done.
func provide(t T, prefix, what string, present func() bool, install func() error) {
	t.Helper()
	lock, err := filelock.Acquire(t.Context(), prefix+".lock")
	if err != nil {
		if !present() { // a read-only prefix is fine if it is complete
			unavailable(t, what, err)
		}
		return
	}
	defer lock.Release()
	if present() {
		return
	}
	if err := install(); err != nil {
		unavailable(t, what, err)
	}
	if !present() {
		unavailable(t, what, fmt.Errorf("it is still missing from %s after installing", prefix))
	}
}

func unavailable(t T, what string, reason error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot get %s: %v", what, reason)
	}
	t.Skipf("cannot get %s: %v", what, reason)
}
