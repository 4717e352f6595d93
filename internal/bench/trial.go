package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// session is one run of the benchmark.
type session struct {
	options
	ctx      context.Context
	scratch  string
	progress io.Writer
	report   *report
	built    map[string]string // the paths of the programs built so far
}

// trial is one case at one size. Like a test, it ends at its first failure; it is a testenv.T.
type trial struct {
	*session
	name     string
	size     int
	dir      string
	cleanups []func()
}

func (s *session) try(c benchCase, size int) {
	t := &trial{session: s, name: c.name, size: size}
	t.dir = filepath.Join(cmp.Or(s.keep, s.scratch), t.label())
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.check(os.MkdirAll(filepath.Dir(t.dir), 0o755))
		if err := os.Mkdir(t.dir, 0o755); err != nil {
			t.Fatalf("%v; remove it, or keep this run elsewhere", err)
		}
		if s.keep == "" {
			t.Cleanup(func() { _ = os.RemoveAll(t.dir) })
		}
		c.run(t)
	}()
	<-done
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

func (t *trial) label() string {
	if t.size == 0 {
		return t.name
	}
	return fmt.Sprintf("%s-%d", t.name, t.size)
}

func (t *trial) Helper()                  {}
func (t *trial) Context() context.Context { return t.ctx }
func (t *trial) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }
func (t *trial) Fatal(args ...any)        { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *trial) Fatalf(format string, args ...any) {
	failure := t.label() + ": " + fmt.Sprintf(format, args...)
	fmt.Fprintln(t.progress, "failed:", failure)
	t.report.Failures = append(t.report.Failures, failure)
	runtime.Goexit()
}

func (t *trial) Skipf(format string, args ...any) {
	t.note("%s did not run: %s", t.name, fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (t *trial) TempDir() string {
	dir, err := os.MkdirTemp(t.dir, "tmp-")
	t.check(err)
	return dir
}

func (t *trial) check(err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.report.Notes, note) {
		t.report.Notes = append(t.report.Notes, note)
	}
}

func (t *trial) write(path, content string) {
	t.check(os.MkdirAll(filepath.Dir(path), 0o755))
	t.check(os.WriteFile(path, []byte(content), 0o644))
}

// build compiles one of the programs below this folder, once.
func (t *trial) build(name string) string {
	if t.built[name] == "" {
		path := filepath.Join(t.scratch, name+".exe")
		t.execute("", append(os.Environ(), "CGO_ENABLED=0"), "go", "build", "-trimpath", "-o", path, "github.com/corbel-iac/corbel/internal/bench/"+name)
		t.built[name] = path
	}
	return t.built[name]
}

// peer finds the program of a peer that is to take part, or returns "".
func (t *trial) peer(name, program string) string {
	if !slices.Contains(t.with, name) {
		return ""
	}
	path, err := exec.LookPath(program)
	if err != nil {
		t.note("%s is not on PATH, so no target against it is met.", program)
		return ""
	}
	if t.size > t.peerMaxSize {
		t.note("The peers sit out sizes above %d.", t.peerMaxSize)
		return ""
	}
	return path
}

// contender is one side of a race.
type contender struct {
	name string
	// limited marks one that may take minutes, and so gets fewer rounds.
	limited bool
	// only, if set, is the one operation that it takes part in.
	only string
	// measure brings about, untimed, the state that an operation starts from. Then it times the
	// operation, and verifies what it did.
	measure func(op string) sample
}

// race interleaves the contenders, with another going first in each round. Nil ones are absent.
func (t *trial) race(ops []string, contenders ...*contender) {
	contenders = slices.DeleteFunc(contenders, func(c *contender) bool { return c == nil })
	if t.ops != nil {
		ops = slices.DeleteFunc(ops, func(op string) bool { return !slices.Contains(t.ops, op) })
	}
	if len(ops) == 0 {
		t.Skipf("it has none of the operations %v", t.ops)
	}
	spent := map[*contender]time.Duration{}
	for round := range t.rounds {
		first := round % len(contenders)
		turns := slices.DeleteFunc(slices.Concat(contenders[first:], contenders[:first]), func(c *contender) bool {
			return c.limited && spent[c] > t.patience
		})
		for _, op := range ops {
			for _, c := range turns {
				if c.only != "" && c.only != op {
					continue
				}
				s := c.measure(op)
				spent[c] += s.wall
				t.record(op, c.name, s)
			}
		}
	}
}

func (t *trial) record(op, engine string, s sample) {
	fmt.Fprintf(t.progress, "%s %s: %s %.3f s\n", t.label(), op, engine, s.wall.Seconds())
	t.report.add(key{t.name, t.size, op, engine}, s)
}
