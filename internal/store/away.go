package store

import (
	"context"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Passage is a stack's move from one store to another, as one of the two knows it.
type Passage struct {
	// ID is the same in both stores.
	ID string `json:"id"`
	// Store is the other one's URL, without any password.
	Store string    `json:"store"`
	Time  time.Time `json:"time"`
	// Verified says, in the new store, that the copy is whole: it has been read back and compared.
	Verified bool `json:"verified,omitempty"`
	// Done says that the copy has been put into use.
	Done bool `json:"done,omitempty"`
}

// CheckPresent refuses a stack that has left this store, or has not arrived yet.
func (s Stack) CheckPresent() error {
	const finish = "Unless that is still running, finish it: in the old store, run `corbel stack move --stack %s --to URL` again."
	switch {
	case s.MovedTo != nil && s.MovedTo.Done:
		return diag.Errorf(diag.Pos{}, "stack '%s' moved to the store %s on %s", s.Name, s.MovedTo.Store, s.MovedTo.Time.Local().Format(time.DateOnly)).
			WithHint("Use that store, with your own credentials: run `corbel login URL`, or change the variable or the backend.url that names this one.")
	case s.MovedTo != nil:
		return diag.Errorf(diag.Pos{}, "stack '%s' is being moved to the store %s", s.Name, s.MovedTo.Store).WithHint(finish, s.Name)
	case s.MovedFrom != nil && !s.MovedFrom.Done:
		hint := finish
		if s.MovedFrom.Verified {
			hint += " If the old store is lost for good, `corbel stack move --stack %[1]s --old-store-lost` here puts the copy into use."
		}
		return diag.Errorf(diag.Pos{}, "stack '%s' is still being moved here from the store %s", s.Name, s.MovedFrom.Store).
			WithHint(hint+" If the move was given up, `corbel stack rm %[1]s --force` here removes the copy.", s.Name)
	}
	return nil
}

// FindByID finds a stack that may have been renamed.
func FindByID(ctx context.Context, in Store, id string) (Stack, error) {
	if indexed, ok := in.(interface {
		ByID(context.Context, string) (Stack, error)
	}); ok {
		return indexed.ByID(ctx, id)
	}
	stacks, err := in.List(ctx, "")
	if err != nil {
		return Stack{}, err
	}
	if at := slices.IndexFunc(stacks, func(stack Stack) bool { return stack.ID == id }); at >= 0 {
		return stacks[at], nil
	}
	return Stack{}, ErrNotFound
}
