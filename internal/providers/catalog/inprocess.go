package catalog

import (
	"context"

	"github.com/corbel-iac/corbel/internal/providers"
)

// inProcessSource is a package that the embedding application has given, or nil if it has not.
type inProcessSource struct{ pkg providers.Package }

func (inProcessSource) String() string { return providers.InProcessSource }

func (s inProcessSource) find(_ context.Context, found *resolution) error {
	if s.pkg == nil {
		return problemf("this stack's resources were made by a provider inside an application, and this run lacks it").WithHint(
			"Run it from that application, with the package in Options.Providers. Or declare it as a plugin under `packages`, and run `corbel state replace-provider %s`.", found.name)
	}
	found.implementation, found.unpinnable = s.pkg.Implementation(), true // the application's build pins it
	found.open = func() (providers.Package, error) { return s.pkg, nil }
	return nil
}
