// Package python runs programs and plugins written in Python, in environments made by pip, uv
// or poetry. Everything starts through launch.py, as one process of the environment's interpreter.
package python

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

//go:embed launch.py
var launcher []byte

const mainFile = "__main__.py"

type toolchain struct {
	runtimes.Source
	manager     manager
	typechecker string

	mu    sync.Mutex
	ready *interpreter
	check *typeCheck
}

// Open is the runtimes.Runtime for Python.
func Open(source runtimes.Source) (runtimes.Toolchain, error) {
	t := &toolchain{Source: source}
	var tool, venv string
	problems := source.ReadOptions("python", map[string]any{"toolchain": &tool, "virtualenv": &venv, "typechecker": &t.typechecker})
	oneOf := func(option, given string, allowed ...string) {
		if given != "" && !slices.Contains(allowed, given) {
			problems = append(problems, diag.Errorf(source.Pos, "the option %s of the python runtime cannot be %q", option, given).
				WithHint("Use one of %s.", strings.Join(allowed, ", ")))
		}
	}
	oneOf("toolchain", tool, "pip", "uv", "poetry")
	oneOf("typechecker", t.typechecker, "mypy", "pyright")
	if err := problems.Err(); err != nil {
		return nil, err
	}
	t.manager = chooseManager(source, tool, venv)
	return t, nil
}

func (t *toolchain) Install(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ready = nil
	return t.manager.install(ctx)
}

func (t *toolchain) interpreter(ctx context.Context) (interpreter, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ready == nil {
		found, err := t.manager.interpreter(ctx)
		if err != nil {
			return interpreter{}, err
		}
		t.ready = &found
	}
	return *t.ready, nil
}

// launch returns the command that runs the launcher.
func (t *toolchain) launch(ctx context.Context, args ...string) (*exec.Cmd, error) {
	python, err := t.interpreter(ctx)
	if err != nil {
		return nil, err
	}
	// The launcher's folder comes first on sys.path, so it holds nothing else, under a name that nobody imports.
	path := filepath.Join(t.Cache, "python", fmt.Sprintf("%.8x", sha256.Sum256(launcher)), "corbel-launch.py")
	if stored, _ := os.ReadFile(path); !bytes.Equal(stored, launcher) {
		if err := save(path, launcher); err != nil {
			return nil, fmt.Errorf("storing the Python launcher: %w", err)
		}
	}
	return python.command(t.Source, append([]string{"-u", path}, args...)...), nil
}

func (t *toolchain) Program(ctx context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	if file := filepath.Join(t.Dir, cmp.Or(t.EntryPoint, mainFile)); !exists(file) {
		return nil, diag.Errorf(t.Pos, "the program %s does not exist", file).
			WithHint("Create it, or name the program's file or folder under main in the project file.")
	}
	settings, err := json.Marshal(map[string]any{
		"monitor": launch.Address, "engine": launch.Address,
		"organization": launch.Organization, "project": launch.Project, "stack": launch.Stack,
		"root_directory": t.Root, "dry_run": launch.Preview, "parallel": launch.Parallel, "verbose": launch.Verbose,
	})
	if err != nil {
		return nil, err
	}
	cmd, err := t.launch(ctx, "program", cmp.Or(t.EntryPoint, "."), string(settings))
	if err != nil {
		return nil, err
	}
	return cmd, t.startCheck(ctx)
}

func (t *toolchain) Plugin(ctx context.Context, engineAddress string) (*exec.Cmd, error) {
	if t.EntryPoint != "" || exists(filepath.Join(t.Dir, mainFile)) {
		return t.launch(ctx, "folder", filepath.Join(t.Dir, t.EntryPoint), engineAddress)
	}
	if name := packageName(t.Dir); name != "" {
		return t.launch(ctx, "module", "pulumi.run.plugin", name, engineAddress)
	}
	return nil, diag.Errorf(t.Pos, "the plugin in %s has nothing to run", t.Dir).
		WithHint("Give it a %s, or a %s with a [project] name and a [build-system].", mainFile, pyproject)
}

func (t *toolchain) DynamicProvider(ctx context.Context, engineAddress string) (*exec.Cmd, error) {
	return t.launch(ctx, "module", "pulumi.dynamic", engineAddress)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// findUp returns the nearest of dir and its parents that holds a file, or "".
func findUp(dir, name string) string {
	for !exists(filepath.Join(dir, name)) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

func resolve(base, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

func save(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}
