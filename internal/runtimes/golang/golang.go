// Package golang runs programs and source plugins that are written in Go.
package golang

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

type toolchain struct {
	source              runtimes.Source
	binary, buildTarget string

	mu         sync.Mutex
	executable string // set once it is built or found
	private    string // this toolchain's own folder in the cache
}

// Open is the runtime named go.
func Open(source runtimes.Source) (runtimes.Toolchain, error) {
	t := &toolchain{source: source}
	problems := source.ReadOptions("go", map[string]any{"binary": &t.binary, "buildTarget": &t.buildTarget})
	if t.binary != "" && t.buildTarget != "" {
		problems = append(problems, diag.Errorf(source.Pos, "the options binary and buildTarget exclude each other").
			WithHint("Keep binary to run what you built yourself, or buildTarget to say where Corbel builds."))
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *toolchain) Install(ctx context.Context) error {
	if t.binary != "" {
		return nil
	}
	cmd, err := t.goCommand("mod", "tidy")
	if err != nil {
		return err
	}
	return t.source.Run(ctx, cmd)
}

func (t *toolchain) Program(ctx context.Context, launch runtimes.Launch) (*exec.Cmd, error) {
	cmd, err := t.command(ctx)
	if err == nil {
		cmd.Env = append(cmd.Env, launch.Environ(t.source)...)
	}
	return cmd, err
}

// Check has nothing to wait for: the compiler has checked all there is.
func (t *toolchain) Check(context.Context) error { return nil }

func (t *toolchain) Plugin(ctx context.Context, engineAddress string) (*exec.Cmd, error) {
	return t.command(ctx, engineAddress)
}

func (t *toolchain) DynamicProvider(context.Context, string) (*exec.Cmd, error) {
	return nil, errors.New("programs in Go have no dynamic providers")
}

func (t *toolchain) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return os.RemoveAll(t.private)
}

func (t *toolchain) command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.executable == "" {
		var path string
		var err error
		switch {
		case t.binary != "":
			path, err = t.findBinary()
		case t.buildTarget != "":
			path, err = t.buildAtTarget(ctx)
		default:
			path, err = t.buildInCache(ctx)
		}
		if err != nil {
			return nil, err
		}
		t.executable = path
	}
	return t.source.Command(t.executable, args...), nil
}

func (t *toolchain) findBinary() (string, error) {
	candidates := []string{t.binary}
	if !filepath.IsAbs(t.binary) {
		folders := []string{t.source.Dir, t.source.Root}
		gopath, _ := proc.Getenv(t.source.Env, "GOPATH")
		for _, dir := range filepath.SplitList(gopath) {
			folders = append(folders, filepath.Join(dir, "bin"))
		}
		candidates = nil
		for _, dir := range folders {
			candidates = append(candidates, filepath.Join(dir, t.binary))
		}
		candidates = append(candidates, t.binary)
	}
	for _, candidate := range candidates {
		if path, err := proc.LookPath(t.source.Env, t.source.Dir, candidate); err == nil {
			return path, nil
		}
	}
	return "", diag.Errorf(t.source.Pos, "the option binary names %s, and there is no such executable in %s or on PATH", t.binary, t.source.Dir).
		WithHint("Build it with `go build -o %s`, or remove the option so that Corbel builds it.", t.binary)
}

func (t *toolchain) goCommand(args ...string) (*exec.Cmd, error) {
	path, err := proc.LookPath(t.source.Env, t.source.Dir, "go")
	if err != nil {
		return nil, diag.Errorf(t.source.Pos, "the go runtime needs go, which is not on PATH").
			WithHint("Install it from https://go.dev/dl, or with `brew install go`, `apt install golang-go` or `winget install GoLang.Go`.")
	}
	cmd := t.source.Tool(path, args...)
	// Go takes its folder's name from PWD if that is true, and prints paths relative to it.
	cmd.Env = append(cmd.Env, "PWD="+cmd.Dir)
	return cmd, nil
}
