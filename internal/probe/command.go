package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
)

// Command is a shell line or an argument list. Outputs reach it only through its environment.
type Command struct {
	Pos diag.Pos
	// Line is for the system's shell. If it is empty, Args name a program and its arguments.
	Line string
	Args []string
	Dir  string
	Env  []Setting
	// Timeout is 0 for none.
	Timeout time.Duration
}

// Setting is an environment variable or an HTTP header.
type Setting struct {
	Name  string
	Value Template
}

// Run runs a command to its end, and logs its output. Cancelling ctx kills its process group.
func (r Runner) Run(ctx context.Context, command *Command) error {
	r = r.ready()
	launch, err := r.prepare(command)
	if err != nil {
		return err
	}
	if command.Timeout == 0 {
		return launch.run(ctx, r.log)
	}
	limited, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	if err = launch.run(limited, r.log); err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w after its timeout of %v", ErrKilled, command.Timeout)
	}
	return err
}

// launch is a command with everything looked up.
type launch struct {
	*Command
	program, dir string
	env          []string
}

func (r Runner) prepare(command *Command) (l launch, err error) {
	if l.Command, l.dir = command, command.Dir; !filepath.IsAbs(l.dir) {
		l.dir = filepath.Join(r.Dir, l.dir)
	}
	// Starting in a missing folder would be blamed on the program.
	if info, err := os.Stat(l.dir); err != nil || !info.IsDir() {
		return l, fmt.Errorf("%s is not a folder", l.dir)
	}
	if l.env, err = r.environment(command.Env); err != nil {
		return l, err
	}
	name := shell
	if command.Line == "" {
		name = command.Args[0]
	}
	l.program, err = proc.LookPath(l.env, l.dir, name)
	return l, err
}

func (l launch) run(ctx context.Context, each func(line string)) error {
	cmd := exec.CommandContext(ctx, l.program)
	if l.Line == "" {
		cmd.Args = append(cmd.Args, l.Args[1:]...)
	} else {
		giveToShell(cmd, l.Line)
	}
	// One writer each: in a shared pipe, one stream could split a secret in the other.
	lines := make(chan string)
	stdout, stderr := &proc.Lines{Each: func(line string) { lines <- line }}, &proc.Lines{Each: func(line string) { lines <- line }}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.dir, l.env, stdout, stderr
	child, err := proc.Start(cmd)
	if err != nil {
		return fmt.Errorf("the command could not start: %w", err)
	}
	go func() {
		defer close(lines)
		<-child.Done()
		stdout.Flush()
		stderr.Flush()
	}()
	for line := range lines {
		each(line)
	}
	err = child.Wait()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, cmd.ProcessState != nil && cmd.ProcessState.Success() && ctx.Err() != nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrKilled, ctx.Err())
	case !exited:
		return fmt.Errorf("%w: %w", ErrKilled, err)
	case !exit.Exited():
		return fmt.Errorf("%w (%s)", ErrKilled, exit.ProcessState)
	}
	return fmt.Errorf("the command exited with status %d", exit.ExitCode())
}
