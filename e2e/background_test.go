//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience ends a wait for something that will never happen.
const patience = time.Minute

// job is corbel running in a process group of its own, as a shell would start it.
type job struct {
	site
	cmd    *exec.Cmd
	screen string
	exited chan struct{}
	// family is a pipe whose other end corbel and all its descendants inherit as descriptor 3.
	family *os.File
}

func (s site) start(args ...string) *job {
	s.t.Helper()
	return s.startCommand(s.command(args...))
}

func (s site) startCommand(cmd *exec.Cmd) *job {
	s.t.Helper()
	j := &job{site: s, cmd: cmd, screen: filepath.Join(s.t.TempDir(), "screen"), exited: make(chan struct{})}
	screen, err := os.Create(j.screen)
	s.must(err)
	defer screen.Close()
	family, inherited, err := os.Pipe()
	s.must(err)
	defer inherited.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = screen
	}
	j.family, cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = family, screen, []*os.File{inherited}, &syscall.SysProcAttr{Setpgid: true}
	s.must(cmd.Start())
	go func() {
		_ = cmd.Wait() // the exit code is all that matters
		close(j.exited)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-j.exited
		family.Close()
	})
	return j
}

func (j *job) printed() string {
	j.t.Helper()
	data, err := os.ReadFile(j.screen)
	j.must(err)
	return string(data)
}

func (j *job) ended() bool {
	select {
	case <-j.exited:
		return true
	default:
		return false
	}
}

// until waits for something that must happen before corbel exits.
func (j *job) until(what string, happened func() bool) *job {
	j.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		over := j.ended() || time.Now().After(deadline)
		if happened() {
			return j
		} else if over {
			j.t.Fatalf("waited in vain for %s:\n%s", what, j.printed())
		}
	}
}

// reaches waits until the provider has begun a call, such as "create a".
func (j *job) reaches(call string) *job {
	j.t.Helper()
	return j.until(call, func() bool { return slices.Contains(j.unseen(changingVerbs...), call) })
}

func (j *job) prints(text string) *job {
	j.t.Helper()
	return j.until(text, func() bool { return strings.Contains(j.printed(), text) })
}

// signal reaches the whole process group, as a terminal's signals do.
func (j *job) signal(signal syscall.Signal) *job {
	j.t.Helper()
	j.must(syscall.Kill(-j.cmd.Process.Pid, signal))
	return j
}

// kill is kill -9 of corbel alone.
func (j *job) kill() outcome {
	j.t.Helper()
	_ = j.cmd.Process.Kill() // it may have finished
	return j.wait()
}

// wait returns once corbel and everything that it started have ended.
func (j *job) wait() outcome {
	j.t.Helper()
	j.must(j.family.SetReadDeadline(time.Now().Add(patience)))
	if _, err := io.Copy(io.Discard, j.family); err != nil {
		j.t.Fatalf("corbel or a process of its is still running: %v\n%s", err, j.printed())
	}
	<-j.exited
	return outcome{t: j.t, args: j.cmd.Args[1:], stdout: j.printed(), code: j.cmd.ProcessState.ExitCode()}
}
