package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/probe"
	"github.com/corbel-iac/corbel/internal/value"
)

type (
	// Rename gives a resource a new name in the state.
	Rename struct{ From, To string }

	// Forget removes resources from the state, and deletes nothing.
	Forget struct {
		Resources         []string
		Force, Dependents bool
	}

	// Move hands resources to another stack. In To, ${stack} stands for this stack's name.
	Move struct {
		Resources []string
		To        string
	}

	// Import gives a resource of the program an object that exists.
	Import struct {
		Resource string
		ID       Source
	}

	// Configure sets or removes a config key.
	Configure struct {
		Key          string
		Path, Remove bool
		Value        Source
		Secret       bool
	}

	// Update runs the program, within limits.
	Update struct {
		Targets, Excludes     []string
		TargetDependents      bool
		Refresh               *bool
		MayDelete, MayReplace []string
	}

	// Run runs a command.
	Run struct {
		*probe.Command
		// Idempotent says that it may run again after it was killed.
		Idempotent bool
	}

	// Wait waits until a condition holds.
	Wait struct{ *probe.Wait }
)

// Source is a value that is written out, or else the name of one.
type Source struct {
	Literal             value.Value
	Env, Output, Config string
}

func (s Source) String() string {
	switch {
	case s.Env != "":
		return "the variable " + s.Env
	case s.Output != "":
		return "the output " + s.Output
	case s.Config != "":
		return "the value of " + s.Config
	}
	return s.Literal.String()
}

// Do implements Action.
func (a Rename) Do(ctx context.Context, stack Stack) error { return stack.Rename(ctx, a) }

// Do implements Action.
func (a Forget) Do(ctx context.Context, stack Stack) error { return stack.Forget(ctx, a) }

// Do implements Action.
func (a Move) Do(ctx context.Context, stack Stack) error { return stack.Move(ctx, a) }

// Do implements Action.
func (a Import) Do(ctx context.Context, stack Stack) error { return stack.Import(ctx, a) }

// Do implements Action.
func (a Configure) Do(ctx context.Context, stack Stack) error { return stack.Configure(ctx, a) }

// Do implements Action.
func (a Update) Do(ctx context.Context, stack Stack) error { return stack.Update(ctx, a) }

// Do implements Action.
func (a Run) Do(ctx context.Context, stack Stack) error { return stack.Run(ctx, a) }

// Do implements Action.
func (a Wait) Do(ctx context.Context, stack Stack) error { return stack.Wait(ctx, a) }

func list(names []string) string { return strings.Join(names, ", ") }

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func (a Rename) String() string { return "rename " + a.From + " to " + a.To }

func (a Forget) String() string {
	return "forget " + list(a.Resources) + when(a.Dependents, " and all dependents") + when(a.Force, ", even if protected")
}

func (a Move) String() string { return "move " + list(a.Resources) + " to the stack " + a.To }

func (a Import) String() string { return fmt.Sprintf("import %s from %s", a.Resource, a.ID) }

func (a Configure) String() string {
	if a.Remove {
		return "remove the config " + a.Key
	}
	return fmt.Sprintf("set the config %s to %s", a.Key, a.Value)
}

func (a Update) String() string {
	return "update " + cmp.Or(list(a.Targets), "the stack") + when(a.TargetDependents, " and all dependents") +
		when(len(a.Excludes) > 0, " except "+list(a.Excludes)) +
		when(len(a.MayReplace) > 0, "; may replace "+list(a.MayReplace)) + when(len(a.MayDelete) > 0, "; may delete "+list(a.MayDelete))
}

func (a Run) String() string { return "run " + commandText(a.Command) }

func (a Wait) String() string {
	if a.Command != nil {
		return "wait for " + commandText(a.Command)
	}
	return "wait for " + a.Request.URL.Text
}

func commandText(command *probe.Command) string {
	first, _, more := strings.Cut(strings.TrimSpace(command.Line+strings.Join(command.Args, " ")), "\n")
	return "`" + first + when(more, " ...") + "`"
}

// Gate is a rule for the engine: it refuses the loss of any object that the update does not list.
func (a Update) Gate() func(step *event.Step, preview bool) diag.List {
	deletable, replaceable := plan.Matcher(a.MayDelete), plan.Matcher(a.MayReplace)
	return func(step *event.Step, preview bool) diag.List {
		replaces := slices.Contains([]event.Op{event.Replace, event.CreateReplacement, event.DeleteReplaced}, step.Op)
		if (!replaces && step.Op != event.Delete) || step.Prior == nil || !step.Prior.HasObject() || step.Prior.External {
			return nil
		}
		// What a replacement left behind goes with its resource, too.
		if (replaces && replaceable(step.URN, step.Prior.URN)) || ((!replaces || step.Prior.Condemned) && deletable(step.URN)) {
			return nil
		}
		verb, key := "delete", "mayDelete"
		if replaces {
			verb, key = "replace", "mayReplace"
		}
		problem := diag.Diagnostic{
			URN: step.URN, Message: fmt.Sprintf("the migration's step would %s it, and does not allow that", verb),
			Hint: fmt.Sprintf("If that is meant, list %s under %s in an update step.", step.URN.Name(), key),
		}
		if preview && step.Uncertain {
			problem.Severity, problem.Message = diag.Warning, "the migration's step does not allow its deletion, and fails if the program turns out not to declare it"
		}
		return diag.List{problem}
	}
}
