package provider_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/examples/notes/notes"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

type faultArgs struct {
	Fault string
	Token string `corbel:"token,optional,secret"`
}

type faultState struct {
	Key string `corbel:"key,secret"`
}

var fault = provider.Resource[none, faultArgs, faultState]{
	Token: "notes:Fault",
	Create: func(ctx context.Context, _ *none, args faultArgs) (string, faultState, error) {
		switch args.Fault {
		case "panic":
			panic("boom with " + args.Token)
		case "goexit":
			runtime.Goexit()
		case "unanswered":
			return "", faultState{}, fmt.Errorf("no reply: %w", provider.ErrUnknownOutcome)
		case "slow":
			<-ctx.Done()
			return "", faultState{}, ctx.Err()
		case "no ID":
			return "", faultState{}, nil
		case "refuse":
			return "", faultState{}, errors.New("refused " + args.Token)
		case "half":
			return "half-made", faultState{}, errors.New("it did not start")
		}
		return "whole", faultState{Key: "generated-key"}, nil
	},
	Delete: func(context.Context, *none, provider.Object[faultArgs, faultState]) error { return nil },
}

type slotArgs struct{ Folder, Text string }

type slotObject = provider.Object[slotArgs, none]

// slot has one ID in every folder, and its author has forgotten DeleteFirst.
var slot = provider.Resource[none, slotArgs, none]{
	Token: "notes:Slot",
	Create: func(_ context.Context, _ *none, args slotArgs) (string, none, error) {
		return "slot", none{}, os.WriteFile(filepath.Join(args.Folder, "slot"), []byte(args.Text), 0o600)
	},
	Read: func(_ context.Context, _ *none, known slotObject) (slotObject, error) {
		text, err := os.ReadFile(filepath.Join(known.Args.Folder, known.ID))
		known.Args.Text = string(text)
		return known, err
	},
	Delete: func(_ context.Context, _ *none, old slotObject) error {
		return os.Remove(filepath.Join(old.Args.Folder, old.ID))
	},
}

var pkg = provider.Package{Name: "notes", Version: "1.0.0", Members: append(slices.Clip(notes.Package.Members), fault.Member(), slot.Member())}

func TestMain(m *testing.M) {
	if os.Getenv("PROVIDER_TEST_PLUGIN") != "" {
		provider.Main(pkg)
	}
	m.Run()
}

// desk is a stack that has the package in its own process, or this test binary as a plugin.
type desk struct {
	*testing.T
	dir, folder string
	inProcess   bool
	said        string
}

func newDesk(t *testing.T, inProcess bool) *desk {
	return &desk{T: t, dir: t.TempDir(), folder: t.TempDir(), inProcess: inProcess}
}

func bothWays(t *testing.T, test func(*desk)) {
	t.Parallel()
	t.Run("in the process", func(t *testing.T) { t.Parallel(); test(newDesk(t, true)) })
	t.Run("as a plugin", func(t *testing.T) {
		if t.Parallel(); testing.Short() {
			t.Skip("it starts many processes")
		}
		test(newDesk(t, false))
	})
}

func (d *desk) must(err error) {
	if d.Helper(); err != nil {
		d.Fatalf("%v\n%s", err, d.said)
	}
}

func (d *desk) workspace(program string, given ...provider.Package) *corbel.Workspace {
	project := fmt.Sprintf("name: desk\nruntime: yaml\nconfig: {'notes:folder': {value: %q}}\n%s\n", d.folder, program)
	if self, _ := os.Executable(); !d.inProcess {
		project += fmt.Sprintf("packages: {notes: %q}\n", self)
	}
	d.must(os.WriteFile(filepath.Join(d.dir, "Pulumi.yaml"), []byte(project), 0o644))
	d.said = ""
	w, err := corbel.Open(corbel.Options{
		Dir: d.dir, Env: []string{"CORBEL_HOME=" + filepath.Join(d.dir, "home"), "PROVIDER_TEST_PLUGIN=1"}, Providers: given,
		Events: func(e corbel.Event) {
			if message, is := e.(event.Message); is {
				d.said += message.Diagnostic.Error() + "\n"
			}
		},
	})
	d.must(err)
	d.Cleanup(func() { w.Close() })
	return w
}

func (d *desk) stack(w *corbel.Workspace) *corbel.Stack {
	stack, err := w.Stack(d.Context(), "dev", corbel.StackOptions{CreateFirst: true})
	d.must(err)
	return stack
}

func (d *desk) open(program string) *corbel.Stack {
	if d.inProcess {
		return d.stack(d.workspace(program, pkg))
	}
	return d.stack(d.workspace(program))
}

// up checks the steps that change the package's resources, each as "OP NAME".
func (d *desk) up(program string, options corbel.RunOptions, want ...string) *corbel.Summary {
	d.Helper()
	summary, err := d.open(program).Up(d.Context(), options)
	d.must(err)
	d.expectSteps(summary, want...)
	return summary
}

func (d *desk) expectSteps(summary *corbel.Summary, want ...string) {
	d.Helper()
	var got []string
	for _, step := range summary.Steps {
		if op := fmt.Sprint(step.Op); strings.HasPrefix(step.URN.Type(), "notes:") && slices.Contains([]string{"create", "update", "replace", "delete", "import"}, op) {
			got = append(got, op+" "+step.URN.Name())
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		d.Errorf("the steps are %q, want %q", got, want)
	}
}

func (d *desk) fails(program string, texts ...string) {
	d.Helper()
	_, err := d.open(program).Up(d.Context(), corbel.RunOptions{})
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			d.Errorf("want an error with %q, got %v", text, err)
		}
	}
}

func (d *desk) holds(want string) {
	d.Helper()
	entries, err := os.ReadDir(d.folder)
	d.must(err)
	var got []string
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(d.folder, entry.Name()))
		got = append(got, entry.Name()+"="+string(text))
	}
	if strings.Join(got, "; ") != want {
		d.Errorf("the folder holds %q, want %q", got, want)
	}
}

func (d *desk) exported() string {
	text, err := d.open("").Export(d.Context(), false)
	d.must(err)
	return string(text)
}

func oneNote(properties, options string) string {
	return "resources: {a: {type: 'notes:Note', properties: {" + properties + "}, options: {" + options + "}}}"
}

func TestAResourcesLife(t *testing.T) {
	bothWays(t, func(d *desk) {
		plain, refresh := corbel.RunOptions{}, corbel.RunOptions{Refresh: new(true)}
		d.fails(oneNote("title: a/b", ""), "has no slash")
		d.fails(oneNote("titel: a", ""), "titel", "title")
		d.up(oneNote("title: a, text: one", ""), plain, "create a")
		d.up(oneNote("title: a, text: one", ""), refresh)
		d.up(oneNote("title: a, text: two", "ignoreChanges: [text]"), plain)
		d.up(oneNote("title: a, text: two", ""), plain, "update a")
		d.must(os.WriteFile(filepath.Join(d.folder, "a"), []byte("drifted"), 0o600))
		d.up(oneNote("title: a, text: two", ""), refresh, "update a", "update a") // the refresh's, and the repair
		d.holds("a=two")
		d.up(oneNote("title: b, text: ''", ""), plain, "replace a")
		d.up(oneNote("title: b", ""), refresh)
		d.holds("b=")
		d.must(os.Remove(filepath.Join(d.folder, "b")))
		d.up(oneNote("title: b", ""), refresh, "delete a", "create a")
		d.up("", plain, "delete a")
		d.holds("")

		d.fails(oneNote("title: c, text: found", "import: c"), "no object has the ID")
		d.must(os.WriteFile(filepath.Join(d.folder, "c"), []byte("found"), 0o600))
		d.up(oneNote("title: c, text: found", "import: c"), plain, "import a")

		former := d.folder
		d.folder = d.TempDir()
		d.up(oneNote("title: c, text: found", ""), plain, "replace a")
		d.holds("c=found")
		d.folder = former
		d.holds("")
	})
}

func TestAReplacementThatOverwritesItsObjectIsNotDeleted(t *testing.T) {
	bothWays(t, func(d *desk) {
		put := func(folder, text, step string) {
			d.up(fmt.Sprintf("resources: {s: {type: 'notes:Slot', properties: {folder: %q, text: %s}}}", folder, text), corbel.RunOptions{}, step)
		}
		put(d.folder, "one", "create s")
		put(d.folder, "two", "replace s")
		d.holds("slot=two")
		put(d.TempDir(), "two", "replace s")
		d.holds("")
	})
}

const diary = `resources:
  a: {type: 'notes:Note', properties: {title: a, text: TEXT}}
  link: {type: 'notes:Note', properties: {title: link, text: '${a.path}'}}
  diary: {type: 'notes:Notebook', properties: {pages: 2, header: '${a.size}'}}
outputs:
  pages: ${diary.paths}
  words: {fn::invoke: {function: 'notes:countWords', arguments: {text: '${a.text}'}, return: words}}`

func TestComponentsAndFunctions(t *testing.T) {
	bothWays(t, func(d *desk) {
		program, all := strings.Replace(diary, "TEXT", "x y", 1), []string{"create a", "create link", "create diary", "create diary-1", "create diary-2"}
		d.up(program, corbel.RunOptions{PreviewOnly: true}, all...)
		d.holds("")
		outputs := d.up(program, corbel.RunOptions{}, all...).Outputs
		if outputs.Get("words").Text() != "2" || outputs.Get("pages").Len() != 2 {
			d.Errorf("the outputs are %s", outputs)
		}
		d.holds("a=x y; diary-1=3, page 1; diary-2=3, page 2; link=" + filepath.Join(d.folder, "a"))
		// The path is known to stay, and the size is not.
		d.up(strings.Replace(diary, "TEXT", "long", 1), corbel.RunOptions{PreviewOnly: true}, "update a", "update diary-1", "update diary-2")

		d.fails(strings.Replace(program, "pages: 2", "pages: 0", 1), "at least one page")
		if strings.Contains(d.said, "has stopped") {
			d.Errorf("the failure is told twice:\n%s", d.said)
		}
		d.up(program, corbel.RunOptions{})
	})
}

func TestAComponentsOptionsWorkOrAreRefused(t *testing.T) {
	bothWays(t, func(d *desk) {
		with := func(options string) string {
			return "resources: {diary: {type: 'notes:Notebook', properties: {pages: 1, header: h}, options: {" + options + "}}}\noutputs: {pages: '${diary.paths}'}"
		}
		for option, said := range map[string]string{
			"import: x": "cannot be read or imported", "ignoreChanges: [header]": "option ignoreChanges", "customTimeouts: {create: 1m}": "option customTimeouts",
			"replaceOnChanges: [header]": "option replaceOnChanges", "deleteBeforeReplace: true": "option deleteBeforeReplace", "replacementTrigger: 1": "option replacementTrigger",
		} {
			d.fails(with(option), said)
		}
		d.holds("")
		if outputs := d.up(with("additionalSecretOutputs: [paths]"), corbel.RunOptions{}, "create diary", "create diary-1").Outputs; !outputs.Get("pages").IsSecret() {
			d.Errorf("the outputs are %s", outputs)
		}
	})
}

func oneFault(kind string) string {
	return "resources: {f: {type: 'notes:Fault', properties: {token: hunter2-hunter2, fault: " + kind + "}, options: {customTimeouts: {create: 300ms}}}}"
}

func TestFailedCreates(t *testing.T) {
	for kind, want := range map[string]string{
		"panic": "boom with", "goexit": "ended its goroutine", "unanswered": "no reply", "slow": "timeout of 300ms", "no ID": "neither an ID", "refuse": "refused",
	} {
		t.Run(kind, func(t *testing.T) {
			bothWays(t, func(d *desk) {
				d.fails(oneFault(kind), want)
				said, exported := d.said, d.exported()
				if inDoubt := strings.Contains(exported, `"creating"`); inDoubt != (kind != "refuse") || strings.Contains(said+exported, "hunter2") {
					d.Errorf("in doubt: %t\n%s\n%s", inDoubt, said, exported)
				}
			})
		})
	}
}

func TestAHalfMadeObjectIsRecordedAndReplaced(t *testing.T) {
	bothWays(t, func(d *desk) {
		if d.fails(oneFault("half"), "it did not start"); !strings.Contains(d.exported(), `"half-made"`) {
			d.Error("the object is not recorded")
		}
		d.up(oneFault("half"), corbel.RunOptions{PreviewOnly: true, Refresh: new(true)}, "replace f")
		d.up(oneFault("no"), corbel.RunOptions{}, "replace f")
		d.up(oneFault("no"), corbel.RunOptions{})
		if exported := d.exported(); strings.Contains(exported, "generated-key") || strings.Contains(exported, "hunter2") {
			d.Errorf("a secret is in clear:\n%s", exported)
		}
	})
}

func TestTheRightProvider(t *testing.T) {
	t.Parallel()
	d, program := newDesk(t, true), oneNote("title: a", "")
	d.up(program, corbel.RunOptions{}, "create a")
	if _, err := d.stack(d.workspace("")).Destroy(t.Context(), corbel.RunOptions{}); err == nil || !strings.Contains(err.Error(), "Options.Providers") {
		t.Errorf("without the package, destroy gives %v", err)
	}
	for _, d.inProcess = range []bool{false, true} {
		d.fails(program, "replace-provider notes")
		_, err := d.open(program).ReplaceProvider(t.Context(), "notes")
		d.must(err)
		d.up(program, corbel.RunOptions{})
	}
	d.holds("a=")
}

func TestValidateRunsChecksAndComponentsAndReachesNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t, true)
	d.folder = filepath.Join(d.folder, "missing")
	for program, want := range map[string]string{
		diary: "", oneNote("title: a/b", ""): "has no slash", strings.Replace(diary, "pages: 2", "pages: 0", 1): "at least one page",
	} {
		problems, err := d.workspace(program, pkg).Validate(t.Context(), corbel.ValidateOptions{})
		if got := fmt.Sprint(problems, err); !strings.Contains(got, want) || (want == "" && (len(problems) > 0 || err != nil)) {
			t.Errorf("want %q, got %s", want, got)
		}
	}
}

func TestFromGo(t *testing.T) {
	bothWays(t, func(d *desk) {
		args := notes.NotebookArgs{Pages: 1, Header: sdk.Known("classified").Secret()}
		d.up("", corbel.RunOptions{Program: func(ctx *sdk.Context) error {
			sdk.New[notes.NotebookOutputs](ctx, "notes:Notebook", "diary", args, sdk.Protect(true))
			return nil
		}}, "create diary", "create diary-1")
		if d.holds("diary-1=classified, page 1"); strings.Contains(d.exported(), "classified") {
			d.Error("the secret is in clear")
		}
		d.fails("", "protect")
		// Built by the program itself, it is the same resources.
		d.up("", corbel.RunOptions{Program: func(ctx *sdk.Context) error {
			notes.Notebook.New(ctx, "diary", args, sdk.Protect(true))
			return nil
		}})
	})
}
