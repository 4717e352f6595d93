package corbel

import (
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
)

// PackageDocs is plain text about a type or a function of a package, or with none, a list of them.
// Source may itself be a type, such as tls:PrivateKey. It needs no project, and pins nothing.
func (w *Workspace) PackageDocs(ctx context.Context, source PackageSource, member string) (text string, err error) {
	name, _, isToken := strings.Cut(source.Source, ":")
	schemes := []string{project.SchemeTerraform, project.SchemePulumi, project.SchemeOpenAPI}
	if isToken && member == "" && !slices.Contains(schemes, name) && (PackageSource{Source: name}).isBareName() && !strings.ContainsAny(source.Source, `\@`) && !strings.Contains(source.Source, "://") {
		source.Source, member = name, source.Source
	} else if provider, isProvider := strings.CutPrefix(source.Source, "pulumi:providers:"); isProvider && member == "" {
		source.Source, member = provider, source.Source
	}
	err = w.withSchema(ctx, source, func(described schema.Package, served providers.Implementation) (err error) {
		text, err = codegen.Manual(described, served, member)
		return err
	})
	return text, err
}
