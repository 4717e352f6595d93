package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) stackSummaryCommand(cmd *cobra.Command) *cobra.Command {
	var showURNs, showIDs, showName bool
	flags := cmd.Flags()
	flags.BoolVarP(&showURNs, "show-urns", "u", false, "show each resource's URN")
	flags.BoolVarP(&showIDs, "show-ids", "i", false, "show each resource's ID")
	flags.BoolVar(&showName, "show-name", false, "print only the stack's name")
	a.showSecretsFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return excludes(cmd, "show-name", "show-urns", "show-ids") }
	cmd.RunE = a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
		if showName {
			a.printText(s.Name())
			return nil
		}
		snapshot, err := s.Snapshot(ctx, a.showSecrets)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "Stack %s/%s has %s.\n", s.Project(), s.Name(), diag.Count(len(snapshot.Resources), "resource"))
		if len(snapshot.Resources) > 0 {
			fmt.Fprintln(a.stdout)
			a.printResources(snapshot.Resources, showIDs, showURNs)
		}
		if snapshot.Outputs.Len() > 0 {
			fmt.Fprintln(a.stdout)
			a.printOutputs(snapshot.Outputs)
		}
		if len(snapshot.Doubts) > 0 {
			fmt.Fprintln(a.stdout, "\nIn doubt, or still running (see `corbel recover`):")
			a.printDoubts(snapshot.Doubts)
		}
		return nil
	})
	return dataCommand(cmd)
}

func (a *app) printResources(resources []corbel.Resource, showIDs, showURNs bool) {
	row := func(name, typ, id, urn, notes string) []string {
		cells := []string{name, typ}
		if showIDs {
			cells = append(cells, id)
		}
		if showURNs {
			cells = append(cells, urn)
		}
		return append(cells, notes)
	}
	var rows [][]string
	for _, r := range resources {
		var notes []string
		for note, applies := range map[string]bool{
			"protected": r.Protect, "tainted": r.Tainted, "read only": r.External,
			"old, awaits deletion": r.Condemned, "awaits its replacement": r.PendingReplacement,
		} {
			if applies {
				notes = append(notes, note)
			}
		}
		slices.Sort(notes)
		id := ""
		if !r.ID.IsNull() {
			id = valueText(a.reveal(r.ID))
		}
		rows = append(rows, row(r.Name, r.Type, id, r.URN, strings.Join(notes, "; ")))
	}
	render.Table(a.stdout, row("NAME", "TYPE", "ID", "URN", ""), rows)
}

func (a *app) printOutputs(outputs corbel.Value) {
	var rows [][]string
	for _, field := range outputs.Fields() {
		rows = append(rows, []string{field.Key, valueText(a.reveal(field.Value))})
	}
	render.Table(a.stdout, []string{"OUTPUT", "VALUE"}, rows)
}

func (a *app) stackOutputCommand() *cobra.Command {
	var shell bool
	cmd := dataCommand(&cobra.Command{
		Use: "output [NAME]", Short: "Print the stack's outputs, or one of them",
		Example: `  corbel stack output url
  corbel stack output --json --show-secrets
  eval "$(corbel stack output --shell)"`,
		Args:    arity(0, 1),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return excludes(cmd, "json", "shell") },
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			snapshot, err := s.Snapshot(ctx, a.showSecrets)
			if err != nil {
				return err
			}
			outputs := map[string]corbel.Value{}
			for _, field := range snapshot.Outputs.Fields() {
				outputs[field.Key] = a.reveal(field.Value)
			}
			if len(args) == 1 {
				return a.printOutput(s, outputs, args[0], shell)
			}
			plain := map[string]any{}
			for _, name := range slices.Sorted(maps.Keys(outputs)) {
				if plain[name] = outputs[name].Plain(); shell {
					err = errors.Join(err, a.printAssignment(name, outputs[name]))
				}
			}
			if a.json {
				return a.printJSON(plain)
			} else if !shell {
				a.printOutputs(snapshot.Outputs)
			}
			return err
		}),
	})
	a.jsonFlag(cmd)
	a.showSecretsFlag(cmd)
	cmd.Flags().BoolVar(&shell, "shell", false, "print assignments for sh, or on Windows for PowerShell")
	return cmd
}

func (a *app) printOutput(s *corbel.Stack, outputs map[string]corbel.Value, name string, shell bool) error {
	output, found := outputs[name]
	switch {
	case !found:
		return diag.Diagnostic{
			Message: fmt.Sprintf("stack '%s' has no output %q", s.Name(), name), Hint: diag.Suggest(name, slices.Sorted(maps.Keys(outputs))),
		}
	case a.json:
		return a.printJSON(output.Plain())
	case shell:
		return a.printAssignment(name, output)
	}
	a.printText(valueText(output))
	return nil
}

// printAssignment refuses a name that a shell would run as a command.
func (a *app) printAssignment(name string, output corbel.Value) error {
	const letters = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if strings.IndexAny(name, letters) != 0 || strings.Trim(name, letters+"0123456789") != "" {
		return diag.Errorf(diag.Pos{}, "the output %q is left out: a shell variable cannot have that name", name).WithHint("Rename it, or use --json.")
	}
	text := valueText(output)
	if runtime.GOOS == "windows" {
		// PowerShell takes typographic quotes for plain ones.
		a.printText("$" + name + " = '" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(text) + "'")
	} else {
		a.printText(name + "=" + shellQuote(text))
	}
	return nil
}

func shellQuote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@,+") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

type stackJSON struct {
	Name             string `json:"name"`
	Current          bool   `json:"current"`
	LastUpdate       string `json:"lastUpdate,omitempty"`
	UpdateInProgress bool   `json:"updateInProgress"`
	ResourceCount    int    `json:"resourceCount"`
}

func (a *app) stackListCommand() *cobra.Command {
	var (
		all          bool
		project, tag string
	)
	cmd := dataCommand(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the project's stacks", Args: arity(0, 0), PreRunE: noStackFlag,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			stacks, err := w.Stacks(ctx, all || project != "")
			if err != nil {
				return err
			}
			tagName, tagText, byValue := strings.Cut(tag, "=")
			listed, rows := []stackJSON{}, [][]string{}
			for _, s := range stacks {
				text, tagged := s.Tags[tagName]
				if (project != "" && s.Project != project) || (tag != "" && !tagged) || (byValue && text != tagText) {
					continue
				}
				if all || project != "" {
					s.Name = organization + "/" + s.Project + "/" + s.Name
				}
				listed = append(listed, stackJSON{s.Name, s.Current, jsonTime(s.LastUpdate), s.UpdateInProgress, s.Resources})
				row := []string{s.Name, humanTime(s.LastUpdate), strconv.Itoa(s.Resources)}
				if s.Current {
					row[0] += "*"
				}
				if s.UpdateInProgress {
					row[1] = "in progress"
				}
				rows = append(rows, row)
			}
			if a.json {
				return a.printJSON(listed)
			}
			render.Table(a.stdout, []string{"NAME", "LAST UPDATE", "RESOURCES"}, rows)
			return nil
		}),
	})
	a.formatFlags(cmd)
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list the stacks of every project")
	cmd.Flags().StringVarP(&project, "project", "p", "", "list the stacks of the project with this `name`")
	cmd.Flags().StringVarP(&tag, "tag", "t", "", "list only stacks with the tag `NAME[=VALUE]`")
	return cmd
}
