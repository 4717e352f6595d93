package terraform

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
)

// View implements shared.Host.
func (p *provider) View(log func(diag.Diagnostic)) providers.Provider {
	return &provider{process: p.process, catalog: p.catalog, implementation: p.implementation, log: log}
}

// Conceal implements shared.Host.
func (p *provider) Conceal() {
	p.process.output.mu.Lock()
	defer p.process.output.mu.Unlock()
	p.process.output.concealed = true
}

// Exited implements shared.Host.
func (p *provider) Exited() bool { return p.process.exited() }
