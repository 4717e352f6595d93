package cli

import (
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
)

// automationFlags are the flags of a run that Pulumi's Automation API libraries brought.
type automationFlags struct {
	eventLog, execKind, execAgent string
	clearPending                  bool
	// importPending has each URN followed by an ID.
	importPending []string
}

func (r *run) addAutomationFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.eventLog, "event-log", "", "also write the events as JSON to this `file`, or to tcp://HOST:PORT")
	flags.StringVar(&r.Client, "client", "", "")
	flags.StringVar(&r.execKind, "exec-kind", "", "")
	flags.StringVar(&r.execAgent, "exec-agent", "", "")
	for _, name := range []string{"client", "exec-kind", "exec-agent"} {
		flags.Lookup(name).Hidden = true
	}
	if r.kind == event.KindRefresh {
		flags.BoolVar(&r.clearPending, "clear-pending-creates", false, "first declare that the creates in doubt did not happen")
		flags.StringArrayVar(&r.importPending, "import-pending-creates", nil, "first record what a create in doubt made: give its `URN`, then again its ID")
	}
}

// checkAutomationFlags also notes, for the history, who started the run.
func (r *run) checkAutomationFlags(cmd *cobra.Command) error {
	r.Environment = map[string]string{}
	for name, text := range map[string]string{"exec.kind": r.execKind, "exec.agent": r.execAgent} {
		if text != "" {
			r.Environment[name] = text
		}
	}
	if r.Client != "" && !isLoopback(r.Client) { // it is sent the config's secrets, in clear
		return usagef("--client takes HOST:PORT, where HOST is localhost or a loopback address")
	}
	if len(r.importPending)%2 != 0 {
		return usagef("--import-pending-creates comes in pairs: once with a URN, then with the ID of its object")
	}
	// A preview changes no state.
	return excludes(cmd, "preview-only", "clear-pending-creates", "import-pending-creates")
}

// settlePendingCreates does what `recover` would, before a refresh.
func (r *run) settlePendingCreates(ctx context.Context, s *corbel.Stack) error {
	if !r.clearPending && len(r.importPending) == 0 {
		return nil
	}
	// This takes in saved results first, so that no create whose outcome is known is dropped.
	doubts, err := s.Recover(ctx, corbel.RecoverOptions{})
	if err != nil {
		return err
	}
	options := corbel.RecoverOptions{Adopt: map[string]string{}}
	for i := 0; i < len(r.importPending); i += 2 {
		name, id := r.importPending[i], r.importPending[i+1]
		if id == "" || options.Adopt[name] != "" {
			return usagef("--import-pending-creates takes one ID for each URN")
		}
		options.Adopt[name] = id
	}
	for _, doubt := range doubts {
		if r.clearPending && doubt.Action == "creating" && options.Adopt[doubt.URN]+options.Adopt[doubt.Name] == "" {
			options.Drop = append(options.Drop, doubt.URN)
		}
	}
	if _, err = s.Recover(ctx, options); err != nil {
		return err
	}
	for _, dropped := range options.Drop {
		r.say("Forgot the create of %s.", dropped)
	}
	return nil
}

// libraryText is the text display for a library, which types a failure by searching standard
// error for what is wrong with the stack, and standard output for what is wrong with the program.
type libraryText struct {
	*render.Text
	stdout io.Writer
	// aboutStack matches what the libraries look for on standard error.
	aboutStack *regexp.Regexp
	inPass     bool
}

func (r *run) textDisplay() renderer {
	text := render.NewText(r.lookOptions())
	if !strings.HasPrefix(r.execKind, "auto.") {
		return text
	}
	return &libraryText{
		Text: text, stdout: r.stdout,
		aboutStack: regexp.MustCompile(`no stack named.*found|stack.*already exists|the stack is currently locked by`),
	}
}

func (l *libraryText) Handle(happened event.Event) {
	switch happened := happened.(type) {
	case event.Began:
		l.inPass = true
	case event.Ended:
		l.inPass = false
	case event.Message:
		problem := happened.Diagnostic
		if !l.inPass || (problem.Severity != diag.Error && problem.Severity != diag.Warning) {
			break
		}
		var text strings.Builder
		render.Diagnostic(&text, problem, false)
		// A provider's "stack web already exists" must not pass for news of this stack.
		misleading := l.aboutStack.MatchString(text.String())
		if misleading || problem.Severity == diag.Error {
			_, _ = io.WriteString(l.stdout, text.String()+telltale(problem)) // checkedWriter sees a failure
		}
		if misleading {
			return
		}
	}
	l.Text.Handle(happened)
}

// telltale is the line by which a library knows the kind of a program's failure, where
// Corbel's own message lacks the words.
func telltale(problem diag.Diagnostic) string {
	switch {
	case problem.URN != "":
	case regexp.MustCompile(`^TS\d+: `).MatchString(problem.Message):
		return "  Unable to compile TypeScript.\n"
	case strings.HasPrefix(problem.Message, "the program failed: "), strings.HasPrefix(problem.Message, "the program exited with code "):
		return "  In the program, an unhandled error occurred: see above.\n"
	}
	return ""
}

func (a *app) orgCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "org", Short: "Name the organization in a stack's full name"},
		dataCommand(&cobra.Command{
			Use: "get-default", Short: "Print the one organization that a store has", Args: arity(0, 0),
			Run: func(*cobra.Command, []string) { a.printText(organization) },
		}))
}
