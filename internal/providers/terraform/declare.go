package terraform

import (
	"context"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Declare implements providers.Declarer. An object's own name stays, though its provider could make one up.
func (p *provider) Declare(ctx context.Context, u urn.URN, imported *providers.Object) (value.Value, error) {
	derived, err := p.Derive(ctx, DeriveRequest{URN: u, Object: imported, Configured: true, Chosen: func(text string) bool { return text == imported.ID.Text() }})
	return derived.Inputs, err
}
