package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) testCommand() *cobra.Command {
	var options corbel.TestOptions
	cmd := dataCommand(&cobra.Command{
		Use:   "test [NAME...]",
		Short: "Run the program against simulated providers, and compare with a snapshot",
		Long: `Runs each tests/NAME.test.yaml, or one default test, and compares the result with tests/NAME.snap.yaml.
It needs no stack, key or credentials, and changes no infrastructure. It exits with 7 if a snapshot differs.`,
		Example: `  corbel test --update                 write the snapshots
  corbel test                          compare with them
  corbel test --from main              show the change since a git ref
  corbel test --from main --fail db    show what is left if that step fails`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return errors.Join(excludes(cmd, "update", "from", "fail"), needs(cmd, "fail-operation", "fail"))
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, names []string) error {
			if options.Names = names; !a.json {
				options.Done = a.printTest
			}
			results, err := w.Test(ctx, options)
			if err == nil && a.json {
				err = a.printJSON(testsAsJSON(results))
			}
			if err != nil {
				return err
			}
			return testVerdict(results)
		}),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&options.Update, "update", "u", false, "write the snapshots that are missing or differ")
	flags.StringVar(&options.From, "from", "", "show the change from this `revision`, a folder or a git ref, and compare nothing")
	flags.StringVar(&options.Fail, "fail", "", "show what is left if a step of this `resource` fails, and compare nothing")
	flags.Var(&choice{&options.FailOperation, []string{"create", "update", "delete"}}, "fail-operation", "which `step` fails, if not the first: create, update or delete")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printTest(result corbel.TestResult) {
	line := func(indent int, text string) { fmt.Fprintln(a.stdout, strings.Repeat(" ", indent)+render.Clean(text)) }
	switch result.Status {
	case corbel.TestShown:
		line(0, "# "+result.Name)
		a.printText(strings.TrimSuffix(result.Text, "\n"))
	case corbel.TestUpdated, corbel.TestDiffers:
		line(0, fmt.Sprintf("%-8s %s (%s)", result.Status, result.Name, result.File))
	default:
		line(0, fmt.Sprintf("%-8s %s", result.Status, result.Name))
	}
	for _, difference := range result.Differences {
		line(2, difference.Path.String())
		for _, text := range difference.Lines() {
			line(4, text)
		}
	}
	for _, message := range result.Messages {
		a.display.report(message)
	}
}

// snapshotsDiffer exits as a check that found differences does.
type snapshotsDiffer struct{ diag.Diagnostic }

func (s snapshotsDiffer) Unwrap() error      { return s.Diagnostic }
func (snapshotsDiffer) Is(target error) bool { return target == corbel.ErrChanges }

func testVerdict(results []corbel.TestResult) error {
	counts := map[corbel.TestStatus]int{}
	for _, result := range results {
		counts[result.Status]++
	}
	all := diag.Count(len(results), "test")
	if counts[corbel.TestFailed] > 0 {
		return fmt.Errorf("%d of %s failed", counts[corbel.TestFailed], all)
	} else if counts[corbel.TestDiffers] > 0 {
		return snapshotsDiffer{diag.Errorf(diag.Pos{}, "the snapshot differs in %d of %s", counts[corbel.TestDiffers], all).
			WithHint("If that is intended, run `corbel test --update`.")}
	}
	return nil
}

func testsAsJSON(results []corbel.TestResult) any {
	type difference struct {
		Path     string `json:"path"`
		Expected any    `json:"expected"`
		Actual   any    `json:"actual"`
	}
	type message struct {
		Severity string `json:"severity"`
		Position string `json:"position,omitempty"`
		Subject  string `json:"subject,omitempty"`
		Message  string `json:"message"`
		Hint     string `json:"hint,omitempty"`
	}
	type test struct {
		Name        string            `json:"name"`
		Status      corbel.TestStatus `json:"status"`
		File        string            `json:"file"`
		Differences []difference      `json:"differences,omitempty"`
		Messages    []message         `json:"messages,omitempty"`
		Snapshot    any               `json:"snapshot,omitempty"`
	}
	tests := make([]test, len(results))
	for i, result := range results {
		tests[i] = test{Name: result.Name, Status: result.Status, File: result.File, Snapshot: result.Snapshot.Plain()}
		for _, d := range result.Differences {
			tests[i].Differences = append(tests[i].Differences, difference{d.Path.String(), d.Before.Plain(), d.After.Plain()})
		}
		for _, d := range result.Messages {
			tests[i].Messages = append(tests[i].Messages, message{d.Severity.String(), d.Pos.String(), d.Subject(), d.Message, d.Hint})
		}
	}
	return map[string]any{"tests": tests}
}
