package corbel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

// dyingStore stands for a process that dies at its last commit: before that is durable, or after.
type dyingStore struct {
	store.Store
	commitsLeft atomic.Int64
	lastLands   bool
}

type dyingLease struct {
	store.Lease
	store *dyingStore
}

func (s *dyingStore) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	held, err := s.Store.Acquire(ctx, id, holder, term)
	return dyingLease{held, s}, err
}

func (l dyingLease) Commit(ctx context.Context, batch store.Batch) error {
	left := l.store.commitsLeft.Add(-1)
	if left > 0 {
		return l.Lease.Commit(ctx, batch)
	} else if left == 0 && l.store.lastLands {
		return errors.Join(l.Lease.Commit(ctx, batch), errors.New("dead"))
	}
	return errors.New("dead")
}

// estate is two projects with one store.
type estate struct {
	t   *testing.T
	dir string
}

func (e estate) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e estate) write(name, content string) {
	path := filepath.Join(e.dir, name)
	e.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
}

func (e estate) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(e.dir, name))
	return string(data)
}

// open opens a project's stack as a new process would.
func (e estate) open(project string) *Stack {
	w, err := Open(Options{Dir: filepath.Join(e.dir, project), Env: []string{"CORBEL_HOME=" + filepath.Join(e.dir, "home"), "PATH=" + os.Getenv("PATH"), "PULUMI_IGNORE_AMBIENT_PLUGINS=true"}})
	e.must(err)
	e.t.Cleanup(func() { _ = w.Close() })
	s, err := w.Stack(e.t.Context(), "dev", StackOptions{CreateFirst: true})
	e.must(err)
	return s
}

func (e estate) tracked(project string) (names []string) {
	snapshot, err := e.open(project).Snapshot(e.t.Context(), true)
	e.must(err)
	for _, resource := range snapshot.Resources {
		if !strings.HasPrefix(resource.Type, "pulumi:") {
			names = append(names, resource.Name)
		}
	}
	slices.Sort(names)
	return names
}

const (
	appBefore = `
name: app
runtime: yaml
resources:
  pet: {type: random:RandomPet}
  password: {type: random:RandomPassword, properties: {length: 16}}
  kept: {type: local:File, properties: {filename: kept.txt, content: kept}}
  old: {type: local:File, properties: {filename: old.txt, content: old}}
outputs: {password: "${password.result}"}`
	appAfter = `
name: app
runtime: yaml
config: {stage: {type: string, default: one}}
resources:
  cat: {type: random:RandomPet}
  found: {type: local:File, properties: {filename: found.txt, content: found}}
  old: {type: local:File, when: {fn::expr: "stage == 'one'"}, properties: {filename: old.txt, content: old}}`
	vaultAfter = `
name: vault
runtime: yaml
resources:
  password: {type: random:RandomPassword, properties: {length: 16}}
outputs: {password: "${password.result}"}`
	everyStep = `
steps:
  - rename: {from: pet, to: cat}
  - move: {resources: [password], to: "organization/vault/${stack}"}
  - forget: kept
  - run: echo ran >> log.txt
  - wait: {run: test -f log.txt}
  - config: {key: stage, value: two}
  - import: {resource: found, id: found.txt}
  - update: {targets: [old], mayDelete: [old]}`
)

func TestAMigrationResumesAfterACrashAtAnyCommit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	for _, lastLands := range []bool{false, true} {
		t.Run(fmt.Sprint("the last commit lands: ", lastLands), func(t *testing.T) {
			t.Parallel()
			commits, stride := 1, 1
			if testing.Short() {
				commits, stride = 3, 9
			}
			for t.Run(fmt.Sprint(commits), func(t *testing.T) { crashAndResume(estate{t, t.TempDir()}, &commits, lastLands) }) && commits > 0 {
				commits += stride
			}
		})
	}
}

// crashAndResume sets commits to 0 once they are enough for the whole migration.
func crashAndResume(e estate, commits *int, lastLands bool) {
	t, ctx := e.t, e.t.Context()
	e.write("app/Pulumi.yaml", appBefore)
	e.write("vault/Pulumi.yaml", vaultAfter)
	before, err := e.open("app").Up(ctx, RunOptions{})
	e.must(err)
	e.open("vault")
	e.write("app/Pulumi.yaml", appAfter)
	e.write("app/found.txt", "found")
	e.write("app/migrations/1-all.yaml", everyStep)
	committed := e.read("app/Pulumi.dev.yaml")

	s := e.open("app")
	dying := &dyingStore{Store: s.store, lastLands: lastLands}
	dying.commitsLeft.Store(int64(*commits))
	s.store, s.workspace.store = dying, dying
	if err := s.Migrate(ctx, MigrateOptions{}); dying.commitsLeft.Load() > 0 {
		if e.must(err); *commits < 15 {
			t.Errorf("the migration took fewer than %d commits", *commits)
		}
		*commits = 0
	} else if err == nil {
		t.Fatal("a failed commit went unreported")
	}

	switch ours, theirs := slices.Contains(e.tracked("app"), "password"), slices.Contains(e.tracked("vault"), "password"); {
	case !ours && !theirs:
		t.Fatal("no stack tracks the password")
	case ours && theirs:
		_, destroyErr := e.open("app").Destroy(ctx, RunOptions{})
		_, forgetErr := e.open("app").Forget(ctx, []string{"password"}, ForgetOptions{})
		_, exportErr := e.open("app").Export(ctx, false)
		for _, err := range []error{destroyErr, forgetErr, exportErr} {
			if !strings.Contains(fmt.Sprint(err), "in the middle of moving") {
				t.Fatalf("both stacks track the password, and the source answers %v", err)
			}
		}
	}

	e.write("app/Pulumi.dev.yaml", committed)
	if err = e.open("app").Migrate(ctx, MigrateOptions{}); strings.Contains(fmt.Sprint(err), "not marked idempotent") {
		_, err = e.open("app").ResolveMigration(ctx, e.read("app/log.txt") != "")
		err = errors.Join(err, e.open("app").Migrate(ctx, MigrateOptions{}))
	}
	e.must(err)
	if got := fmt.Sprint(e.tracked("app"), e.tracked("vault"), e.read("app/log.txt"), e.read("app/kept.txt"), e.read("app/old.txt")); got != "[cat found] [password]ran\nkept" {
		t.Errorf("the migration left %q", got)
	}
	for _, project := range []string{"app", "vault"} {
		after, err := e.open(project).Up(ctx, RunOptions{ExpectNoChanges: true})
		if e.must(err); project == "vault" && !after.Outputs.Identical(before.Outputs) {
			t.Error("the password has changed, or is no longer a secret")
		}
	}
}
