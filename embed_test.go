package corbel_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

// petShop has one pet, whose name starts with the setting prefix.
func petShop(ctx *sdk.Context) error {
	pet := sdk.New[sdk.Resource](ctx, "random:RandomPet", "pet", map[string]any{"prefix": sdk.ConfigOr(ctx, "prefix", "a")})
	ctx.Export("pet", pet.ID())
	return nil
}

// embedded opens a project that has no files, with a home of its own unless options name one.
func embedded(t testing.TB, options corbel.Options) *corbel.Workspace {
	t.Helper()
	if options.Home == "" {
		options.Home = t.TempDir()
	}
	if options.Project == nil {
		options.Project = &corbel.Project{Name: "shop"}
	}
	return opened(t, options)
}

func opened(t testing.TB, options corbel.Options) *corbel.Workspace {
	t.Helper()
	options.Env = append(options.Env, "CORBEL_TERRAFORM_REGISTRY=http://127.0.0.1:1", "CORBEL_PULUMI_DOWNLOADS=http://127.0.0.1:1")
	w, err := corbel.Open(options)
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, w.Close()) })
	return w
}

func ensured(t testing.TB, w *corbel.Workspace, name string) *corbel.Stack {
	t.Helper()
	s, err := w.EnsureStack(t.Context(), name)
	succeeds(t, err)
	return s
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("want an error with %q, got %v", text, err)
	}
}

func upErr(t testing.TB, s *corbel.Stack, options corbel.RunOptions) error {
	_, err := s.Up(t.Context(), options)
	return err
}

func holdsResource(t testing.TB, s *corbel.Stack, name string) bool {
	t.Helper()
	snapshot, err := s.Snapshot(t.Context(), false)
	succeeds(t, err)
	return slices.ContainsFunc(snapshot.Resources, func(r corbel.Resource) bool { return r.Name == name })
}

func filesUnder(t testing.TB, dir string) (names []string) {
	succeeds(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, path)
		}
		return err
	}))
	return names
}

func TestEmbeddedProjectIgnoresItsFolder(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	succeeds(t, os.Mkdir(filepath.Join(dir, "migrations"), 0o755))
	for _, name := range []string{"Pulumi.yaml", "Pulumi.acme.yaml", "migrations/001-users.yaml"} {
		succeeds(t, os.WriteFile(filepath.Join(dir, name), []byte("{ not YAML"), 0o644))
	}
	w := embedded(t, corbel.Options{Dir: dir, Program: petShop, Env: []string{"PULUMI_STACK=acme"}})
	s := ensured(t, w, "acme").WithConfig(map[string]any{"prefix": "acme"})
	var plan *corbel.Plan
	_, err := s.Preview(ctx, corbel.RunOptions{SavePlan: func(saved *corbel.Plan) error { plan = saved; return nil }})
	succeeds(t, err)
	summary, err := s.Up(ctx, corbel.RunOptions{Plan: plan})
	succeeds(t, err)
	if outputs, err := corbel.Decode[struct{ Pet string }](summary.Outputs); err != nil || !strings.HasPrefix(outputs.Pet, "acme-") {
		t.Errorf("the outputs are %v, %v", outputs, err)
	}
	if problems, err := w.Validate(ctx, corbel.ValidateOptions{Stack: "acme"}); err != nil || len(problems) > 0 {
		t.Errorf("validating gave %v, %v", problems, err)
	}
	_, err = w.Install(ctx, corbel.InstallOptions{})
	succeeds(t, err)
	succeeds(t, s.Rename(ctx, "apex"))
	succeeds(t, upErr(t, s, corbel.RunOptions{ExpectNoChanges: true}))
	if report, err := s.Drift(ctx, corbel.DriftOptions{}); err != nil || len(report.Drifted) > 0 || report.Stack != "apex" {
		t.Errorf("drift gave %v, %v", report, err)
	}

	failsWith(t, s.SetConfig(corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: "prefix"}}), "WithConfig")
	failsWith(t, w.Select(ctx, "apex"), "selects no stack")
	_, err = w.Stack(ctx, "", corbel.StackOptions{CreateFirst: true})
	failsWith(t, err, "selects no stack")
	if _, err = w.InitStack(ctx, "apex", corbel.InitOptions{}); !errors.Is(err, corbel.ErrStackExists) {
		t.Errorf("a second stack of the name gave %v", err)
	}

	_, err = s.Destroy(ctx, corbel.RunOptions{})
	succeeds(t, err)
	succeeds(t, s.Remove(ctx, corbel.RemoveOptions{}))
	if _, err = w.Stack(ctx, "apex", corbel.StackOptions{}); !errors.Is(err, corbel.ErrNoStack) {
		t.Errorf("the removed stack gave %v", err)
	}
	if files := slices.DeleteFunc(filesUnder(t, dir), func(path string) bool { return filepath.Base(path) == "corbel.lock" }); len(files) != 3 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestEmbeddedCommandsGetOnlyTheGivenEnvironment(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command is for sh")
	}
	t.Setenv("HOSTS_OWN", "leaked")
	w := embedded(t, corbel.Options{Env: []string{"GIVEN=here"}, Program: func(ctx *sdk.Context) error {
		command := sdk.New[sdk.Resource](ctx, "command:local:Command", "echo", map[string]any{"create": `echo "$GIVEN$HOSTS_OWN"`})
		ctx.Export("said", sdk.OutputOf[string](command, "stdout"))
		return nil
	}})
	summary, err := ensured(t, w, "acme").Up(t.Context(), corbel.RunOptions{})
	if succeeds(t, err); summary.Outputs.Get("said").Text() != "here" {
		t.Errorf("the outputs are %v", summary.Outputs)
	}
}

func TestEmbeddedSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"resources: {}":             `Project.Settings:1:1: only a project file can set "resources"`,
		"runtime: yaml":             `only a project file can set "runtime"`,
		"rulez: []":                 `Did you mean "rules"`,
		"- a list":                  "must be a map",
		"packages: {tls: ./tls}":    `"tls" is already declared`,
		"options: {refresh: never}": `can only be "always"`,
	} {
		project := &corbel.Project{Name: "shop", Settings: settings, Packages: map[string]string{"tls": "terraform:hashicorp/tls"}}
		_, err := corbel.Open(corbel.Options{Home: t.TempDir(), Project: project})
		failsWith(t, err, want)
	}
	_, err := corbel.Open(corbel.Options{Home: t.TempDir(), Project: &corbel.Project{Name: "../shop"}})
	failsWith(t, err, "invalid project name")
}

func TestARunWithNoProgramDeletesNothing(t *testing.T) {
	s := ensured(t, embedded(t, corbel.Options{}), "acme")
	succeeds(t, upErr(t, s, corbel.RunOptions{Program: petShop}))
	for _, options := range []corbel.RunOptions{{}, {SkipPreview: true}, {PreviewOnly: true}} {
		if err := upErr(t, s, options); !errors.Is(err, corbel.ErrNoProgram) {
			t.Errorf("got %v", err)
		}
	}
	failsWith(t, upErr(t, s, corbel.RunOptions{Program: petShop, Client: "127.0.0.1:1"}), "not both")
	_, err := s.Rollback(t.Context(), corbel.RunOptions{Program: petShop})
	failsWith(t, err, "runs no program")
	if !holdsResource(t, s, "pet") {
		t.Error("the pet is gone")
	}
}

func TestEnsureStackKeepsToTheRightStateAndKey(t *testing.T) {
	dir, home, ctx := t.TempDir(), t.TempDir(), t.Context()
	succeeds(t, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: shop\nruntime: yaml\n"), 0o644))
	folder := ensured(t, opened(t, corbel.Options{Dir: dir, Home: home, Program: petShop}), "prod")
	succeeds(t, upErr(t, folder, corbel.RunOptions{}))

	_, err := opened(t, corbel.Options{Dir: dir, Home: home, Backend: "file://" + t.TempDir()}).EnsureStack(ctx, "prod")
	failsWith(t, err, "although it has this config file")

	inline := embedded(t, corbel.Options{Home: home})
	_, err = inline.EnsureStack(ctx, "prod")
	failsWith(t, err, "was made by a project file")
	_, err = inline.InitStack(ctx, "prod", corbel.InitOptions{Force: true})
	succeeds(t, err)
	if !holdsResource(t, ensured(t, inline, "prod"), "pet") {
		t.Error("taking the stack over lost its state")
	}

	ensured(t, inline, "second")
	keys := filesUnder(t, filepath.Join(home, "keys"))
	if len(keys) != 1 {
		t.Fatalf("the key files are %v", keys)
	}
	succeeds(t, os.Remove(keys[0]))
	keyless := embedded(t, corbel.Options{Home: home, Program: petShop})
	_, err = keyless.EnsureStack(ctx, "third")
	failsWith(t, err, "is missing")
	failsWith(t, upErr(t, ensured(t, keyless, "prod"), corbel.RunOptions{}), "is missing")
}

func TestEmbeddedRaceToEnsureOneStack(t *testing.T) {
	home := t.TempDir()
	var racing sync.WaitGroup
	var created sync.Map
	for i := range 3 {
		w := embedded(t, corbel.Options{Home: home, Events: func(e corbel.Event) {
			if said, ok := e.(corbel.Message); ok && strings.HasPrefix(said.Diagnostic.Message, "Created") {
				if _, again := created.LoadOrStore(said.Stack, i); again {
					t.Error("the stack was created twice")
				}
			}
		}})
		for range 4 {
			racing.Go(func() {
				s, err := w.EnsureStack(t.Context(), "acme")
				if err == nil {
					_, err = s.Snapshot(t.Context(), true)
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	racing.Wait()
	if _, once := created.Load("acme"); !once {
		t.Error("nobody created the stack")
	}
}

func TestEmbeddedFiftyStacksAtOnce(t *testing.T) {
	const stacks = 50
	before, home := runtime.NumGoroutine(), t.TempDir()
	ended := map[string]int{}
	w := embedded(t, corbel.Options{Home: home, Program: petShop, Events: func(e corbel.Event) {
		if _, ok := e.(corbel.Ended); ok || corbel.StackOf(e) == "" {
			ended[corbel.StackOf(e)]++
		}
	}})
	var running sync.WaitGroup
	for i := range stacks {
		running.Go(func() {
			name := fmt.Sprint("tenant", i)
			s, err := w.EnsureStack(t.Context(), name)
			if err != nil {
				t.Error(err)
				return
			}
			summary, err := s.WithConfig(map[string]any{"prefix": name}).Up(t.Context(), corbel.RunOptions{})
			if err != nil || !strings.HasPrefix(summary.Outputs.Get("pet").Text(), name+"-") {
				t.Errorf("%s: %v, %v", name, summary, err)
			}
		})
	}
	running.Wait()
	for name, passes := range ended {
		if passes != 2 || len(ended) != stacks {
			t.Errorf("%q, one of %d stacks, had %d passes", name, len(ended), passes)
		}
	}
	if keys := filesUnder(t, filepath.Join(home, "keys")); len(keys) != 1 || len(ended) == 0 {
		t.Errorf("the key files are %v, and %d stacks had events", keys, len(ended))
	}
	succeeds(t, w.Close())
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if trace := make([]byte, 1<<16); time.Now().After(deadline) {
			t.Fatalf("goroutines are left:\n%s", trace[:runtime.Stack(trace, true)])
		}
	}
}

func TestEmbeddedCancellation(t *testing.T) {
	w := embedded(t, corbel.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	s := ensured(t, w, "acme")
	summary, err := s.Up(ctx, corbel.RunOptions{Program: func(ctx *sdk.Context) error {
		if _, err := sdk.New[sdk.Resource](ctx, "random:RandomPet", "first", nil).ID().Get(ctx); err != nil {
			return err
		}
		var locked *corbel.LockedError
		if other, err := w.EnsureStack(ctx, "acme"); err != nil || !errors.As(upErr(t, other, corbel.RunOptions{Program: petShop}), &locked) {
			t.Errorf("a second writer was not refused: %v", err)
		}
		cancel()
		sdk.New[sdk.Resource](ctx, "random:RandomPet", "second", nil)
		return nil
	}})
	if !errors.Is(err, context.Canceled) || summary.Outcome != corbel.Cancelled || !holdsResource(t, s, "first") || holdsResource(t, s, "second") {
		t.Fatalf("got %+v, %v", summary, err)
	}

	ctx, cancel = context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = s.Up(ctx, corbel.RunOptions{Program: func(ctx *sdk.Context) error { <-ctx.Done(); return nil }})
	if !errors.Is(err, context.DeadlineExceeded) || !holdsResource(t, s, "first") {
		t.Fatalf("got %v", err)
	}
	succeeds(t, upErr(t, s, corbel.RunOptions{Program: petShop}))
}

func TestEmbeddedPanicsFailOneRun(t *testing.T) {
	w := embedded(t, corbel.Options{Program: petShop})
	s := ensured(t, w, "acme")
	succeeds(t, upErr(t, s, corbel.RunOptions{}))
	empty := func(*sdk.Context) error { return nil }

	err := upErr(t, s, corbel.RunOptions{SkipPreview: true, Program: func(*sdk.Context) error { panic("out of pets") }})
	if failed, ok := errors.AsType[*corbel.RunError](err); !ok || len(failed.Problems()) != 1 || failed.Problems()[0].Message != "panic: out of pets" || errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	failsWith(t, upErr(t, s, corbel.RunOptions{Program: empty, Confirm: func(context.Context, *corbel.Summary) (bool, error) { panic("no") }}), "Confirm panicked: no")
	failsWith(t, upErr(t, s, corbel.RunOptions{PreviewOnly: true, SavePlan: func(*corbel.Plan) error { panic("no") }}), "SavePlan panicked: no")
	failsWith(t, upErr(t, s.WithEvents(func(corbel.Event) { panic("no") }), corbel.RunOptions{Program: empty}), "events panicked: no")
	succeeds(t, upErr(t, s, corbel.RunOptions{ExpectNoChanges: true}))
}

func TestEmbeddedSlowReceiverHoldsUpOneStack(t *testing.T) {
	w := embedded(t, corbel.Options{Program: petShop, Events: func(corbel.Event) {}})
	stuck, release, done := make(chan struct{}), make(chan struct{}), make(chan error)
	slow := ensured(t, w, "slow").WithEvents(func(corbel.Event) {
		select {
		case stuck <- struct{}{}:
			<-release
		case <-release:
		}
	})
	go func() { done <- upErr(t, slow, corbel.RunOptions{}) }()
	<-stuck
	succeeds(t, upErr(t, ensured(t, w, "quick"), corbel.RunOptions{}))
	close(release)
	succeeds(t, <-done)
}
