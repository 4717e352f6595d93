package runtimes

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/value"
)

// Command prepares a program to run in Dir, with a copy of Env.
func (s Source) Command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = s.Dir, append([]string{}, s.Env...)
	return cmd
}

// Run runs a tool to its end, or to the end of ctx, and logs each line that it prints.
func (s Source) Run(ctx context.Context, cmd *exec.Cmd) error {
	output := &lineLog{log: s.Log}
	cmd.Stdout, cmd.Stderr = output, output
	err := wait(ctx, cmd)
	_, _ = output.Write([]byte("\n"))
	return err
}

// Output runs a tool quietly and returns its standard output. An error holds all that it printed.
func Output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := wait(ctx, cmd)
	if printed := strings.TrimSpace(stdout.String() + stderr.String()); err != nil && printed != "" {
		err = fmt.Errorf("%w\n%s", err, printed)
	}
	return stdout.Bytes(), err
}

func wait(ctx context.Context, cmd *exec.Cmd) error {
	process, err := proc.Start(cmd)
	if err == nil {
		defer context.AfterFunc(ctx, process.Kill)()
		err = process.Wait()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	words := append([]string{filepath.Base(cmd.Path)}, cmd.Args[1:]...)
	return fmt.Errorf("`%s` failed: %w", strings.Join(words, " "), err)
}

// lineLog logs the lines written to it, but for blank ones.
type lineLog struct {
	log     func(diag.Diagnostic)
	partial []byte
}

func (l *lineLog) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if l.partial = append(l.partial, piece...); !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		if line := bytes.TrimRight(l.partial, " \r\n"); len(line) > 0 {
			l.log(diag.Diagnostic{Severity: diag.Info, Message: string(line)})
		}
		l.partial = l.partial[:0]
	}
	return len(data), nil
}

// ReadOptions stores each of the runtime's options where targets says: in a *string or a *bool.
// It reports every option that has no target, or a value of another type.
func (s Source) ReadOptions(runtime string, targets map[string]any) diag.List {
	var problems diag.List
	for _, option := range s.Options.Fields() {
		want, kind := "", option.Value.Kind()
		switch target := targets[option.Key].(type) {
		case *string:
			if want = "a string"; kind == value.KindString {
				*target = option.Value.Text()
				continue
			}
		case *bool:
			if want = "true or false"; kind == value.KindBool {
				*target = option.Value.Bool()
				continue
			}
		default:
			names := slices.Sorted(maps.Keys(targets))
			problems = append(problems, diag.Errorf(s.Pos, "the %s runtime has no option %q", runtime, option.Key).
				WithHint("%s", strings.TrimSpace(diag.Suggest(option.Key, names)+" It has "+strings.Join(names, ", ")+".")))
			continue
		}
		if kind != value.KindNull {
			problems = append(problems, diag.Errorf(s.Pos, "the option %s of the %s runtime must be %s", option.Key, runtime, want))
		}
	}
	return problems
}

// Environ gives the variables that tell a program where it runs, for SDKs that take no flags.
func (l Launch) Environ(source Source) []string {
	return []string{
		"PULUMI_MONITOR=" + l.Address,
		"PULUMI_ENGINE=" + l.Address,
		"PULUMI_ORGANIZATION=" + l.Organization,
		"PULUMI_PROJECT=" + l.Project,
		"PULUMI_STACK=" + l.Stack,
		"PULUMI_ROOT_DIRECTORY=" + source.Root,
		"PULUMI_PWD=" + source.Dir,
		"PULUMI_DRY_RUN=" + strconv.FormatBool(l.Preview),
		"PULUMI_PARALLEL=" + strconv.Itoa(l.Parallel),
		"PULUMI_QUERY_MODE=false",
	}
}
