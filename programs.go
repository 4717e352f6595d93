package corbel

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/program/launched"
	"github.com/corbel-iac/corbel/internal/program/yaml"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/pulumiwire"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/runtimes/all"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/sdk"
)

// code is a project's program, for one run. Its toolchain is opened when first needed: a
// destroy may need it for dynamic providers only, or not at all.
type code struct {
	stack    *Stack
	settings value.Value
	// secrets are masked in what its tools print.
	secrets *secret.Set

	mu     sync.Mutex
	opened runtimes.Toolchain
}

func (s *Stack) code(settings value.Value) *code {
	return &code{stack: s, settings: settings, secrets: &secret.Set{}}
}

// providerCode is the code for a task that runs no program, and may need its dynamic providers.
func (s *Stack) providerCode() (*code, error) {
	if err := s.requireConfig(); err != nil {
		return nil, err
	}
	settings, problems := s.runConfig(false, nil)
	return s.code(settings), problems.Err()
}

// runsYAML reports whether the built-in YAML runtime is the program.
func (s *Stack) runsYAML(options RunOptions) bool {
	return s.project.Runtime.Name == "yaml" && options.Client == "" && s.goProgram(options) == nil
}

// goProgram is the program that runs in this process, or nil.
func (s *Stack) goProgram(options RunOptions) sdk.Program {
	if options.Program != nil {
		return options.Program
	}
	return s.workspace.options.Program
}

// ErrNoProgram refuses a run of a project that has no files and was given no program. As an empty
// program, it would delete everything.
var ErrNoProgram = errors.New("there is no program to run: set Program in the workspace's options or in the run's")

// program picks what runs. Only YAML takes problems, to add its own to them.
func (c *code) program(options RunOptions, problems diag.List) (program.Program, error) {
	s := c.stack
	if s.runsYAML(options) {
		return yaml.New(yaml.Options{
			Project: s.project, Config: c.settings, Problems: problems, Env: s.workspace.options.Env, Cwd: s.project.ProgramDir,
			ConfigPos: s.config.Pos, ConfigIsRead: func(key string) bool { return s.rules().set.ReadsConfig(s.Project(), key) },
		}), nil
	}
	for _, warning := range problems {
		s.workspace.report(warning)
	}
	if run := s.goProgram(options); run != nil && options.Client != "" {
		return nil, errors.New("a run has either a Program or a Client, not both")
	} else if run != nil {
		code := func(scope *goprogram.Scope) error { return run((*sdk.Context)(scope)) }
		return goprogram.InProcess{Code: code, Dir: s.project.Dir}, nil
	}
	if options.Client != "" {
		return launched.Inline(options.Client, s.project.ProgramDir), nil
	}
	if s.project.Inline {
		return nil, ErrNoProgram
	}
	toolchain, err := c.toolchain()
	return launched.New(timedToolchain{toolchain, options.Timings}, s.project.Dir), err
}

func (c *code) toolchain() (runtimes.Toolchain, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened != nil {
		return c.opened, nil
	}
	w := c.stack.workspace
	opened, err := w.openToolchain(c.stack.project, slices.Concat(w.options.Env, pulumiwire.ConfigEnv(c.settings)), c.report)
	if err == nil {
		c.opened = opened
	}
	return opened, err
}

func (c *code) report(d diag.Diagnostic) {
	d.Message, d.Hint = c.secrets.Mask(d.Message), c.secrets.Mask(d.Hint)
	c.stack.workspace.report(d)
}

func (w *Workspace) openToolchain(of *project.Project, env []string, log func(diag.Diagnostic)) (runtimes.Toolchain, error) {
	return all.Open(of.Runtime.Name, runtimes.Source{
		Root: of.Dir, Dir: of.ProgramDir, EntryPoint: of.EntryPoint, Options: of.Runtime.Options, Pos: of.Runtime.Pos,
		Env: runtimes.WithDeclared(env, of.Packages), Cache: filepath.Join(string(w.home), "cache"), Log: log,
	})
}

func (c *code) dynamicProvider(ctx context.Context, engineAddress string) (*exec.Cmd, error) {
	if name := c.stack.project.Runtime.Name; c.stack.project.Inline {
		return nil, errors.New("a dynamic provider runs in the project's own language, and this project has no files")
	} else if name == "yaml" {
		return nil, fmt.Errorf("a dynamic provider runs in the project's own language, and this project's runtime is %s", name)
	}
	toolchain, err := c.toolchain()
	if err != nil {
		return nil, err
	}
	return toolchain.DynamicProvider(ctx, engineAddress)
}

func (c *code) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened == nil {
		return nil
	}
	return c.opened.Close()
}
