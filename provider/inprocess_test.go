package provider_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

func TestSimulateTestAndSchemaHaveThePackage(t *testing.T) {
	t.Parallel()
	d := newDesk(t, true)
	simulation, err := corbel.Simulate(t.Context(), func(ctx *sdk.Context) error {
		sdk.New[sdk.Resource](ctx, "notes:Notebook", "diary", map[string]any{"pages": 1, "header": "h"})
		return nil
	}, corbel.SimulateOptions{Options: corbel.Options{Providers: []provider.Package{pkg}}, Config: map[string]any{"notes:folder": d.folder}})
	d.must(err)
	d.expectSteps(simulation.Summary, "create diary", "create diary-1")

	d.must(os.Mkdir(filepath.Join(d.dir, "tests"), 0o755))
	d.must(os.WriteFile(filepath.Join(d.dir, "tests", "first.test.yaml"), []byte("description: The first update.\n"), 0o644))
	w := d.workspace(diary, pkg)
	results, err := w.Test(t.Context(), corbel.TestOptions{Update: true})
	if snapshot, _ := os.ReadFile(filepath.Join(d.dir, "tests", "first.snap.yaml")); !strings.Contains(string(snapshot), "diary-2") {
		t.Errorf("the test gives %+v, %v and the snapshot:\n%s", results, err, snapshot)
	}
	d.holds("")

	text, err := w.PackageSchema(t.Context(), corbel.PackageSource{Source: "notes"})
	for _, want := range []string{`"version": "1.0.0"`, `"notes:index:Notebook"`, `"isComponent": true`, "The note's title", `"secret": true`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the schema lacks %s (%v):\n%s", want, err, text)
		}
	}
	if _, err := corbel.Open(corbel.Options{Dir: d.dir, Providers: []provider.Package{pkg, pkg}}); err == nil || !strings.Contains(err.Error(), "two of the providers") {
		t.Errorf("one name twice gives %v", err)
	}
}

// lineConfig keeps its log in the folder that it is given.
type lineConfig struct{ Folder string }

func (c *lineConfig) log(what string) error {
	path := filepath.Join(c.Folder, "log")
	before, _ := os.ReadFile(path)
	return os.WriteFile(path, append(before, what+" "...), 0o600)
}

func (c *lineConfig) Connect(context.Context) error {
	if err := c.log("connect"); err != nil {
		return fmt.Errorf("no line: %w", provider.ErrNotFound)
	}
	return nil
}

func (c *lineConfig) Close() error { return c.log("close") }

type (
	lineArgs struct {
		Mode  string
		Every time.Duration `corbel:"every,optional"`
	}
	line = provider.Object[lineArgs, none]
)

var lines = provider.Package{Name: "notes", Members: []provider.Member{provider.Resource[lineConfig, lineArgs, none]{
	Token: "notes:Line",
	Create: func(_ context.Context, c *lineConfig, _ lineArgs) (string, none, error) {
		return "line", none{}, c.log("create")
	},
	Read: func(_ context.Context, _ *lineConfig, known line) (line, error) { return known, nil },
	Update: func(_ context.Context, _ *lineConfig, _ line, args lineArgs) (none, error) {
		if args.Mode == "panic" {
			panic("boom")
		}
		return none{}, errors.New("refused")
	},
	Delete: func(context.Context, *lineConfig, line) error { panic("boom") },
}.Member()}}

func TestConnectionsAndFailedChanges(t *testing.T) {
	t.Parallel()
	up := func(d *desk, properties string, options corbel.RunOptions) string {
		program := ""
		if properties != "" {
			program = "resources: {l: {type: 'notes:Line', properties: {" + properties + "}}}"
		}
		_, err := d.stack(d.workspace(program, lines)).Up(t.Context(), options)
		return fmt.Sprint(err)
	}
	for properties, pending := range map[string]string{"mode: panic": `"updating"`, "": `"deleting"`} {
		d := newDesk(t, true)
		up(d, "mode: a, every: 1m", corbel.RunOptions{PreviewOnly: true})
		d.holds("")
		up(d, "mode: a, every: 1m", corbel.RunOptions{})
		d.holds("log=connect create close ")
		if got := up(d, "mode: a, every: 60s", corbel.RunOptions{ExpectNoChanges: true}); got != "<nil>" {
			t.Errorf("another spelling gives %s", got)
		}
		if got := up(d, "mode: a, every: soon", corbel.RunOptions{PreviewOnly: true}); !strings.Contains(got, "every") {
			t.Errorf("a bad duration gives %s", got)
		}
		for range 2 { // the record stays, so the change is tried again
			if got := up(d, "mode: b", corbel.RunOptions{}); !strings.Contains(got, "refused") {
				t.Errorf("a failed update gives %s", got)
			}
		}
		d.must(os.RemoveAll(d.folder))
		if got := up(d, "", corbel.RunOptions{Refresh: new(true)}); !strings.Contains(got, "cannot connect") || !strings.Contains(d.exported(), `"line"`) {
			t.Errorf("a failure to connect gives %s, and must not pass for an object that is gone", got)
		}
		d.must(os.Mkdir(d.folder, 0o755))
		if got := up(d, properties, corbel.RunOptions{}); !strings.Contains(got, "panic: boom") || !strings.Contains(d.exported(), pending) {
			t.Errorf("a panic gives %s, and must leave it %s:\n%s", got, pending, d.exported())
		}
	}
}
