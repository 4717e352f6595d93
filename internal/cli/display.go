package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
)

type renderer interface {
	Handle(event.Event)
	Close() error
}

// display passes events to whichever renderer the command chose. It is safe for concurrent use.
type display struct {
	mu       sync.Mutex
	renderer renderer // nil once closed
	log      renderer // also gets the events, if it is not nil
	// began opened the latest pass, which goes on while inPass.
	began  event.Began
	inPass bool
	// held are the events that the renderer has missed while paused.
	held   []event.Event
	paused bool
}

// pausable is a renderer that also writes when no event comes.
type pausable interface {
	Pause()
	Resume()
}

// pause frees the terminal for a question. Events are taken in as before, and show on resume.
func (d *display) pause() (resume func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.paused = true
	if live, ok := d.renderer.(pausable); ok {
		live.Pause()
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.catchUp()
	}
}

// catchUp ends any pause. The caller holds the lock.
func (d *display) catchUp() {
	if d.renderer != nil {
		for _, happened := range d.held {
			d.renderer.Handle(happened)
		}
	}
	if live, ok := d.renderer.(pausable); ok {
		live.Resume()
	}
	d.held, d.paused = nil, false
}

func (d *display) use(next renderer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.catchUp(); d.renderer != nil {
		_ = d.renderer.Close() // checkedWriter has seen any failed write
	}
	d.renderer = next
}

func (d *display) logTo(log renderer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.log = log
}

// close reports whether the log lost anything.
func (d *display) close() error {
	d.use(nil)
	d.mu.Lock()
	log := d.log
	d.log = nil
	d.mu.Unlock()
	if log == nil {
		return nil
	}
	return log.Close()
}

func (d *display) handle(happened event.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch happened := happened.(type) {
	case event.Began:
		d.began, d.inPass = happened, true
	case event.Ended:
		d.inPass = false
	}
	if d.paused {
		d.held = append(d.held, happened)
	} else if d.renderer != nil {
		d.renderer.Handle(happened)
	}
	if d.log != nil {
		d.log.Handle(happened)
	}
}

func (d *display) latestPass() (began event.Began, running bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.began, d.inPass
}

func (d *display) report(problem diag.Diagnostic) {
	d.handle(event.Message{Time: time.Now(), Diagnostic: problem})
}

// say tells what a command did.
func (a *app) say(format string, args ...any) {
	a.display.report(diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf(format, args...)})
}

func (d *display) showError(err error) {
	for _, problem := range diag.From(unshown(err)) {
		d.report(problem)
	}
}

// unshown is err without the parts that a run has emitted as events.
func unshown(err error) error {
	_, shown := errors.AsType[*corbel.RunError](err)
	if !shown && !errors.Is(err, context.Canceled) {
		return err
	}
	joined, isJoin := err.(interface{ Unwrap() []error })
	switch {
	case isJoin:
		var rest error
		for _, part := range joined.Unwrap() {
			rest = errors.Join(rest, unshown(part))
		}
		return rest
	case shown:
		return nil
	}
	return errors.New(strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
}

func (a *app) renderOptions() render.Options {
	color := a.color == "always" || a.color == "raw"
	if a.color == "auto" {
		color = a.canDraw() && a.errIsTerminal && a.getenv("NO_COLOR") == ""
	}
	return render.Options{Out: a.stdout, Err: a.stderr, Color: color, Size: a.size, ShowSecrets: a.showSecrets, Verbose: a.verbosity > 0}
}

// checkedWriter remembers the first write that failed.
type checkedWriter struct {
	to  io.Writer
	mu  sync.Mutex
	err error
}

func (c *checkedWriter) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.to.Write(data)
	if c.err == nil {
		c.err = err
	}
	return n, err
}

// failure is why output was lost. A reader that has had enough is no failure.
func (c *checkedWriter) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil || errors.Is(c.err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("the output is incomplete: %w", c.err)
}

func (a *app) printJSON(v any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	a.printText(strings.TrimSuffix(text.String(), "\n"))
	return nil
}

// printText prints a user's text and a newline: exactly for a script, and cleaned for a terminal.
func (a *app) printText(text string) {
	if a.outIsTerminal {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = render.Clean(line)
		}
		text = strings.Join(lines, "\n")
	}
	fmt.Fprintln(a.stdout, text)
}

// valueText is a string as it is, and anything else as JSON. Secrets stay hidden.
func valueText(v corbel.Value) string {
	if text, isString := v.Plain().(string); isString {
		return text
	}
	return v.String()
}

// reveal shows v's secrets if --show-secrets asks for them.
func (a *app) reveal(v corbel.Value) corbel.Value {
	if a.showSecrets {
		return v.Revealed()
	}
	return v
}

// jsonTimeLayout has the fraction and the Z that Pulumi's Automation API for Python needs.
const jsonTimeLayout = "2006-01-02T15:04:05.000Z"

func jsonTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(jsonTimeLayout)
}

func humanTime(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}
