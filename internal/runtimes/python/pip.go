package python

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// pip installs into venv, or if that is "" into the python on PATH.
type pip struct {
	runtimes.Source
	venv   string
	plugin bool
}

func (p pip) interpreter(context.Context) (interpreter, error) {
	if p.venv == "" {
		return p.system()
	}
	return existingVenv(p.Source, p.venv)
}

func (p pip) system() (interpreter, error) {
	if name, _ := proc.Getenv(p.Env, "PULUMI_PYTHON_CMD"); name != "" {
		path, err := proc.LookPath(p.Env, p.Dir, name)
		if err != nil {
			return interpreter{}, diag.Errorf(p.Pos, "PULUMI_PYTHON_CMD names %q, which cannot be found", name).
				WithHint("Set it to a python executable, or unset it.")
		}
		return interpreter{path: path}, nil
	}
	names, install := []string{"python3", "python"}, "apt install python3 python3-venv"
	switch runtime.GOOS {
	case "windows":
		slices.Reverse(names) // python3 is often a mere link to the Store
		install = "winget install Python.Python.3.13"
	case "darwin":
		install = "brew install python"
	}
	for _, name := range names {
		if path, err := proc.LookPath(p.Env, p.Dir, name); err == nil {
			return interpreter{path: path}, nil
		}
	}
	return interpreter{}, diag.Errorf(p.Pos, "neither python3 nor python is on PATH").
		WithHint("Install Python, for example with `%s`, or name it in PULUMI_PYTHON_CMD.", install)
}

func (p pip) install(ctx context.Context) error {
	if err := p.createVenv(ctx); err != nil {
		return err
	}
	python, err := p.interpreter(ctx)
	if err != nil {
		return err
	}
	var wanted []string
	if exists(filepath.Join(p.Dir, requirements)) {
		wanted = append(wanted, "-r", requirements)
	}
	if p.plugin && packageName(p.Dir) != "" {
		// Editable, or a change to the source would go unseen until the next install.
		wanted = append(wanted, "-e", ".")
	}
	if wanted == nil {
		p.Log(diag.Warningf(p.Pos, "%s has no %s, so pip has nothing to install", p.Dir, requirements))
		return nil
	}
	return p.Run(ctx, python.command(p.Source, append([]string{"-m", "pip", "install"}, wanted...)...))
}

func (p pip) createVenv(ctx context.Context) error {
	if p.venv == "" {
		return nil
	}
	if python := inVenv(p.venv); exists(python.path) {
		if _, err := proc.LookPath(p.Env, p.Dir, filepath.Join(filepath.Dir(python.path), "pip3")); err == nil {
			return nil
		}
		// It was made by another tool, or by a run that failed halfway.
		return p.Run(ctx, python.command(p.Source, "-m", "ensurepip"))
	}
	system, err := p.system()
	if err != nil {
		return err
	}
	return p.Run(ctx, system.command(p.Source, "-m", "venv", p.venv))
}
