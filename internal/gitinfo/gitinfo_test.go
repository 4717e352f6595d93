package gitinfo

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRead(t *testing.T) {
	id, onMain := strings.Repeat("ab", 20), "ref: refs/heads/main"
	branch := map[string]string{Head: id, HeadName: "refs/heads/main"}
	for name, c := range map[string]struct{ files, want map[string]string }{
		"loose":     {map[string]string{".git/HEAD": onMain, ".git/refs/heads/main": id}, branch},
		"packed":    {map[string]string{".git/HEAD": onMain, ".git/packed-refs": "# pack\n00 refs/heads/main2\n" + id + " refs/heads/main"}, branch},
		"detached":  {map[string]string{".git/HEAD": id}, map[string]string{Head: id}},
		"no commit": {map[string]string{".git/HEAD": onMain}, nil},
		"garbage":   {map[string]string{".git/HEAD": "what"}, nil},
		"work tree": {map[string]string{
			".git": "gitdir: r/worktrees/w", "r/worktrees/w/HEAD": onMain, "r/worktrees/w/commondir": "../..", "r/refs/heads/main": id,
		}, branch},
	} {
		dir := t.TempDir()
		write(t, dir, c.files)
		if got := Read(filepath.Join(dir, "a", "b")); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOriginsLoseTheirCredentials(t *testing.T) {
	const shop = "map[vcs.kind:forge.test vcs.owner:acme vcs.repo:shop]"
	for address, want := range map[string]string{
		"https://forge.test/acme/shop":                   shop,
		"https://me:t0ken@forge.test:8443/acme/shop.git": shop,
		"https://me:t0/k@e#n@forge.test/acme/shop.git":   shop,
		"https://forge.test/acme/shop.git?token=t0ken":   shop,
		"git@forge.test:acme/shop.git":                   shop,
		"ssh://git@forge.test:22/acme/shop/":             shop,
		"some/local/folder":                              "map[]",
		"file:///srv/acme/shop":                          "map[]",
	} {
		dir := t.TempDir()
		write(t, dir, map[string]string{".git/config": "[remote \"other\"]\n\turl = a.test:b/c\n[remote \"origin\"]\n\turl = " + address})
		if got := fmt.Sprint(Read(dir)); got != want {
			t.Errorf("%s: got %s", address, got)
		}
	}
}

func TestStatus(t *testing.T) {
	dir := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	for _, args := range []string{"init -b main", "-c user.name=a -c user.email=a@a.test commit --allow-empty -m first"} {
		cmd := exec.Command("git", strings.Fields(args)...)
		cmd.Dir, cmd.Env = dir, env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	status := func(env []string) map[string]string {
		s := Start(t.Context(), dir, env)
		defer s.Close()
		return s.Result(time.Hour)
	}
	want := Read(dir)
	for _, want[Dirty] = range []string{"false", "true"} {
		if got := status(env); len(got) != 3 || !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		write(t, dir, map[string]string{"new": "file"})
	}
	if got := status(nil); got != nil {
		t.Errorf("with no git, got %v", got)
	}
}
