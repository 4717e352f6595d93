package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/value"
)

// mostInputs and inputColumns bound what is shown of a create in doubt.
const mostInputs, inputColumns = 10, 100

func (a *app) recoverCommand() *cobra.Command {
	var (
		options corbel.RecoverOptions
		adopt   []string
		from    string
	)
	cmd := &cobra.Command{
		Use: "recover", Short: "List and settle changes whose outcome is unknown",
		Long: `List and settle changes whose outcome is unknown, as after a crash.
With no flags it asks about each on a terminal. Elsewhere it lists them. It exits with 1 if any remain.`,
		Example: `  corbel recover
  corbel recover --adopt bucket=uploads-1234   it was created, with this ID
  corbel recover --drop bucket                 it was not: leave it to the next update
  corbel recover --retry bucket                it was not: create it now, as it was asked for then`,
		Args: arity(0, 0),
		PreRunE: func(*cobra.Command, []string) (err error) {
			options.Adopt = map[string]string{}
			for _, pair := range adopt {
				name, id, _ := strings.Cut(pair, "=")
				if name == "" || id == "" || options.Adopt[name] != "" {
					return usagef("--adopt takes NAME=ID, once for each resource")
				}
				options.Adopt[name] = id
			}
			if from != "" {
				options.Results, err = os.ReadFile(a.path(from))
			}
			return err
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			listing := len(adopt)+len(options.Drop)+len(options.Retry)+len(from) == 0
			remaining, err := a.settle(ctx, s, options)
			if err == nil && listing && a.interactive() && !a.yes {
				remaining, err = a.walkThrough(ctx, s, remaining)
			}
			if err != nil {
				return err
			}
			if len(adopt) > 0 {
				a.say("Adopted %s.", diag.Count(len(adopt), "object"))
			}
			if len(options.Drop) > 0 {
				a.say("Left %s to the next update.", diag.Count(len(options.Drop), "change"))
			}
			if len(remaining) == 0 {
				a.say("Nothing is in doubt.")
				return nil
			}
			a.printDoubts(remaining)
			doubt := diag.Errorf(diag.Pos{}, "the outcome of %s is unknown", diag.Count(len(remaining), "change")).WithHint("%s", adviseOnDoubts(remaining))
			if listing {
				return doubt
			}
			doubt.Severity = diag.Warning
			a.display.report(doubt)
			return nil
		}),
	}
	a.stackFlag(cmd)
	a.configFileFlag(cmd)
	cmd.Flags().StringArrayVar(&adopt, "adopt", nil, "record the object that a create made, as `NAME=ID`")
	cmd.Flags().StringArrayVar(&options.Drop, "drop", nil, "declare that the change to `NAME` did not happen, and call nothing")
	cmd.Flags().StringArrayVar(&options.Retry, "retry", nil, "make the create of `NAME` again now, with its recorded inputs")
	cmd.Flags().StringVar(&from, "from", "", "record the results that a run saved in this `file`")
	return cmd
}

func (a *app) settle(ctx context.Context, s *corbel.Stack, options corbel.RecoverOptions) ([]corbel.Doubt, error) {
	defer a.running.Store(a.running.Swap(len(options.Retry) > 0))
	options.Abort = a.abort
	return s.Recover(ctx, options)
}

// walkThrough asks about each doubt. It holds no lease while it waits, and records each answer at once.
func (a *app) walkThrough(ctx context.Context, s *corbel.Stack, doubts []corbel.Doubt) (remaining []corbel.Doubt, err error) {
	remaining = doubts
	for i, doubt := range doubts {
		for slices.ContainsFunc(remaining, func(open corbel.Doubt) bool { return open.Operation == doubt.Operation }) {
			fmt.Fprintf(a.stdout, "\n%d of %d: %s", i+1, len(doubts), describeDoubt(doubt))
			choice, err := a.chooseSettlement(ctx, doubt)
			if err != nil {
				return nil, err
			} else if choice == nil {
				break
			}
			if remaining, err = a.settle(ctx, s, *choice); err != nil && ctx.Err() == nil {
				a.display.showError(err)
				remaining, err = s.Recover(ctx, corbel.RecoverOptions{})
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return remaining, nil
}

func describeDoubt(doubt corbel.Doubt) string {
	var text strings.Builder
	fmt.Fprintln(&text, render.Clean(fmt.Sprintf("A run was %s %s (%s).", doubt.Action, doubt.Name, doubt.Type)))
	if !doubt.Since.IsZero() { // an imported state need not say
		fmt.Fprintf(&text, "It began at %s.\n", humanTime(doubt.Since))
	}
	if doubt.Action != "creating" {
		fmt.Fprintf(&text, "    ID: %s\n", render.Value(doubt.ID, false))
		return text.String() + `  leave  The next run reads the object, and repeats the change if it is still wanted.
  drop   Nothing happened: keep the record as it is, without reading.
`
	}
	inputs := slices.DeleteFunc(slices.Clone(doubt.Inputs.Fields()), func(f value.Field) bool { return f.Value.IsNull() || strings.HasPrefix(f.Key, "__") })
	slices.SortStableFunc(inputs, func(a, b value.Field) int { return cmp.Compare(obscurity(a), obscurity(b)) })
	for _, input := range inputs[:min(len(inputs), mostInputs)] {
		line := []rune(render.Clean(input.Key) + ": " + render.Value(input.Value, false))
		if len(line) > inputColumns {
			line = append(line[:inputColumns-1], '…')
		}
		fmt.Fprintf(&text, "    %s\n", string(line))
	}
	if len(inputs) > mostInputs {
		fmt.Fprintf(&text, "    and %d more, which `corbel stack export` has\n", len(inputs)-mostInputs)
	}
	return text.String() + `Look for the object before you choose: if it exists, drop and retry lead to a second one.
  adopt  It exists: track it, by its ID.
  drop   It does not: forget the call. The next update creates it, if the program still asks for it.
  retry  It does not: create it now, with these inputs.
  leave  Decide later.
`
}

// obscurity ranks an input by how little it helps to find an object.
func obscurity(input value.Field) int {
	switch key := strings.ToLower(input.Key); {
	case strings.Contains(key, "name") || strings.Contains(key, "identifier") || key == "tags":
		return 0
	case input.Value.Kind() == value.KindString && !input.Value.IsSecret():
		return 1
	}
	return 2
}

// chooseSettlement returns nil for a doubt that is to be left.
func (a *app) chooseSettlement(ctx context.Context, doubt corbel.Doubt) (*corbel.RecoverOptions, error) {
	choices := []string{"drop", "leave"}
	if doubt.Action == "creating" {
		choices = []string{"adopt", "drop", "retry", "leave"}
	}
	for {
		answer, err := a.ask(ctx, "Which? ("+strings.Join(choices, "/")+") ")
		switch answer = cmp.Or(strings.ToLower(answer), "leave"); {
		case err != nil || answer == "leave":
			return nil, err
		case !slices.Contains(choices, answer):
			fmt.Fprintln(a.stdout, "Type one of those words in full.")
		case answer == "drop":
			return &corbel.RecoverOptions{Drop: []string{doubt.Operation}}, nil
		case answer == "retry":
			return &corbel.RecoverOptions{Retry: []string{doubt.Operation}}, nil
		default:
			if id, err := a.ask(ctx, "Its ID: "); err != nil || id != "" {
				return &corbel.RecoverOptions{Adopt: map[string]string{doubt.Operation: id}}, err
			}
		}
	}
}

func adviseOnDoubts(doubts []corbel.Doubt) string {
	var advice []string
	if slices.ContainsFunc(doubts, func(doubt corbel.Doubt) bool { return doubt.Action == "creating" }) {
		advice = append(advice, "If an object was created, run `corbel recover --adopt NAME=ID`. If not, `--retry NAME` creates it now.")
	}
	if slices.ContainsFunc(doubts, func(doubt corbel.Doubt) bool { return doubt.Action != "creating" }) {
		advice = append(advice, "The next run tries to settle an update or a delete by reading the object.")
	}
	return strings.Join(append(advice, "If nothing happened, `corbel recover --drop NAME` leaves the change to the next update."), " ")
}

func (a *app) printDoubts(doubts []corbel.Doubt) {
	var rows [][]string
	for _, doubt := range doubts {
		rows = append(rows, []string{doubt.Name, doubt.Type, doubt.Action, humanTime(doubt.Since), doubt.URN})
	}
	render.Table(a.stdout, []string{"NAME", "TYPE", "WAS", "SINCE", "URN"}, rows)
}
