package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// patience only ends a test that would otherwise hang.
const patience = time.Minute

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// gatedProject has a command that announces itself, and runs until the file `go` exists.
func gatedProject(t *testing.T) string {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "Pulumi.yaml", `name: app
runtime: yaml
resources:
  slow:
    type: command:local:Command
    properties:
      create: 'grep SigIgn /proc/self/status > ignored; echo wait""ing; until [ -e go ]; do sleep 0.02; done'
`)
	return dir
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// session is a command on a terminal of its own.
type session struct {
	t      *testing.T
	cmd    *exec.Cmd
	screen *os.File
	tty    *os.File
	unread string
	all    string
}

func command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"CORBEL_HOME=" + filepath.Join(dir, ".home"), "PATH=" + os.Getenv("PATH"), "CORBEL_PULUMI_DOWNLOADS=" + deadServer, "PULUMI_IGNORE_AMBIENT_PLUGINS=true", "TERM=xterm", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func onTerminal(t *testing.T, dir string, args ...string) *session {
	t.Helper()
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skipf("no pseudo-terminals: %v", err)
	}
	s := &session{t: t, cmd: command(dir, args...), screen: os.NewFile(uintptr(master), "ptmx")}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	s.tty = must(os.OpenFile(fmt.Sprintf("/dev/pts/%d", must(unix.IoctlGetInt(master, unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = s.tty, s.tty, s.tty
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = s.cmd.Process.Kill(), s.screen.Close(), s.tty.Close() })
	return s
}

func (s *session) expect(text string) *session {
	s.t.Helper()
	_ = s.screen.SetReadDeadline(time.Now().Add(patience))
	for buffer := make([]byte, 4096); !strings.Contains(s.unread, text); {
		n, err := s.screen.Read(buffer)
		if s.unread, s.all = s.unread+string(buffer[:n]), s.all+string(buffer[:n]); err != nil {
			s.t.Fatalf("waiting for %q: %v\n%s", text, err, s.all)
		}
	}
	_, s.unread, _ = strings.Cut(s.unread, text)
	return s
}

func (s *session) press(keys string) *session {
	must(io.WriteString(s.screen, keys))
	return s
}

func (s *session) echoes() bool {
	return must(unix.IoctlGetTermios(int(s.tty.Fd()), unix.TCGETS)).Lflag&unix.ECHO != 0
}

func (s *session) pressHidden(keys string) *session {
	s.t.Helper()
	for deadline := time.Now().Add(patience); s.echoes(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("the terminal still echoes")
		}
	}
	return s.press(keys)
}

func (s *session) exits(want int) {
	s.t.Helper()
	defer time.AfterFunc(patience, func() { _ = s.cmd.Process.Kill() }).Stop()
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != want {
		s.t.Fatalf("want exit code %d, got %v\n%s", want, s.cmd.ProcessState, s.all)
	}
}

func wantOutput(t *testing.T, dir string, wantCode int, want string, args ...string) {
	t.Helper()
	var out strings.Builder
	if code, stderr := invoke(dir, &out, args...); code != wantCode || !strings.Contains(out.String(), want) {
		t.Errorf("%q: want %d and %q, got %d: %s%s", args, wantCode, want, code, &out, stderr)
	}
}

const ctrlC, question = "\x03", "(yes/no/details) "

func TestConfirmation(t *testing.T) {
	dir := gatedProject(t)
	write(t, dir, "go", "")
	for _, refusal := range []string{"no\n", "\n", "\x04", ctrlC} {
		onTerminal(t, dir, "corbel", "up").expect(question).press(refusal).expect("nothing was changed").exits(exitFailed)
	}
	s := onTerminal(t, dir, "corbel", "up").expect(question)
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	s.exits(exitFailed)
	onTerminal(t, dir, "corbel", "up", "--non-interactive").expect("--yes").exits(exitUsage)
	wantOutput(t, dir, exitDone, "has 0 resources", "stack")

	onTerminal(t, dir, "corbel", "up").expect(question).press("what\n").expect(question).press("details\n").
		expect("sleep 0.02; done").expect(question).press("yes\n").expect("Update complete").exits(exitDone)
	onTerminal(t, dir, "corbel", "state", "delete", "slow").expect("(yes/no) ").press("no\n").exits(exitFailed)
	onTerminal(t, dir, "corbel", "destroy").expect(question).press("y\n").expect("Destroy complete").exits(exitDone)
	onTerminal(t, dir, "corbel", "destroy", "--remove").expect("to confirm: ").press("yes\n").exits(exitFailed)
	onTerminal(t, dir, "corbel", "stack", "rm").expect("to confirm: ").press("dev\n").expect("Removed").exits(exitDone)
}

func TestOneInterruptLetsCallsFinish(t *testing.T) {
	dir := gatedProject(t)
	s := onTerminal(t, dir, "corbel", "up", "--yes").expect("waiting").press(ctrlC).expect("second Ctrl-C")
	write(t, dir, "go", "")
	s.expect("cancelled").exits(exitFailed)
	wantOutput(t, dir, exitDone, "slow", "stack")
	wantOutput(t, dir, exitDone, "Nothing is in doubt", "recover")
}

func TestTwoInterruptsStopAtOnce(t *testing.T) {
	dir := gatedProject(t)
	s := onTerminal(t, dir, "corbel", "up", "--yes").expect("waiting").press(ctrlC).expect("second Ctrl-C")
	time.Sleep(2 * echoWindow)
	s.press(ctrlC).exits(exitFailed)
	wantOutput(t, dir, exitFailed, "creating", "recover")
	wantOutput(t, dir, exitDone, "In doubt", "stack")
	wantOutput(t, dir, exitDone, "Left 1 change to the next update", "recover", "--drop", "slow")
}

func TestHangUpLosesNothing(t *testing.T) {
	dir := gatedProject(t)
	s := onTerminal(t, dir, "corbel", "up", "--yes").expect("waiting")
	_ = s.screen.Close()
	time.Sleep(2 * echoWindow)
	_ = s.cmd.Process.Signal(syscall.SIGHUP) // as a shell passes it on
	write(t, dir, "go", "")
	s.exits(exitFailed)
	wantOutput(t, dir, exitDone, "slow", "stack")
	wantOutput(t, dir, exitDone, "Nothing is in doubt", "recover")
}

func TestIgnoredSignalStaysIgnored(t *testing.T) {
	dir := gatedProject(t)
	s := onTerminal(t, dir, "sh", "-c", "trap '' HUP; exec corbel up --yes").expect("waiting")
	_ = s.cmd.Process.Signal(syscall.SIGHUP)
	write(t, dir, "go", "")
	s.expect("Update complete").exits(exitDone)
}

func TestCancelFromAnotherProcess(t *testing.T) {
	dir := gatedProject(t)
	s := onTerminal(t, dir, "corbel", "up", "--yes").expect("waiting")
	wantOutput(t, dir, exitDone, "in progress", "stack", "ls")
	wantOutput(t, dir, exitDone, "Asked the update", "cancel")
	wantOutput(t, dir, exitDone, "Ended the lease", "cancel", "dev", "--force", "--yes")
	write(t, dir, "go", "")
	s.exits(exitFailed)
}

func TestClosedPipeDoesNotStopARun(t *testing.T) {
	dir := gatedProject(t)
	write(t, dir, "go", "")
	read, written, err := os.Pipe()
	if err != nil || read.Close() != nil {
		t.Fatal("no pipe", err)
	}
	defer written.Close()
	cmd := command(dir, "corbel", "up", "--yes")
	if cmd.Stdout, cmd.Stderr = written, written; cmd.Run() != nil {
		t.Fatal(cmd.ProcessState)
	}
	var mask uint64
	must(fmt.Sscanf(string(must(os.ReadFile(filepath.Join(dir, "ignored")))), "SigIgn: %x", &mask))
	if mask&(1<<(syscall.SIGPIPE-1)) != 0 {
		t.Error("the child ignores SIGPIPE")
	}
}

func TestHiddenPrompts(t *testing.T) {
	dir := gatedProject(t)
	initStack := []string{"corbel", "stack", "init", "dev", "--secrets-provider", "passphrase"}
	s := onTerminal(t, dir, initStack...).expect("New passphrase").pressHidden(ctrlC).expect("interrupted")
	if s.exits(exitFailed); !s.echoes() {
		t.Error("the terminal was not restored")
	}
	onTerminal(t, dir, initStack...).expect("New passphrase").pressHidden("one\n").expect("again").pressHidden("two\n").
		expect("New passphrase").pressHidden("sesame\n").expect("again").pressHidden("sesame\n").expect("Created").exits(exitDone)
	onTerminal(t, dir, "corbel", "config", "set", "--secret", "pin").expect("Value of pin").pressHidden("4711\n").
		expect("Passphrase").pressHidden("sesame\n").exits(exitDone)
	onTerminal(t, dir, "corbel", "config", "get", "pin").expect("Passphrase").pressHidden("sesame\n").expect("4711").exits(exitDone)
	wantOutput(t, dir, exitFailed, "", "config", "get", "pin")
}
