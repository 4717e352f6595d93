// Package launched runs programs that are written with Pulumi's SDKs: in a process that a
// language's toolchain prepares, or inline in the process of an Automation API library.
package launched

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/monitor"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

const (
	// loggedFailure is the exit code of a program that has logged why it failed.
	loggedFailure = 32
	// fellShort is the exit code that a launcher gives a program that would exit with 0 before its end.
	fellShort = 97
	// windDown is how long the program of a failed run gets to end by itself, once the monitor is idle.
	windDown = time.Second
	// killDelay is how long an interrupted program gets to end.
	killDelay = 5 * time.Second
)

type launched struct {
	toolchain runtimes.Toolchain
	dir       string
	linked    bool
}

// New returns the program that a toolchain runs. Positions in it are given relative to dir.
func New(toolchain runtimes.Toolchain, dir string) program.Program {
	return &launched{toolchain: toolchain, dir: dir}
}

// SaysWhatIsHidden implements program.Candid: Corbel's own SDK does, and Pulumi's do not.
func (l *launched) SaysWhatIsHidden() bool { return l.linked }

func (l *launched) Run(ctx context.Context, m program.Monitor) error {
	gate := newGate(ctx, m, l.toolchain)
	server, err := monitor.ServeProgram(gate, l.dir)
	if err != nil {
		return err
	}
	err = l.run(ctx, gate, server)
	l.linked = server.Linked()
	return conclude(m, server, err)
}

func (l *launched) run(ctx context.Context, m *gate, server *monitor.Server) error {
	info := m.Info()
	cmd, err := l.toolchain.Program(ctx, runtimes.Launch{
		Address: server.Address(), Organization: info.Organization, Project: info.Project, Stack: info.Stack, Preview: info.Preview, Parallel: info.Parallel,
		Verbose: info.Verbose,
	})
	if err != nil {
		return err
	}
	show := func(severity diag.Severity, line string) {
		if line != "" {
			m.Report(diag.Diagnostic{Severity: severity, Message: line})
		}
	}
	stdout := &proc.Lines{Each: func(line string) { show(diag.Info, line) }}
	stderr := &proc.Lines{Each: func(line string) {
		if server.Muted() {
			show(diag.Debug, line)
		} else {
			show(diag.Info, line)
		}
	}}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	process, err := proc.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting the program: %w", err)
	}
	if mustStop(ctx, m, server, process.Done()) {
		process.Interrupt()
		select {
		case <-process.Done():
		case <-time.After(killDelay):
			process.Kill()
		}
	}
	if err = process.Wait(); err == nil {
		err = server.Exited()
	} else {
		err = describeExit(err)
	}
	stdout.Flush()
	stderr.Flush()
	if err != nil {
		// An update must halt at once, but a preview's static errors may be the cause.
		if info.Preview && ctx.Err() == nil {
			_ = m.check()
		}
		return err
	}
	return m.check()
}

var errLogged = errors.New("the program failed, and said that it had logged why")

func describeExit(err error) error {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
		return fmt.Errorf("the program failed: %w", err)
	case exit.ExitCode() == loggedFailure:
		return errLogged
	case exit.ExitCode() == fellShort:
		return errors.New("the program exited before its end, so the resources that it did not reach are not deleted")
	case exit.ExitCode() < 0:
		return fmt.Errorf("the program was killed (%w)", err)
	}
	return fmt.Errorf("the program exited with code %d", exit.ExitCode())
}

// mustStop waits until the program is done, or has to be stopped. The program of a failed run
// may first serve the hooks of the steps in flight.
func mustStop(ctx context.Context, m program.Monitor, server *monitor.Server, done <-chan struct{}) bool {
	ticker := time.NewTicker(windDown / 10)
	defer ticker.Stop()
	for deadline := time.Now().Add(windDown); ctx.Err() == nil && time.Now().Before(deadline); {
		select {
		case <-done:
			return false
		case <-ctx.Done():
		case <-ticker.C:
		}
		if failed := m.Stopped() || server.Muted() || server.LoggedError(); !failed || server.Busy() {
			deadline = time.Now().Add(windDown)
		}
	}
	server.Mute()
	return true
}

// conclude reports a failure that has not been explained yet. That halts the run before the
// calls in flight are waited for.
func conclude(m program.Monitor, server *monitor.Server, failure error) error {
	explained := server.Muted() || server.LoggedError() || server.EchoedFailure() || m.Stopped()
	if failure != nil && !explained && !errors.Is(failure, program.ErrStopped) {
		for _, problem := range diag.From(failure) {
			m.Report(problem)
		}
	}
	if err := server.Close(); err != nil {
		return err
	}
	if failure != nil || explained {
		return program.ErrStopped
	}
	return nil
}
