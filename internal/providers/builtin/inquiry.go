package builtin

import (
	"context"

	"github.com/corbel-iac/corbel/internal/providers"
)

// Investigate implements providers.Investigator. What a command did, nobody can tell.
func (p *provider) Investigate(_ context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	r, err := p.resource(inquiry.Type)
	if err != nil || r.read == nil {
		return providers.Finding{Absent: err == nil && r.stateOnly}, err
	}
	c := call{StartOptions: p.options, settings: r.settings(inquiry.Inputs)}
	actual, err := r.read(c)
	if err != nil || actual.IsNull() {
		return providers.Finding{Absent: err == nil}, err
	}
	// A create overwrites, so one that is just as it was asked for is its result, whoever wrote it.
	return providers.Finding{Object: r.join(inquiry.Inputs, actual, r.predict(c)), Made: actual.Equal(c.settings)}, nil
}
