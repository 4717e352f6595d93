package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/service/api"
)

const fetchedRef = "refs/corbel/fetched"

var userInURL = regexp.MustCompile(`://[^/\s]*@`)

// git runs the git program in a checkout.
type git struct {
	dir string
	env []string
}

// fetch checks out a commit, or else the head of the source's ref, and says which that is.
// configured is for git alone, and what git leaves in its home goes before the job starts.
func fetch(ctx context.Context, into *folder, source api.Source, commit, transport string, workerEnv, configured []string) (_ string, err error) {
	home := filepath.Join(into.dir, "git")
	if err := os.Mkdir(home, 0o700); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	if transport == "http" {
		transport += ":https" // for a redirect
	}
	defaults := []string{"GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C", "SSH_ASKPASS_REQUIRE=never"}
	if _, set := proc.Getenv(configured, "GIT_SSH"); !set {
		defaults = append(defaults, "GIT_SSH_COMMAND=ssh -o BatchMode=yes")
	}
	g := git{into.checkout(), slices.Concat(baseEnv(workerEnv, home, home), defaults, configured, []string{"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=" + transport})}
	if _, err := g.run(ctx, "init", "--quiet", "--template="); err != nil {
		return "", err
	}
	if commit == "" || g.download(ctx, source.Repository, commit, "--depth=1") != nil {
		depth := []string{"--depth=1"}
		if commit != "" { // not every server hands out a commit by its id
			depth = nil
		}
		ref, err := g.fullName(ctx, source)
		if err == nil {
			err = g.download(ctx, source.Repository, ref, depth...)
		}
		if err != nil {
			return "", err
		}
	}
	found, err := g.run(ctx, "rev-parse", "--verify", "--quiet", cmp.Or(commit, fetchedRef)+"^{commit}")
	if commit != "" && found != commit && ctx.Err() == nil {
		return "", fmt.Errorf("the repository no longer has the commit %s, to which this job is bound", commit)
	} else if err != nil {
		return "", err
	}
	_, err = g.run(ctx, "checkout", "--quiet", "--no-recurse-submodules", "--detach", found)
	return found, err
}

func (g git) download(ctx context.Context, repository, what string, options ...string) error {
	_, err := g.run(ctx, slices.Concat([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"}, options,
		[]string{"--", repository, what + ":" + fetchedRef})...)
	return err
}

// fullName prefers a branch to a tag, unlike git: or whoever may push a tag could stand in for a protected branch.
func (g git) fullName(ctx context.Context, source api.Source) (string, error) {
	candidates := []string{"refs/heads/" + source.Ref, "refs/tags/" + source.Ref}
	if source.Ref == "" || source.Ref == "HEAD" || strings.HasPrefix(source.Ref, "refs/") {
		candidates = []string{cmp.Or(source.Ref, "HEAD")}
	}
	listed, err := g.run(ctx, append([]string{"ls-remote", "--", source.Repository}, candidates...)...)
	if err != nil {
		return "", err
	}
	for _, name := range candidates {
		if slices.Contains(strings.Fields(listed), name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("the repository has no branch or tag %q", cmp.Or(source.Ref, "HEAD"))
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	program, err := proc.LookPath(g.env, g.dir, "git")
	if err != nil {
		return "", errors.New("the worker needs git on its PATH")
	}
	cmd := exec.CommandContext(ctx, program, append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.logAllRefUpdates=false",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120",
	}, args...)...)
	var stdout bytes.Buffer
	var stderr opening
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = g.dir, g.env, &stdout, &stderr
	child, err := proc.Start(cmd)
	if err == nil {
		err = child.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("git %s failed: %s", args[0], cmp.Or(userInURL.ReplaceAllString(stderr.String(), "://"), err.Error()))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// opening keeps the start of what is written to it.
type opening struct {
	kept []byte
	cut  bool
}

func (o *opening) Write(data []byte) (int, error) {
	const most = 16 << 10
	room := most - len(o.kept)
	o.kept, o.cut = append(o.kept, data[:min(room, len(data))]...), o.cut || len(data) > room
	return len(data), nil
}

// String has whole lines only: masking would miss half a secret.
func (o *opening) String() string {
	text := o.kept
	if o.cut {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	return strings.TrimSpace(string(text))
}
