package goprogram

import (
	"context"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
)

// InProcess is a program.Program in the engine's own process.
type InProcess struct {
	Code func(*Scope) error
	// Dir is what places in the code are given relative to.
	Dir string
}

// Run implements program.Program.
func (p InProcess) Run(ctx context.Context, monitor program.Monitor) error {
	return Run(ctx, link.Local{Monitor: monitor, Dir: p.Dir}, p.Code)
}

// SaysWhatIsHidden implements program.Candid.
func (InProcess) SaysWhatIsHidden() bool { return true }
