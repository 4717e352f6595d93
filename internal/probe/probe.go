// Package probe runs a user's commands with a stack's outputs, and waits for conditions on them.
package probe

import (
	"errors"
	"strings"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

// ErrKilled is in the error of a command that was ended midway: by its timeout, by its
// context or by a signal. It may have done part of its work.
var ErrKilled = errors.New("the command was killed")

// Runner runs commands and waits for one stack.
type Runner struct {
	// Dir is where relative folders start, and Env is what commands inherit.
	Dir string
	Env []string
	// Outputs is the map of the stack's outputs.
	Outputs value.Value
	// Secrets, if set, holds more to mask than the secrets in Outputs.
	Secrets *secret.Set
	// Log, if set, gets a command's output and remarks on a wait: masked, a line at a time.
	Log func(line string)

	// own holds the secrets in Outputs, and each of their lines.
	own *secret.Set
}

// ready fills in the optional fields.
func (r Runner) ready() Runner {
	if r.Log == nil {
		r.Log = func(string) {}
	}
	r.own = &secret.Set{}
	r.own.Add(r.Outputs)
	for node := range r.Outputs.Nodes() {
		if !node.IsSecret() {
			continue
		}
		for inner := range node.Nodes() {
			for line := range strings.Lines(inner.Text()) {
				if line != inner.Text() {
					r.own.Add(value.String(strings.TrimSpace(line)).Secret())
				}
			}
		}
	}
	return r
}

func (r Runner) mask(text string) string {
	if r.Secrets != nil {
		text = r.Secrets.Mask(text)
	}
	return r.own.Mask(text)
}

func (r Runner) log(line string) { r.Log(r.mask(line)) }
