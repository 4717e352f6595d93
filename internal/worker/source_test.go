//go:build unix

package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
)

func TestOnlyPlainAddressesReachGit(t *testing.T) {
	for address, want := range map[string]string{
		"https://example.com/a/b.git": "https", "http://example.com:3000/a%20b": "http", "ssh://git@[::1]:22/a": "ssh",
		"git@example.com:a/b.git": "ssh", "/srv/git/a": "file", "file:///srv/git/a": "file",
		"": "", "--upload-pack=x": "", "-x:a": "", "ext::true": "", "fd::3": "", "git://example.com/a": "", "../a": "", "a": "", "a/b:c": "",
		"ssh://-x/a": "", "ssh://-x@example.com/a": "", "example.com:-x": "", "https://me:hunter2@example.com/a": "", "file://host/a": "",
		"https://example.com/a/../b": "", "https://example.com/a/%2E%2e": "", "https://example.org#.example.com/a": "", "https://example.com/a\nb": "",
	} {
		if got, err := assignment.CheckSource(api.Source{Repository: address}, ""); got != want || (err == nil) != (want != "") || (err != nil && strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q gives %q, %v; want %q", address, got, err, want)
		}
	}
}

type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	r := repository{t, t.TempDir()}
	r.git("init", "--initial-branch=main")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) commit(text string) string {
	write(r.t, filepath.Join(r.dir, "infra", "file"), text)
	r.git("add", "--all")
	r.git("commit", "--message", text)
	return r.git("rev-parse", "HEAD")
}

func TestFetchFindsTheRightCommit(t *testing.T) {
	r := newRepository(t)
	first := r.commit("first")
	r.git("tag", "--annotate", "--message", "one", "v1")
	r.git("tag", "main")
	second, third := r.commit("second"), r.commit("third")
	// With the older protocol, a server hands out only the commits that its refs name.
	older := []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=protocol.version", "GIT_CONFIG_VALUE_0=0"}
	for _, c := range []struct {
		ref, commit, want, text string
		env                     []string
	}{
		{want: third, text: "third"},
		{ref: "main", want: third, text: "third"},
		{ref: "v1", want: first, text: "first"},
		{ref: "main", commit: second, want: second, text: "second"},
		{ref: "main", commit: second, want: second, text: "second", env: older},
		{ref: "gone", text: `no branch or tag "gone"`},
		{ref: "main", commit: strings.Repeat("a", 40), text: "no longer has the commit"},
	} {
		place := folderOf(t.TempDir(), "stack")
		must(t, place.renew())
		got, err := fetch(t.Context(), place, api.Source{Repository: r.dir, Ref: c.ref}, c.commit, assignment.LocalTransport, os.Environ(), c.env)
		text, _ := os.ReadFile(filepath.Join(place.checkout(), "infra", "file"))
		if got != c.want || (err == nil && string(text) != c.text) || (err != nil && !strings.Contains(err.Error(), c.text)) {
			t.Errorf("%+v gives %q with %q, and %v", c, got, text, err)
		}
	}
}

func TestJobsThatRunNothing(t *testing.T) {
	r := newRepository(t)
	r.commit("first")
	r.git("switch", "--create", "linked")
	must(t, os.Symlink("../..", filepath.Join(r.dir, "infra", "out")))
	r.commit("second")
	config, err := load(t, header+"stacks:\n  a/any:\n  a/listed: {repositories: ["+r.dir+", "+r.dir+"/*], gitEnv: {KEY: {file: key.txt}}}")
	must(t, err)
	w, err := New(config, os.Environ(), t.Logf)
	must(t, err)
	for _, c := range []struct {
		stack, want string
		source      api.Source
	}{
		{"other", "no entry for the stack a/other", api.Source{Repository: r.dir}},
		{"any", "must be listed under `repositories`", api.Source{Repository: r.dir}},
		{"listed", "not among the `repositories`", api.Source{Repository: "http://127.0.0.1:1/a"}},
		{"listed", "is not the name of a branch", api.Source{Repository: r.dir, Ref: "--all"}},
		{"listed", "is not the name of a branch", api.Source{Repository: r.dir, Ref: "main:refs/heads/x"}},
		{"listed", "is not within its repository", api.Source{Repository: r.dir, Dir: "infra/../.."}},
		{"listed", `has no folder "infra/file"`, api.Source{Repository: r.dir, Ref: "main", Dir: "infra/file"}},
		{"listed", `the link "infra/out" does not stay within`, api.Source{Repository: r.dir, Ref: "linked"}},
		{"listed", "/[secret]' does not appear to be a git repository", api.Source{Repository: r.dir + "/from a file"}},
		{"listed", "another worker has it", api.Source{Repository: r.dir, Ref: "refs/heads/main"}},
	} {
		result := w.Run(t.Context(), assignment.Assignment{
			Job: api.Job{Project: "a", Stack: c.stack, Kind: api.JobUpdate}, Source: c.source,
			Fetched: func(context.Context, string) error {
				if c.source.Ref == "refs/heads/main" {
					return errors.New("another worker has it")
				}
				return nil
			},
		})
		if result.Status != api.JobErrored || !strings.Contains(result.Problem, c.want) {
			t.Errorf("%+v gives %+v", c, result)
		}
		if left, _ := filepath.Glob(filepath.Join(config.workDir, "job-*")); len(left) > 0 {
			t.Errorf("%+v leaves %q", c, left)
		}
	}
}

func TestASweepKeepsRescuedResultsAndLiveJobs(t *testing.T) {
	config, err := load(t, header+"stacks: {a/b: }")
	must(t, err)
	dead, live, outside := folderOf(config.workDir, "dead"), folderOf(config.workDir, "live"), filepath.Join(config.workDir, "notes", "mine")
	must(t, live.take(t.Context()))
	defer live.lock.Release()
	must(t, errors.Join(dead.renew(), live.renew()))
	write(t, outside, "mine")
	places := map[string]string{"a": filepath.Join(dead.home(), ".corbel", "rescued"), "b": dead.checkout(), "c": dead.temp()}
	for name, dir := range places {
		write(t, filepath.Join(dir, "corbel-results-"+name+".json"), name)
	}
	must(t, errors.Join(os.Symlink(filepath.Dir(outside), filepath.Join(dead.temp(), "link")), os.Chmod(dead.checkout(), 0o500)))

	w, err := New(config, nil, t.Logf)
	must(t, err)
	if _, err := os.Stat(dead.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a killed worker's folder is still there: %v", err)
	}
	for _, stays := range []string{live.checkout(), outside} {
		_, err := os.Stat(stays)
		must(t, err)
	}
	result := w.Run(t.Context(), assignment.Assignment{Job: api.Job{StackID: "dead", Project: "a", Stack: "b"}})
	for name := range places {
		kept := filepath.Join(dead.beside("rescued"), "corbel-results-"+name+".json")
		if data, err := os.ReadFile(kept); string(data) != name || !strings.Contains(result.Rescued, "corbel recover --from "+kept) {
			t.Errorf("%s holds %q (%v), and the next job says %q", kept, data, err, result.Rescued)
		}
	}
}
