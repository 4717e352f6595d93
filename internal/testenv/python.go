package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// PythonEnv returns a virtualenv that holds pulumi, pulumi-random and pulumi-command.
// Tests share it, and must not write to it.
func PythonEnv(t T) string {
	t.Helper()
	return virtualenv(t, "pulumi==3.272.0", "pulumi-random==4.21.4", "pulumi-command==1.2.1")
}

// MypyEnv returns a virtualenv that holds pulumi and mypy.
func MypyEnv(t T) string {
	t.Helper()
	return virtualenv(t, "pulumi==3.272.0", "mypy==2.5.0")
}

// OldPythonEnv returns a virtualenv that holds an early release of version 3 of Pulumi's SDK.
func OldPythonEnv(t T) string {
	t.Helper()
	return virtualenv(t, "pulumi==3.78.1")
}

// PythonTools returns a folder, to put on PATH, that holds uv and poetry and nothing else.
func PythonTools(t T) string {
	t.Helper()
	venv, dir := virtualenv(t, "uv==0.13.15", "poetry==2.5.3"), t.TempDir()
	for _, name := range []string{"uv", "poetry"} {
		path, err := exec.LookPath(filepath.Join(scripts(venv), name))
		if err == nil {
			err = os.Symlink(path, filepath.Join(dir, filepath.Base(path)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// virtualenv installs pinned packages from PyPI, once, into a folder named after them.
func virtualenv(t T, pins ...string) string {
	t.Helper()
	skipIfShort(t, "Python packages")
	python := Tool(t, "python3")
	dir := filepath.Join(toolsPrefix(t)+"-python", strings.ReplaceAll(strings.Join(pins, "+"), "==", "-"))
	complete := filepath.Join(dir, "complete")
	provide(t, dir, strings.Join(pins, " "), func() bool {
		_, err := os.Stat(complete)
		return err == nil
	}, func() error {
		if err := run(python, "-m", "venv", "--clear", dir); err != nil {
			return err
		}
		if err := run(filepath.Join(scripts(dir), "python"), append([]string{"-m", "pip", "install", "-q"}, pins...)...); err != nil {
			return err
		}
		return os.WriteFile(complete, nil, 0o600)
	})
	return dir
}

func scripts(venv string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(venv, "Scripts")
	}
	return filepath.Join(venv, "bin")
}

// PythonWith returns a Python that can import some packages, each given as NAME==VERSION.
func PythonWith(t T, pins ...string) string {
	t.Helper()
	return filepath.Join(scripts(virtualenv(t, pins...)), "python")
}
