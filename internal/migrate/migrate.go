// Package migrate reads a project's migrations, and compares them with the ledger of those
// that a stack has had. The root package carries out their steps.
package migrate

import (
	"context"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Folder holds the migrations, beside the project file.
const Folder = "migrations"

// Migration is a list of steps that each stack takes once.
type Migration struct {
	Number int64
	// Name includes the number, as in 001-split-network.
	Name        string
	Description string
	Pos         diag.Pos
	// Checksum covers the description and every step.
	Checksum string
	Steps    []Step
}

// Step is an action, with what the ledger knows it by.
type Step struct {
	Action
	Pos      diag.Pos
	Checksum string
}

// Action is what a step does.
type Action interface {
	// String describes it in a line that holds no secret.
	fmt.Stringer
	Do(ctx context.Context, stack Stack) error
}

// Stack is what actions act on: a real stack under its lease, or a rehearsal of one.
type Stack interface {
	Rename(ctx context.Context, step Rename) error
	Forget(ctx context.Context, step Forget) error
	Move(ctx context.Context, step Move) error
	Import(ctx context.Context, step Import) error
	Configure(ctx context.Context, step Configure) error
	Update(ctx context.Context, step Update) error
	Run(ctx context.Context, step Run) error
	Wait(ctx context.Context, step Wait) error
}
