package openapi

import (
	"context"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
)

// A create may give the address of an object that is about to be deleted: some servers answer with
// the object that has the name already. Others use the ID of a deleted one again, which the engine sees.

var errSameObject = diag.Diagnostic{
	Message: "the server answered the create with the object that is to be replaced, so that is kept",
	Hint:    "Give the new one another name, or set `deleteBeforeReplace: true`.",
}

// stillThere is the address of the object that a create replaces, or nil if no read finds that.
func (k *kind) stillThere(ctx context.Context, plan *providers.Plan) []string {
	change, replaces := plan.Handle.(*edit)
	if !replaces || plan.DeleteFirst {
		return nil
	}
	m, err := k.recall(change.prior)
	if err == nil {
		_, err = k.get(ctx, m.Address, change.prior.Inputs)
	}
	if err != nil {
		return nil
	}
	return m.Address
}
