package program

import (
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// Transform rewrites a goal before the engine sees it. Only its Inputs and Options count,
// and its Parent and Transforms stay.
type Transform func(ctx context.Context, goal Goal) (Goal, error)

// InvokeTransform rewrites a call. Its Token stays.
type InvokeTransform func(ctx context.Context, call Call) (Call, error)

// Hook is code of the program's that runs around the steps of the resources bound to it.
type Hook struct {
	Name string
	// OnError hooks are bound at state.OnError only, and have names of their own.
	OnError bool
	// InPreview runs it in previews too. IgnoreErrors turns its failure into a warning.
	InPreview, IgnoreErrors bool
	// Run's retry asks an OnError hook's failed call to be made again.
	Run func(ctx context.Context, call HookCall) (retry bool, err error)
}

// HookCall describes a step to a hook.
type HookCall struct {
	Point  state.HookPoint
	Action state.Action
	// Prior is nil for a create, and Next for a delete. Next has outputs only after the step.
	Prior, Next *state.Record
	// Errors holds each failure so far, the latest first.
	Errors []string
}

// Constructor is a providers.Provider that also has components or methods. Both are programs
// of their own: they declare resources through the monitor while the call waits.
type Constructor interface {
	// Construct registers goal's type, name and parent as a component, and then its children.
	// The inputs, and the result's outputs, keep their origins.
	Construct(ctx context.Context, monitor Monitor, goal Goal) (Result, error)
	// Call runs a method. Its resource is the reference in the argument "__self__".
	Call(ctx context.Context, monitor Monitor, call Call) (value.Value, error)
}

// Candid is a Program in a real language that may yet say, through Undecided, all that unknown
// values hide.
type Candid interface {
	// SaysWhatIsHidden is asked after a Run.
	SaysWhatIsHidden() bool
}

// AddImplied adds what a generated SDK would.
func (goal *Goal) AddImplied(implied schema.Implied) {
	for _, constant := range implied.Constants {
		goal.Inputs = goal.Inputs.With(constant.Key, constant.Value)
	}
	for _, former := range implied.FormerTypes {
		goal.Aliases = append(goal.Aliases, Alias{Type: former, Implied: true})
	}
	goal.ReplaceOnChanges = append(goal.ReplaceOnChanges, implied.ReplaceOnChanges...)
	for _, name := range implied.SecretOutputs {
		if !slices.Contains(goal.AdditionalSecretOutputs, name) {
			goal.AdditionalSecretOutputs = append(goal.AdditionalSecretOutputs, name)
		}
	}
}
