package program

import "context"

// Checker is a Monitor that can also check what an unknown value or a condition keeps a program
// from declaring or calling. It needs no configured provider, and records nothing.
type Checker interface {
	// CheckGoal has a managed resource's inputs validated, and its assets read.
	CheckGoal(ctx context.Context, goal Goal) error
	// CheckCall has a call's arguments validated.
	CheckCall(ctx context.Context, call Call) error
}
