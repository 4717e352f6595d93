package corbel

import "github.com/corbel-iac/corbel/internal/providers/catalog"

// sharing is what the workspace's runs have in common, or nil if each is to have its own.
// docs/sharing-providers.md has the rules.
func (w *Workspace) sharing() *catalog.Common {
	if w.options.NoSharing {
		return nil
	}
	return &w.common
}
