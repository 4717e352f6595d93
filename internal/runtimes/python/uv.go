package python

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

type uv struct {
	runtimes.Source
	// project holds the nearest pyproject.toml, or is "". workspace holds the lock file.
	project, workspace, venv string
}

func newUV(source runtimes.Source, venv string) uv {
	u := uv{Source: source, project: findUp(source.Dir, pyproject)}
	u.workspace = cmp.Or(findUp(source.Dir, "uv.lock"), u.project, source.Dir)
	named, _ := proc.Getenv(source.Env, "UV_PROJECT_ENVIRONMENT")
	u.venv = resolve(u.workspace, cmp.Or(venv, named, ".venv"))
	return u
}

func (u uv) install(ctx context.Context) error {
	if u.project != "" {
		return u.sync(ctx)
	}
	if !exists(inVenv(u.venv).path) {
		if err := u.run(ctx, "venv", u.venv); err != nil {
			return err
		}
	}
	return u.run(ctx, "pip", "install", "-r", requirements)
}

// interpreter keeps uv's promise that a program runs with what the lock file says.
func (u uv) interpreter(ctx context.Context) (interpreter, error) {
	python, err := existingVenv(u.Source, u.venv)
	if err != nil || u.project == "" {
		return python, err
	}
	if synced, _ := os.ReadFile(u.stampFile()); string(synced) != u.stamp() {
		err = u.sync(ctx, "--inexact", "--quiet")
	}
	return python, err
}

func (u uv) sync(ctx context.Context, flags ...string) error {
	if err := u.run(ctx, append([]string{"sync"}, flags...)...); err != nil {
		return err
	}
	// Without the stamp, the next run merely syncs again.
	_ = save(u.stampFile(), []byte(u.stamp()))
	return nil
}

func (u uv) stampFile() string { return filepath.Join(u.venv, "corbel-synced") }

// stamp names the project too, because the members of a workspace share one virtualenv.
func (u uv) stamp() string {
	return u.project + "\n" + fingerprint(filepath.Join(u.project, pyproject), filepath.Join(u.workspace, pyproject),
		filepath.Join(u.workspace, "uv.lock"), filepath.Join(u.workspace, ".python-version"))
}

func (u uv) run(ctx context.Context, args ...string) error {
	path, err := findTool(u.Source, "uv")
	if err != nil {
		return err
	}
	cmd := u.Command(path, args...)
	cmd.Env = append(cmd.Env, "UV_PROJECT_ENVIRONMENT="+u.venv, "VIRTUAL_ENV="+u.venv)
	return u.Run(ctx, cmd)
}
