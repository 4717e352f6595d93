//go:build unix

package proc

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript kills its own group when its input ends, which is when Corbel does. It is
// told the child's id, since some programs make themselves the leader of a new group.
const watchdogScript = `trap '' HUP INT QUIT TERM PIPE
trap 'echo terminal; kill -s KILL 0' TTIN TTOU
echo
read child
read never
kill -s KILL -- ${child:+-$child} 0`

// group is a process group led by a watchdog. The watchdog is there before the child, so the
// child is never unguarded; and until it is reaped, the group's id cannot be reused.
type group struct {
	watchdog *exec.Cmd
	lifeline io.Writer
	report   io.Reader
	child    *os.Process
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	g, err := startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("starting a watchdog for %s: %w", cmd.Path, err)
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.watchdog.Process.Pid
	if err := cmd.Start(); err != nil {
		_ = g.release()
		return nil, err
	}
	g.child = cmd.Process
	fmt.Fprintln(g.lifeline, g.child.Pid)
	return g, nil
}

func startWatchdog() (*group, error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "corbel-watchdog")
	watchdog.Dir, watchdog.Env = "/", []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g := &group{watchdog: watchdog}
	var err error
	if g.lifeline, err = watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if g.report, err = watchdog.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	// The first line says that the traps are set.
	if _, err := g.report.Read(make([]byte, 1)); err != nil {
		_ = g.release()
		return nil, err
	}
	return g, nil
}

func (g *group) kill()      { g.signal(syscall.SIGKILL) }
func (g *group) interrupt() { g.signal(syscall.SIGINT) }

func (g *group) signal(signal syscall.Signal) {
	// Signal fails once the child is reaped, after which its id may be someone else's.
	if g.child.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-g.child.Pid, signal)
	}
	_ = syscall.Kill(-g.watchdog.Process.Pid, signal)
}

// release ends the watchdog alone.
func (g *group) release() error {
	_ = g.watchdog.Process.Kill()
	report, _ := io.ReadAll(g.report)
	_ = g.watchdog.Wait()
	if bytes.Contains(report, []byte("terminal")) {
		return ErrTerminal
	}
	return nil
}
