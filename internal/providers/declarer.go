package providers

import (
	"context"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Declarer is a Provider whose imported objects have more Inputs than a program would, or could, give.
type Declarer interface {
	// Declare finds the fewest inputs that match an object. It changes nothing, and needs Configure.
	Declare(ctx context.Context, u urn.URN, imported *Object) (value.Value, error)
}

// Declare asks a provider, if it is a Declarer.
func Declare(ctx context.Context, provider Provider, u urn.URN, imported *Object) (value.Value, error) {
	if declarer, able := provider.(Declarer); able {
		return declarer.Declare(ctx, u, imported)
	}
	return imported.Inputs, nil
}
