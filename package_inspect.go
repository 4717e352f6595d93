package corbel

import (
	"context"
	"errors"

	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/providers/openapi/inspect"
)

// PackageReport is what was made of an API's specification: its resources, its functions and what was left out.
type PackageReport = inspect.Report

// InspectPackage reports on an OpenAPI package, or with member on one of its types or functions.
// It needs no project, and pins nothing.
func (w *Workspace) InspectPackage(ctx context.Context, source PackageSource, member string) (report *PackageReport, err error) {
	if source.isSchemaFile() {
		return nil, errors.New("a specification's path or URL needs its scheme before it, as in openapi:./forge.json")
	}
	err = w.withCatalog(source, func(packages *catalog.Catalog, name string, isNew bool) error {
		found, err := packages.Model(ctx, name, isNew)
		if err == nil {
			report, err = inspect.Describe(found, member)
		}
		return err
	})
	return report, err
}
