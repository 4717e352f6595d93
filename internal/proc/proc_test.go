//go:build unix

package proc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// TestMain lets the test binary play Corbel, so that a test can kill it.
func TestMain(m *testing.M) {
	script := os.Getenv("PROC_TEST_SCRIPT")
	if script == "" {
		os.Exit(m.Run())
	}
	cmd := shell(script)
	cmd.Stdout = os.Stdout
	p, err := Start(cmd)
	if err != nil || p.Wait() != nil {
		os.Exit(1)
	}
}

func shell(script string) *exec.Cmd { return exec.Command("/bin/sh", "-c", script) }

func start(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestNoDescendantSurvives(t *testing.T) {
	// The pipe ends only when the child and the grandchild, which both hold it, are gone.
	const script = `trap '' TERM; kill -s TERM 0; (sleep 30; echo survived) & echo ready; wait`
	for name, launch := range map[string]func(t *testing.T, out *os.File) (end func()){
		"Kill": func(t *testing.T, out *os.File) func() {
			cmd := shell(script)
			cmd.Stdout = out
			return start(t, cmd).Kill
		},
		"the context ends": func(t *testing.T, out *os.File) func() {
			ctx, cancel := context.WithCancel(t.Context())
			cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
			cmd.Stdout = out
			start(t, cmd)
			return cancel
		},
		"the parent is killed": func(t *testing.T, out *os.File) func() {
			parent := exec.Command(os.Args[0])
			parent.Env, parent.Stdout = append(os.Environ(), "PROC_TEST_SCRIPT="+script), out
			if err := parent.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _ = parent.Process.Kill(); _ = parent.Wait() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, w := pipe(t)
			end := launch(t, w)
			w.Close()
			output := bufio.NewReader(r)
			if line, err := output.ReadString('\n'); line != "ready\n" {
				t.Fatalf("read %q, %v", line, err)
			}
			end()
			if rest, _ := io.ReadAll(output); len(rest) > 0 {
				t.Errorf("a descendant wrote %q", rest)
			}
		})
	}
}

func TestChildIsOutsideOurGroup(t *testing.T) {
	cmd := shell("sleep 30")
	start(t, cmd)
	if group, err := syscall.Getpgid(cmd.Process.Pid); err != nil || group == syscall.Getpgrp() {
		t.Errorf("group %d, %v", group, err)
	}
}

func TestDaemonIsLeftAlone(t *testing.T) {
	question, ask := pipe(t)
	answer, reply := pipe(t)
	var output bytes.Buffer
	cmd := shell(`(read word <&3; echo unheard; echo "$word" >&4) & echo started`)
	cmd.Stdout, cmd.ExtraFiles = &output, []*os.File{question, reply}
	p := start(t, cmd)
	reply.Close()
	if err := p.Wait(); err != nil || output.String() != "started\n" {
		t.Fatalf("output %q, %v", &output, err)
	}
	p.Kill()
	fmt.Fprintln(ask, "alive")
	if got, _ := io.ReadAll(answer); string(got) != "alive\n" {
		t.Errorf("the daemon answered %q", got)
	}
}

func TestOutputAndExitStatus(t *testing.T) {
	var output bytes.Buffer
	input := strings.Repeat("0123456789", 300_000)
	cmd := shell("cat; echo end >&2; exit 3")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &output, &output
	var exit *exec.ExitError
	if err := start(t, cmd).Wait(); !errors.As(err, &exit) || exit.ExitCode() != 3 {
		t.Errorf("error %v", err)
	}
	if output.String() != input+"end\n" {
		t.Errorf("got %d bytes of %d", output.Len(), len(input)+4)
	}
}

func TestPromptingEndsTheChild(t *testing.T) {
	// This is the signal that a terminal sends to a background group that reads from it.
	if err := start(t, shell("kill -s TTIN 0; sleep 30")).Wait(); !errors.Is(err, ErrTerminal) {
		t.Errorf("error %v", err)
	}
}

func TestMissingProgram(t *testing.T) {
	if _, err := Start(exec.Command(filepath.Join(t.TempDir(), "absent"))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("error %v", err)
	}
}

func TestLookPath(t *testing.T) {
	dir := t.TempDir()
	tool := filepath.Join(dir, "tool")
	if err := errors.Join(os.WriteFile(tool, nil, 0o755), os.WriteFile(filepath.Join(dir, "data"), nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, name, want string }{
		{"/absent:" + dir, "tool", tool},
		{"", "./tool", tool},
		{"", tool, tool},
		{".", "tool", ""},
		{dir, "data", ""},
		{dir, "sh", ""},
		{dir, "", ""},
	} {
		got, err := LookPath([]string{"PATH=/bin", "PATH=" + c.path}, dir, c.name)
		if got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%q on %q: got %q, %v", c.name, c.path, got, err)
		}
	}
}
