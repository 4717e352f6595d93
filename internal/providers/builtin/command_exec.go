package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	// maxCaptured bounds each of stdout and stderr, which go into the state.
	maxCaptured = 8 << 20
	// maxLogLine is where a line that does not end is broken.
	maxLogLine = 16 << 10
	// maxQuoted is how much of each stream the error of a failed command repeats.
	maxQuoted = 2 << 10
	// maxVariable keeps under Linux's limit on one environment variable.
	maxVariable = 127 << 10
)

// execute runs the command in the setting named script, and gives its stdout and stderr.
func execute(ctx context.Context, c call, script string) (value.Value, error) {
	what := "the command"
	if script != "command" {
		what = "the " + script + " command"
	}
	stdout, stderr := c.capture("stdout"), c.capture("stderr")
	cmd, err := c.command(ctx, c.settings.Get(script).Text())
	var process *proc.Process
	if err == nil {
		cmd.Stdout, cmd.Stderr = stdout, stderr
		process, err = proc.Start(cmd)
	}
	if err != nil {
		for c.handlesSecret() && errors.Unwrap(err) != nil { // the outer errors name paths
			err = errors.Unwrap(err)
		}
		return value.Null(), fmt.Errorf("cannot start %s: %w", what, err)
	}
	err = process.Wait()
	stdout.endLine()
	stderr.endLine()
	switch {
	case err == nil || cmd.ProcessState != nil && cmd.ProcessState.Success():
		return texts("stdout", c.captured(stdout), "stderr", c.captured(stderr)), nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return value.Null(), fmt.Errorf("%s was killed, because %w: %w", what, context.Cause(ctx), providers.ErrUnknownOutcome)
	case ctx.Err() != nil:
		return value.Null(), fmt.Errorf("%s was killed while it ran: %w", what, providers.ErrUnknownOutcome)
	case c.handlesSecret():
		return value.Null(), fmt.Errorf("%s failed: %w (it was given a secret, so its output is not shown)", what, err)
	}
	return value.Null(), fmt.Errorf("%s failed: %w%s%s", what, err, stdout.quote(), stderr.quote())
}

func (c call) command(ctx context.Context, script string) (*exec.Cmd, error) {
	var words []string
	for _, word := range c.settings.Get("interpreter").Items() {
		words = append(words, word.Text())
	}
	if len(words) == 0 {
		if words = []string{"/bin/sh", "-c"}; runtime.GOOS == "windows" {
			words = []string{"cmd", "/C"}
		}
	}
	dir, env := locate(c.Dir, c.settings.Get("dir").Text()), c.environment()
	// Starting in a missing folder would be blamed on the interpreter.
	if info, err := os.Stat(dir); dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("dir %v is not a folder", c.settings.Get("dir"))
	}
	program, err := proc.LookPath(env, dir, words[0])
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, append(words[1:], script)...)
	cmd.Dir, cmd.Env = dir, env
	if stdin := c.settings.Get("stdin").Text(); stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	return cmd, nil
}

func (c call) environment() []string {
	env := append([]string{}, c.Env...) // never nil, which would mean Corbel's own
	for _, variable := range c.settings.Get("environment").Fields() {
		if !variable.Value.IsNull() {
			env = append(env, variable.Key+"="+variable.Value.Text())
		}
	}
	for _, stream := range []string{"stdout", "stderr"} {
		name, text := "PULUMI_COMMAND_"+strings.ToUpper(stream), c.prior.computed.Get(stream).Text()
		switch {
		case text == "" || !c.seesPriorOutput():
		case len(text) > maxVariable || strings.Contains(text, "\x00"):
			// Passing it would make the resource impossible to update or delete.
			c.log(diag.Warning, fmt.Sprintf("%s is not set: the earlier %s is over %d KiB or holds a NUL byte", name, stream, maxVariable>>10))
		default:
			env = append(env, name+"="+text)
		}
	}
	return env
}

func (c call) log(severity diag.Severity, message string) {
	c.Log(diag.Diagnostic{Severity: severity, URN: c.urn, Message: message})
}

func (c call) capture(stream string) *capture {
	out := &capture{stream: stream}
	if logging := c.settings.Get("logging").Text(); !c.handlesSecret() && (logging == "" || logging == "stdoutAndStderr" || logging == stream) {
		out.log = func(line string) { c.log(diag.Info, line) }
	}
	return out
}

func (c call) captured(out *capture) string {
	if len(out.kept) > maxCaptured || out.dropped {
		c.log(diag.Warning, fmt.Sprintf("%s is too long to record: only its last %d MiB are kept", out.stream, maxCaptured>>20))
	}
	return strings.TrimSuffix(out.last(maxCaptured), "\n")
}

// capture keeps the end of one stream, and logs it line by line.
type capture struct {
	stream  string
	log     func(line string) // nil if the stream is not shown
	kept    []byte
	dropped bool
	line    []byte
}

func (c *capture) Write(data []byte) (int, error) {
	if c.kept = append(c.kept, data...); len(c.kept) > 2*maxCaptured {
		c.kept, c.dropped = append(c.kept[:0], c.kept[len(c.kept)-maxCaptured:]...), true
	}
	if c.log != nil {
		for part := range bytes.Lines(data) {
			if c.line = append(c.line, part...); bytes.HasSuffix(part, []byte("\n")) || len(c.line) >= maxLogLine {
				c.endLine()
			}
		}
	}
	return len(data), nil
}

func (c *capture) endLine() {
	if len(c.line) > 0 {
		c.log(strings.TrimRight(string(c.line), "\r\n"))
		c.line = c.line[:0]
	}
}

func (c *capture) last(n int) string { return string(c.kept[max(0, len(c.kept)-n):]) }

// quote is the end of a stream that may be shown, for an error.
func (c *capture) quote() string {
	if text := strings.TrimSpace(c.last(maxQuoted)); c.log != nil && text != "" {
		return "\n" + text
	}
	return ""
}
