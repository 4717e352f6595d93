// Package dotnet runs programs and plugins written in C#, F# or Visual Basic.
package dotnet

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

type toolchain struct {
	runtimes.Source
	// binary is a program that is built already. executor stands in for dotnet.
	binary, executor string

	mu    sync.Mutex
	built bool
}

// Open is the runtimes.Runtime for .NET.
func Open(source runtimes.Source) (runtimes.Toolchain, error) {
	t := &toolchain{Source: source}
	if err := source.ReadOptions("dotnet", map[string]any{"binary": &t.binary, "use-executor": &t.executor}).Err(); err != nil {
		return nil, err
	}
	if t.executor != "" && t.native() {
		return nil, diag.Errorf(source.Pos, "the option use-executor does not apply to a binary that is not a .dll")
	}
	return t, nil
}

func (t *toolchain) native() bool { return t.binary != "" && !strings.HasSuffix(t.binary, ".dll") }

func (t *toolchain) project() string { return filepath.Join(t.Dir, t.EntryPoint) }

func (t *toolchain) dotnet(args ...string) (*exec.Cmd, error) {
	if t.executor != "" {
		path, err := proc.LookPath(t.Env, t.Dir, t.executor)
		if err != nil {
			return nil, diag.Errorf(t.Pos, "the option use-executor names %q, which cannot be found", t.executor)
		}
		return t.Command(path, args...), nil
	}
	path, err := proc.LookPath(t.Env, t.Dir, "dotnet")
	if err != nil {
		return nil, diag.Errorf(t.Pos, "dotnet is not on PATH").
			WithHint("Install the .NET SDK, with `apt install dotnet-sdk-8.0`, `brew install dotnet-sdk` or `winget install Microsoft.DotNet.SDK.8`.")
	}
	return t.Command(path, args...), nil
}

func (t *toolchain) output(ctx context.Context, args ...string) (string, error) {
	cmd, err := t.dotnet(args...)
	if err != nil {
		return "", err
	}
	output, err := runtimes.Output(ctx, cmd)
	return string(output), err
}

// build restores the project's packages and compiles it, once.
func (t *toolchain) build(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.built || t.binary != "" {
		return nil
	}
	_, err := t.output(ctx, "build", "-nologo", t.project())
	t.built = err == nil
	return err
}

// start returns the command that runs the built code.
func (t *toolchain) start(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if t.binary == "" {
		if err := t.build(ctx); err != nil {
			return nil, err
		}
		return t.dotnet(append([]string{"run", "--no-build", "--project", t.project(), "--"}, args...)...)
	}
	path := t.binary
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	_, err := os.Stat(path)
	if err != nil && t.native() {
		path, err = proc.LookPath(t.Env, t.Dir, t.binary)
	}
	switch {
	case err != nil:
		return nil, diag.Errorf(t.Pos, "the option binary names %q, which cannot be found", t.binary).
			WithHint("Build it with `dotnet build`, or remove the option to run from source.")
	case t.native():
		return t.Command(path, args...), nil
	}
	return t.dotnet(append([]string{path}, args...)...)
}

func (t *toolchain) Install(ctx context.Context) error { return t.build(ctx) }

func (t *toolchain) Program(ctx context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	cmd, err := t.start(ctx)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, launch.Environ(t.Source)...)
	return cmd, nil
}

// Check has nothing to wait for: the build comes before the program.
func (t *toolchain) Check(context.Context) error { return nil }

func (t *toolchain) Plugin(ctx context.Context, engineAddress string) (*exec.Cmd, error) {
	return t.start(ctx, engineAddress)
}

func (t *toolchain) DynamicProvider(context.Context, string) (*exec.Cmd, error) {
	return nil, diag.Errorf(t.Pos, "the dotnet runtime has no dynamic providers")
}

func (t *toolchain) Close() error { return nil }
