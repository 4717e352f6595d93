// Package cli is the corbel command: flags in, a call of the root package, rendering out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/timing"
)

// The exit codes.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitChanges = 7
)

// organization is the only one in a store.
const organization = "organization"

// app is one invocation.
type app struct {
	env    []string
	dir    string
	stdout *checkedWriter
	stderr io.Writer
	*terminal
	display display

	// abort is closed by a second interrupt.
	abort chan struct{}
	// running is set while an interrupt may have calls to wait for.
	running atomic.Bool
	// stopJobs, if set, takes a worker's second interrupt, and leaves abandoning to the third.
	stopJobs atomic.Pointer[func()]

	// Flags that many commands share.
	cwd, stackName, configFile string
	color, format              string
	verbosity                  int
	nonInteractive, yes, json  bool
	showSecrets, timed         bool
	wait                       time.Duration

	// timings is nil without --timings. opening lasts until the run begins.
	timings *corbel.Timings
	opening *timing.Timer
}

// Main runs the command that args spell, from the program's name on, and returns its exit
// code. It handles the process's signals until then. After a second interrupt it may return
// with work still running, so the caller must exit.
func Main(args, env []string, dir string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{
		env: env, dir: dir, stdout: &checkedWriter{to: stdout}, stderr: stderr,
		terminal: newTerminal(stdin, stdout, stderr), abort: make(chan struct{}), color: "auto",
	}
	a.display.use(render.NewText(render.Options{Out: stderr, Err: stderr}))
	return a.superviseSignals(func(ctx context.Context) int {
		root := a.rootCommand()
		if isNamed(argument(args, 0), "pulumi") {
			root.Version = "v" + project.PulumiVersion
		}
		root.SetArgs(joinVerbosity(args[min(1, len(args)):]))
		return a.finish(root.ExecuteContext(ctx))
	})
}

// finish shows what went wrong, closes the display, and picks the exit code.
func (a *app) finish(err error) int {
	a.display.showError(err)
	if lost := errors.Join(a.display.close(), a.stdout.failure()); lost != nil {
		a.display.use(render.NewText(a.renderOptions()))
		a.display.showError(lost)
		err = errors.Join(err, lost)
	}
	var usage usageError
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, &usage):
		return exitUsage
	case errors.Is(err, corbel.ErrChanges):
		return exitChanges
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "corbel",
		Short: "Corbel makes infrastructure match a program, and remembers what it made.",
		Example: `  corbel new --dir site    start a project
  corbel -C site up        see what would change, then change it
  corbel -C site destroy   delete it all again`,
		Version:           "v" + corbel.Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.prepare(cmd) },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.CompletionOptions.DisableDefaultCmd = true

	flags := root.PersistentFlags()
	flags.StringVarP(&a.cwd, "cwd", "C", "", "run as if started in this `folder`")
	flags.Var(&choice{&a.color, []string{"always", "never", "raw", "auto"}}, "color", "`when` to use colour: always, never or auto")
	flags.BoolVar(&a.nonInteractive, "non-interactive", false, "never prompt, and print plain lines")
	flags.VarP((*verbosity)(&a.verbosity), "verbose", "v", "show debug messages and providers' logs")
	flags.Lookup("verbose").NoOptDefVal = "true"

	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Deploy:", []*cobra.Command{a.validateCommand(), a.testCommand(), a.previewCommand(), a.upCommand(), a.refreshCommand(), a.driftCommand(), a.migrateCommand(), a.rollbackCommand(), a.destroyCommand(), a.cancelCommand()}},
		{"Set up:", []*cobra.Command{a.newCommand(), a.installCommand(), a.packageCommand(), a.configCommand(), a.stackCommand(), a.pluginCommand(), a.linkCommand()}},
		{"Look after the state:", []*cobra.Command{a.stateCommand(), a.importCommand(), a.adoptCommand(), a.recoverCommand(), a.loginCommand(), a.logoutCommand(), a.whoamiCommand()}},
		{"Work as a team:", []*cobra.Command{
			a.serveCommand(),
			a.workerCommand(),
			a.jobCommand(),
			a.tokenCommand(),
			a.webhookCommand(),
			a.auditCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.versionCommand(), a.completionCommand(), a.orgCommand())
	root.SetHelpCommand(helpCommand())
	a.addWait(root)
	addForeign(parent(root))
	return root
}

// prepare runs once the flags are parsed.
func (a *app) prepare(cmd *cobra.Command) error {
	if err := errors.Join(refuseEmptyFlags(cmd), a.applyOptionVariables(cmd)); err != nil {
		return err
	}
	a.yes = a.yes || isTrue(a.getenv("PULUMI_SKIP_CONFIRMATIONS"))
	options := a.renderOptions()
	if a.json || cmd.Annotations[printsData] != "" {
		options.Out = a.stderr
	}
	a.display.use(render.NewText(options))
	return nil
}

// printsData annotates a command whose standard output must hold nothing but its answer.
const printsData = "prints-data"

func dataCommand(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{printsData: "true"}
	return cmd
}

func (a *app) getenv(key string) string {
	found, _ := proc.Getenv(a.env, key)
	return found
}

// path resolves a path from the command line, which starts at --cwd.
func (a *app) path(given string) string { return within(a.dir, a.pathFromShell(given)) }

// pathFromShell is path as seen from where Corbel was started.
func (a *app) pathFromShell(given string) string { return within(cmp.Or(a.cwd, "."), given) }

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (a *app) options(ctx context.Context) corbel.Options {
	options := corbel.Options{Dir: a.path(""), Env: a.env, Events: a.display.handle, Verbose: a.verbosity > 0, NoSharing: true, Wait: a.wait}
	if a.interactive() {
		options.AskPassphrase = func(isNew bool) (string, error) { return a.askPassphrase(ctx, isNew) }
	}
	return options
}

type (
	runFunc       = func(*cobra.Command, []string) error
	workspaceFunc = func(ctx context.Context, w *corbel.Workspace, args []string) error
	stackFunc     = func(ctx context.Context, s *corbel.Stack, args []string) error
)

func (a *app) inWorkspace(work workspaceFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		w, err := corbel.Open(a.options(cmd.Context()))
		if err != nil {
			return err
		}
		return errors.Join(work(cmd.Context(), w, args), w.Close())
	}
}

// onStack works on the stack that --stack names, or else the selected one.
func (a *app) onStack(work stackFunc) runFunc { return a.openingStack(false, work) }

func (a *app) openingStack(createFirst bool, work stackFunc) runFunc {
	return a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
		s, err := w.Stack(ctx, a.stackName, corbel.StackOptions{ConfigFile: a.configFile, CreateFirst: createFirst})
		if err != nil {
			return err
		}
		return work(ctx, s, args)
	})
}
