package providers

import (
	"context"

	"github.com/corbel-iac/corbel/internal/value"
)

// CallValidator is a Provider that can check a function's arguments without calling it.
type CallValidator interface {
	// ValidateCall takes arguments that may hold unknowns. It works before Configure.
	ValidateCall(ctx context.Context, token string, args value.Value) error
}

// ValidateCall asks a provider, if it is a CallValidator.
func ValidateCall(ctx context.Context, provider Provider, token string, args value.Value) error {
	if validator, able := provider.(CallValidator); able {
		return validator.ValidateCall(ctx, token, args)
	}
	return nil
}
