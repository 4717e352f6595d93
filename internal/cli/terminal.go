package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

// terminal is what is known of the standard streams.
type terminal struct {
	stdin                                      io.Reader
	in, out                                    int // descriptors, where those are terminals
	inIsTerminal, outIsTerminal, errIsTerminal bool
}

func newTerminal(stdin io.Reader, stdout, stderr io.Writer) *terminal {
	t := &terminal{stdin: stdin}
	t.in, t.inIsTerminal = descriptor(stdin)
	t.out, t.outIsTerminal = descriptor(stdout)
	_, t.errIsTerminal = descriptor(stderr)
	return t
}

func descriptor(stream any) (fd int, isTerminal bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

func (t *terminal) size() (width, height int) {
	if t.outIsTerminal {
		width, height, _ = term.GetSize(t.out) // zeros stand for a default
	}
	return width, height
}

// interactive says whether there is someone to ask.
func (a *app) interactive() bool { return a.inIsTerminal && a.outIsTerminal && !a.nonInteractive }

// canDraw says whether standard output understands escape codes.
func (a *app) canDraw() bool {
	return a.outIsTerminal && a.getenv("TERM") != "dumb" && enableEscapes(a.out)
}

// interruptible gives up on a read, which nothing can cancel, when ctx ends.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type result struct {
		got T
		err error
	}
	done := make(chan result, 1)
	go func() {
		got, err := read()
		done <- result{got, err}
	}()
	select {
	case r := <-done:
		return r.got, r.err
	case <-ctx.Done():
		var nothing T
		return nothing, context.Cause(ctx)
	}
}

// ask reads one line from the terminal.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.stdout, question)
	answer, err := interruptible(ctx, func() (string, error) {
		var line []byte
		// One byte at a time, so that nothing meant for a later question is consumed.
		for next := make([]byte, 1); ; line = append(line, next[0]) {
			if _, err := io.ReadFull(a.stdin, next); err != nil || next[0] == '\n' {
				return string(line), err
			}
		}
	})
	if err != nil {
		fmt.Fprintln(a.stdout)
	}
	if errors.Is(err, io.EOF) {
		return "", nil
	}
	return strings.TrimSpace(answer), err
}

// askHidden reads one line without showing it.
func (a *app) askHidden(ctx context.Context, question string) (string, error) {
	state, err := term.GetState(a.in)
	if err != nil {
		return "", err
	}
	fmt.Fprint(a.stdout, question)
	answer, err := interruptible(ctx, func() ([]byte, error) { return term.ReadPassword(a.in) })
	fmt.Fprintln(a.stdout)
	return string(answer), errors.Join(err, term.Restore(a.in, state))
}

var errPassphraseMidRun = errors.New("a passphrase cannot be asked for in the middle of a run: set PULUMI_CONFIG_PASSPHRASE")

func (a *app) askPassphrase(ctx context.Context, isNew bool) (string, error) {
	if _, drawing := a.display.latestPass(); drawing {
		return "", errPassphraseMidRun
	}
	defer a.running.Store(a.running.Swap(false))
	if !isNew {
		return a.askHidden(ctx, "Passphrase (PULUMI_CONFIG_PASSPHRASE avoids this question): ")
	}
	for {
		first, err := a.askHidden(ctx, "New passphrase for this stack's secrets: ")
		if err != nil {
			return "", err
		}
		second, err := a.askHidden(ctx, "The same again: ")
		if err != nil || first == second {
			return first, err
		}
		fmt.Fprintln(a.stdout, "Those differ; try again.")
	}
}

func needsYes(what string) error {
	return usagef("%s needs confirming, and there is no terminal to ask on", what).withHint("Add --yes to go ahead. Nothing was changed.")
}

// confirm guards a command that destroys something: it needs --yes, or an answer.
func (a *app) confirm(ctx context.Context, format string, args ...any) error {
	if !a.yes && !a.interactive() {
		return needsYes("this")
	}
	return a.confirmOnTerminal(ctx, format, args...)
}

// confirmOnTerminal guards a command that can be undone. As under Pulumi, a script is not asked.
func (a *app) confirmOnTerminal(ctx context.Context, format string, args ...any) error {
	if a.yes || !a.interactive() {
		return nil
	}
	answer, err := a.ask(ctx, render.Clean(fmt.Sprintf(format, args...))+" (yes/no) ")
	if err == nil && isYes(answer) {
		return nil
	}
	return errors.Join(corbel.ErrDeclined, err)
}

func isYes(answer string) bool {
	return strings.EqualFold(answer, "yes") || strings.EqualFold(answer, "y")
}
