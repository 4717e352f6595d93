package corbel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/probe"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
)

// checkTimeout is for a command with none of its own: a check that hangs holds the stack's lease.
const checkTimeout = 10 * time.Minute

// addChecks has an update run the project's checks.
func (s *Stack) addChecks(options *engine.Options) {
	checks := s.project.Checks
	if len(checks) == 0 {
		return
	}
	runner := probe.Runner{
		Dir: s.project.Dir, Secrets: options.Secrets,
		Env: append(slices.Clone(options.Env), "PULUMI_PROJECT="+s.Project(), "PULUMI_STACK="+s.Name()),
	}
	options.PreviewChecks = func(outputs value.Value) diag.List { return previewChecks(checks, outputs) }
	options.Checks = func(ctx context.Context, outputs value.Value, report func(diag.Diagnostic)) error {
		runner.Outputs = outputs
		for _, check := range checks {
			if err := runCheck(ctx, runner, check, report); err != nil {
				return err
			}
		}
		return nil
	}
}

func previewChecks(checks []project.Check, outputs value.Value) (remarks diag.List) {
	var names []string
	for _, check := range checks {
		if names = append(names, check.Name); check.Wait != nil {
			remarks = append(remarks, check.Wait.Verify(outputs)...)
		} else {
			remarks = append(remarks, check.Command.Verify(outputs)...)
		}
	}
	return append(remarks, diag.Diagnostic{Severity: diag.Info, Message: "Checks to run before the last deletes: " + strings.Join(names, ", ")})
}

func runCheck(ctx context.Context, runner probe.Runner, check project.Check, report func(diag.Diagnostic)) (err error) {
	runner.Log = func(line string) {
		report(diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf("check %s: %s", check.Name, line)})
	}
	began := time.Now()
	if check.Wait != nil {
		runner.Log(fmt.Sprintf("waiting for up to %v", check.Wait.Timeout))
		err = runner.Wait(ctx, check.Wait)
	} else {
		runner.Log("running")
		command := *check.Command
		command.Timeout = cmp.Or(command.Timeout, checkTimeout)
		err = runner.Run(ctx, &command)
	}
	if err == nil {
		runner.Log(fmt.Sprintf("passed (%v)", time.Since(began).Round(time.Millisecond)))
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	problems := diag.From(err)
	for i, problem := range problems {
		problems[i].Pos, problems[i].Message = cmp.Or(problem.Pos, check.Pos), fmt.Sprintf("the check %q failed: %s", check.Name, problem.Message)
	}
	return problems
}
