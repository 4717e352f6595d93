package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// sample is one whole process.
type sample struct {
	wall                time.Duration
	ownMB, childrenMB   float64
	output, commandLine string
}

// execute runs a program, which must succeed. Its output goes to a file, so no reader can slow it.
func (t *trial) execute(dir string, env []string, program string, args ...string) sample {
	log, err := os.Create(filepath.Join(t.dir, "last.log"))
	t.check(err)
	defer log.Close()
	cmd := exec.CommandContext(t.ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, log, log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second

	s, began := sample{commandLine: cmd.String()}, time.Now()
	t.check(cmd.Start())
	exited, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		s.ownMB, s.childrenMB = watchMemory(cmd.Process.Pid, exited)
	}()
	failure := cmd.Wait()
	s.wall = time.Since(began)
	close(exited)
	<-watched

	output, err := os.ReadFile(log.Name())
	t.check(err)
	if s.output = string(output); failure != nil {
		t.reject(s, failure)
	}
	return s
}

func (t *trial) reject(s sample, reason error) {
	t.Fatalf("%s: %v\n%s", s.commandLine, reason, s.output[max(0, len(s.output)-1500):])
}

// watchMemory reads high-water marks from /proc, since the figure that comes with an exit status
// mixes a process with its children. Without /proc it finds nothing.
func watchMemory(pid int, exited <-chan struct{}) (own, children float64) {
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for tick := 1; ; tick++ {
		select {
		case <-exited:
			return own, children
		case <-ticker.C:
		}
		own = max(own, peakMB(strconv.Itoa(pid)))
		if tick%20 == 0 || tick == 4 || tick == 10 { // a walk of the tree costs more
			children = max(children, descendantsMB(strconv.Itoa(pid)))
		}
	}
}

func peakMB(pid string) float64 {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kilobytes float64
	_, _ = fmt.Sscan(string(rest), &kilobytes) // an ended process has none
	return kilobytes / 1024
}

func descendantsMB(pid string) (sum float64) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			sum += peakMB(child) + descendantsMB(child)
		}
	}
	return sum
}
