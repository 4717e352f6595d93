package corbel_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/sdk"
)

// providersIn lists the processes that work in a folder.
func providersIn(dir string) (pids []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir {
			pids = append(pids, filepath.Base(filepath.Dir(link)))
		}
	}
	return pids
}

func TestStacksShareAProviderUnlessToldNotTo(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("builds a provider, and finds it in /proc")
	}
	const stacks = 4
	for noSharing, want := range map[bool]int{false: 1, true: stacks} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		var served sync.Map
		w, err := corbel.Open(corbel.Options{
			Dir: dir, Home: t.TempDir(), NoSharing: noSharing,
			Env:     []string{"CORBEL_PLUGIN_PATH=" + faketf.Build(t), "CORBEL_TERRAFORM_REGISTRY=http://127.0.0.1:1", "FAKETF_DIR=" + t.TempDir()},
			Project: &corbel.Project{Name: "shop", Packages: map[string]string{"fake": faketf.Source}},
			Program: func(ctx *sdk.Context) error {
				_, err := sdk.New[sdk.Resource](ctx, "fake:Thing", "thing", map[string]any{"name": ctx.Stack()}).ID().Get(ctx)
				for _, pid := range providersIn(dir) {
					served.Store(pid, true)
				}
				return err
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		up := func(name string) error {
			stack, err := w.EnsureStack(t.Context(), name)
			if err == nil {
				_, err = stack.Up(t.Context(), corbel.RunOptions{})
			}
			return err
		}
		failures := make([]error, stacks)
		var all sync.WaitGroup
		for i := range failures {
			all.Go(func() { failures[i] = up(fmt.Sprint("s", i)) })
		}
		all.Wait()
		pins, err := lockfile.Read(dir)
		if err := errors.Join(append(failures, err)...); err != nil || pins["fake"].Version != faketf.V2 {
			t.Fatalf("the runs pinned %v: %v", pins, err)
		}

		// What is remembered of the lock file gives way to an edit.
		if err := os.WriteFile(filepath.Join(dir, lockfile.Name), []byte("["), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := up("s0"); err == nil || !strings.Contains(err.Error(), lockfile.Name) {
			t.Errorf("with a damaged lock file: %v", err)
		}
		processes := 0
		for range served.Range {
			processes++
		}
		if err := w.Close(); err != nil || processes != want || len(providersIn(dir)) > 0 {
			t.Errorf("NoSharing %t: %d processes served, want %d; Close left %v: %v", noSharing, processes, want, providersIn(dir), err)
		}
	}
}
