package testrun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/proc"
)

// checkOut writes the repository as of ref into scratch, and returns the project's folder
// there. It changes nothing in the repository.
func (r *Runner) checkOut(ctx context.Context, ref, scratch string) (string, error) {
	dir := r.Project.Dir
	place, err := r.git(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", fmt.Errorf("%q is no folder, and cannot be read as a git ref: %w", ref, err)
	}
	top, prefix, _ := strings.Cut(place, "\n")
	tree, err := r.git(ctx, dir, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return "", fmt.Errorf("%q is neither a folder nor a ref of this git repository; a shallow clone has to fetch it first", ref)
	}
	files, index := filepath.Join(scratch, "files"), []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err := r.git(ctx, top, index, "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := r.git(ctx, top, index, "checkout-index", "--all", "--prefix="+filepath.ToSlash(files)+"/"); err != nil {
		return "", err
	}
	untracked, err := r.git(ctx, top, nil, "ls-files", "--others", "--directory", "-z")
	if err != nil {
		return "", err
	}
	installs := []string{"node_modules", "venv", ".venv", path.Base(r.Project.Runtime.Options.Get("virtualenv").Text())}
	for name := range strings.SplitSeq(untracked, "\x00") {
		// The revision may lack the folder, or have its own. A program that misses something says so.
		if from, to := filepath.Join(top, name), filepath.Join(files, name); name != "" && slices.Contains(installs, path.Base(name)) {
			_ = os.Symlink(from, to)
		} else if _, err := os.Stat(to); err != nil && path.Base(name) == lockfile.Name {
			if pins, err := os.ReadFile(from); err == nil {
				_ = os.WriteFile(to, pins, 0o644)
			}
		}
	}
	return filepath.Join(files, prefix), nil
}

func (r *Runner) git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	env = slices.Concat(r.Env, env)
	program, err := proc.LookPath(env, dir, "git")
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, &stdout, &stderr
	if err = cmd.Run(); err != nil && stderr.Len() > 0 {
		err = errors.New("git: " + strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}
