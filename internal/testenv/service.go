//go:build unix

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// Service is `corbel serve` on loopback, which a test can kill and start again.
type Service struct {
	// URL has no token. Admin is the token that the first start printed, if this was that.
	URL, Admin string
	// PID is that of the present process.
	PID int

	t       T
	command []string
	env     []string
	log     string
	exited  chan struct{}
	process *exec.Cmd
}

// StartService runs binary's `serve` with more arguments, until the test ends.
func StartService(t T, binary string, env []string, args ...string) *Service {
	t.Helper()
	s := &Service{t: t, command: append([]string{binary, "serve"}, args...), env: env, log: filepath.Join(t.TempDir(), "log")}
	s.start("127.0.0.1:0")
	s.Admin = regexp.MustCompile(`corbel_\w{40,}`).FindString(s.Printed())
	return s
}

func (s *Service) start(address string) {
	s.t.Helper()
	log, err := os.Create(s.log)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	process, exited := exec.Command(s.command[0], slices.Concat(s.command[1:], []string{"--listen", address})...), make(chan struct{})
	process.Dir, process.Env, process.Stdout, process.Stderr = filepath.Dir(s.log), s.env, log, log
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.process, s.exited, s.PID = process, exited, process.Process.Pid
	go func() {
		_ = process.Wait() // Signal gives the exit code
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = process.Process.Kill()
		<-exited
	})
	for ready := regexp.MustCompile(`console is at (\S+),`); ; {
		if match := ready.FindStringSubmatch(s.Printed()); match != nil {
			s.URL = match[1]
			return
		}
		select {
		case <-exited:
			s.t.Fatalf("corbel serve ended:\n%s", s.Printed())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Env has a command use the service as its admin.
func (s *Service) Env() []string {
	return []string{"CORBEL_BACKEND_URL=" + s.URL, "CORBEL_TOKEN=" + s.Admin}
}

// Printed is all that the present process has written.
func (s *Service) Printed() string {
	printed, _ := os.ReadFile(s.log) // it exists
	return string(printed)
}

// End sends a signal, and returns the exit code.
func (s *Service) End(signal syscall.Signal) int {
	_ = s.process.Process.Signal(signal) // it may have ended
	<-s.exited
	return s.process.ProcessState.ExitCode()
}

// Restart starts the service again after End, on the same port.
func (s *Service) Restart() {
	s.t.Helper()
	s.start(regexp.MustCompile(`^https?://`).ReplaceAllString(s.URL, ""))
}
