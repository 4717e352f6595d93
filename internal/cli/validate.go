package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
)

type validationJSON struct {
	Valid    bool          `json:"valid"`
	Errors   int           `json:"errors"`
	Warnings int           `json:"warnings"`
	Problems []problemJSON `json:"problems"`
}

type problemJSON struct {
	Severity string `json:"severity"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	URN      string `json:"urn,omitempty"`
	Property string `json:"property,omitempty"`
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "validate", Short: "Find the program's mistakes, with no credentials and no state",
		Example: `  corbel validate
  corbel validate --stack prod --json`,
		Args: arity(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			problems, err := w.Validate(ctx, corbel.ValidateOptions{Stack: a.stackName, ConfigFile: a.configFile})
			if err != nil {
				return err
			}
			return a.showValidation(problems)
		}),
	}
	a.stackFlag(cmd)
	a.configFileFlag(cmd)
	cmd.Flags().BoolVarP(&a.json, "json", "j", false, "print JSON")
	return cmd
}

func (a *app) showValidation(problems []corbel.Problem) error {
	result := validationJSON{Problems: []problemJSON{}}
	for _, d := range problems {
		if d.Severity == diag.Error {
			result.Errors++
		} else {
			result.Warnings++
		}
		result.Problems = append(result.Problems, problemJSON{
			d.Severity.String(), d.Pos.File, d.Pos.Line, d.Pos.Column, string(d.URN), d.Path.String(), d.Message, d.Hint,
		})
		if !a.json {
			a.display.report(d)
		}
	}
	if result.Valid = result.Errors == 0; a.json {
		if err := a.printJSON(result); err != nil {
			return err
		}
	}
	warnings := ""
	if result.Warnings > 0 {
		warnings = ", with " + diag.Count(result.Warnings, "warning")
	}
	if !result.Valid {
		return fmt.Errorf("the project has %s%s", diag.Count(result.Errors, "error"), warnings)
	}
	if !a.json {
		a.say("The project is valid%s.", warnings)
	}
	return nil
}
