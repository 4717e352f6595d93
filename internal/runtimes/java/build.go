package java

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

const addSDK = "Add com.pulumi:pulumi, and the SDK of each provider, to the dependencies in the build file, and run `corbel install`."

var (
	// compileErrors match a file, a line, a column and a message.
	compileErrors = []*regexp.Regexp{
		regexp.MustCompile(`^\[ERROR\] (.+\.java):\[(\d+)(?:,(\d+))?\] (?:error: )?(.*)$`), // javac under Maven
		regexp.MustCompile(`^(\S.*\.java):(\d+):() error: (.*)$`),                          // javac
	}
	// errorDetail is a line that javac adds to an error.
	errorDetail = regexp.MustCompile(`^(?:\[ERROR\])?\s+((?:symbol|location|required|found|reason):.*)$`)
	// boilerplate is the advice that ends every failure.
	boilerplate = regexp.MustCompile(`^(\[ERROR\]( (-> )?\[Help \d+\].*| To see the full stack.*| Re-run Maven.*| For more information about the errors.*)?|\* Try:|> Run with --.*|> Get more help at.*)$`)
)

// runBuild runs a build tool, and shows its output only if it fails.
func runBuild(ctx context.Context, source runtimes.Source, cmd *exec.Cmd) ([]string, error) {
	lines, err := source.Lines(ctx, cmd)
	if err == nil || ctx.Err() != nil {
		return lines, err
	}
	if _, missing := findJava(source); missing != nil && strings.Contains(strings.Join(lines, "\n"), "JAVA_HOME") {
		return nil, missing
	}
	if problems := parseCompileErrors(source, lines); len(problems) > 0 {
		return nil, problems
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return boilerplate.MatchString(line) || strings.HasPrefix(line, launchMark) })
	return nil, diag.Errorf(source.Pos, "%s", strings.Join(append([]string{err.Error()}, lines...), "\n"))
}

func parseCompileErrors(source runtimes.Source, lines []string) diag.List {
	var problems diag.List
	seen := map[string]bool{}
	open := false // whether details belong to the last problem
	for _, line := range lines {
		// Both tools end with a summary that repeats the errors.
		if strings.HasPrefix(line, "FAILURE: ") || strings.Contains(line, ": warning: ") {
			open = false
		}
		if detail := errorDetail.FindStringSubmatch(line); detail != nil && open {
			problems[len(problems)-1].Message += "\n  " + detail[1]
		}
		for _, pattern := range compileErrors {
			match := pattern.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			if open = !seen[line]; open {
				seen[line] = true
				problem := diag.Errorf(diag.Pos{File: source.Path(match[1])}, "%s", match[4])
				problem.Pos.Line, _ = strconv.Atoi(match[2])
				problem.Pos.Column, _ = strconv.Atoi(match[3])
				if strings.HasPrefix(match[4], "package com.pulumi") {
					problem.Hint = addSDK
				}
				problems = append(problems, problem)
			}
			break
		}
	}
	return problems
}
