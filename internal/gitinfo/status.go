package gitinfo

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
)

// Status is a `git status` in the background: only git can tell whether a checkout is dirty.
type Status struct {
	began time.Time
	stop  context.CancelFunc
	// found is set before done is closed.
	done  chan struct{}
	found map[string]string
}

// Start asks git about dir, if that is in a checkout and git is on env's PATH. Close the result.
func Start(ctx context.Context, dir string, env []string) *Status {
	ctx, stop := context.WithCancel(ctx)
	s := &Status{began: time.Now(), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		if repositoryOf(dir) != "" {
			s.found = ask(ctx, dir, env)
		}
	}()
	return s
}

func ask(ctx context.Context, dir string, env []string) map[string]string {
	git, err := proc.LookPath(env, dir, "git")
	if err != nil {
		return nil
	}
	// It must take no lock that the user's own git would trip over, and start no daemon.
	cmd := exec.CommandContext(ctx, git, "--no-optional-locks", "-c", "core.fsmonitor=false",
		"status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames")
	found, dirty := map[string]string{}, false
	cmd.Dir, cmd.Env = dir, env
	cmd.Stdout = &proc.Lines{Each: func(line string) {
		if id, ok := strings.CutPrefix(line, "# branch.oid "); ok && objectID.MatchString(id) {
			found[Head] = id
		} else if branch, ok := strings.CutPrefix(line, "# branch.head "); ok && branch != "(detached)" {
			found[HeadName] = "refs/heads/" + branch
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}}
	if child, err := proc.Start(cmd); err != nil || child.Wait() != nil {
		return nil
	}
	found[Dirty] = strconv.FormatBool(dirty)
	return found
}

// Result is git's answer, or nil. It waits only until patience has passed since Start.
// A nil Status has no answer.
func (s *Status) Result(patience time.Duration) map[string]string {
	if s == nil {
		return nil
	}
	select {
	case <-s.done:
	case <-time.After(time.Until(s.began.Add(patience))):
	}
	select {
	case <-s.done:
		return s.found
	default:
		return nil
	}
}

// Close ends git, if it is still running.
func (s *Status) Close() {
	s.stop()
	<-s.done
}
