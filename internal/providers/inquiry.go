package providers

import (
	"context"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Investigator is a Provider that can sometimes find out what became of a create whose outcome
// is unknown.
type Investigator interface {
	// Investigate changes nothing. It needs Configure.
	Investigate(ctx context.Context, inquiry Inquiry) (Finding, error)
}

// Inquiry describes a create, with the inputs that were planned for it.
type Inquiry struct {
	URN      urn.URN
	Type     string
	Inputs   value.Value
	Timeouts Timeouts
	// Progress is what the create has noted.
	Progress []byte
}

// Finding is what can be proved about a create. The zero value proves nothing.
type Finding struct {
	// Absent says that making the call again cannot lead to a second object.
	Absent bool
	// Object is where the create would have put its own. Made says that it is the create's
	// result; otherwise it may be someone else's.
	Object *Object
	Made   bool
}

// Investigate asks a provider, if it is an Investigator.
func Investigate(ctx context.Context, provider Provider, inquiry Inquiry) (Finding, error) {
	if investigator, able := provider.(Investigator); able {
		return investigator.Investigate(ctx, inquiry)
	}
	return Finding{}, nil
}
