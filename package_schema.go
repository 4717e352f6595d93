package corbel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/schema/pulumischema"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// PackageSource names a package.
type PackageSource struct {
	// Source is a name that the project declares, a built-in's, anything that `packages` accepts, or
	// the path of a schema in Pulumi's JSON format.
	Source string
	// Parameters are those of a Pulumi plugin, such as terraform-provider.
	Parameters []string
	// Name is what the package's types start with. It defaults to the end of Source.
	Name string
	// Overlay is the path of a file that corrects an OpenAPI package, in place of any that is declared.
	Overlay string
}

func (s PackageSource) isBareName() bool {
	return len(s.Parameters) == 0 && !strings.ContainsAny(s.Source, `:/\@`) && !strings.HasPrefix(s.Source, ".") && !s.isSchemaFile() &&
		(s.Name == "" || s.Name == s.Source) && s.Source != project.Bridge && s.Source != ""
}

func (s PackageSource) isSchemaFile() bool {
	return yamldoc.IsJSONName(s.Source) && !strings.HasPrefix(s.Source, project.SchemeOpenAPI+":")
}

// schemaFunc is given a schema, which lasts until it returns.
type schemaFunc func(schema.Package, providers.Implementation) error

// PackageSchema is a package's schema in Pulumi's JSON format. It needs no project, and pins nothing.
func (w *Workspace) PackageSchema(ctx context.Context, source PackageSource) (text []byte, err error) {
	err = w.withSchema(ctx, source, func(described schema.Package, served providers.Implementation) (err error) {
		text, err = pulumischema.Marshal(described, served.Version)
		return err
	})
	return text, err
}

func (w *Workspace) withSchema(ctx context.Context, source PackageSource, use schemaFunc) error {
	if source.isSchemaFile() {
		return w.withSchemaFile(source, use)
	}
	return w.withCatalog(source, func(packages *catalog.Catalog, name string, isNew bool) (err error) {
		var pkg providers.Package
		if isNew {
			pkg, _, err = packages.Switch(ctx, name) // the pin of that name is another's
		} else {
			pkg, err = packages.Load(ctx, providers.Request{Name: name})
		}
		if err != nil {
			return err
		}
		described, err := pkg.Schema(ctx)
		if err != nil {
			return err
		}
		return use(described, pkg.Implementation())
	})
}

// withCatalog gives use a Catalog that declares source, and writes no pins. isNew says that the project does not declare it.
func (w *Workspace) withCatalog(source PackageSource, use func(packages *catalog.Catalog, name string, isNew bool) error) error {
	found, err := w.optionalProject()
	if err == nil && found != nil {
		err = found.Problems.Err()
	}
	if err != nil {
		return err
	}
	options, name := w.catalogOptions(found, nil), source.Source
	if options.KeepLock = true; found == nil {
		options.ProjectDir = w.options.Dir
	}
	isNew := false
	if !source.isBareName() {
		wanted, err := w.newDeclaration(source, options.ProjectDir)
		if err != nil {
			return err
		}
		if name, isNew = wanted.Name, !wanted.Matches(options.Declared[wanted.Name]); isNew {
			options.Declared = withPackage(options.Declared, wanted.Package)
		}
	} else if source.Overlay != "" {
		wanted := project.Declaration{Package: options.Declared[name]}
		wanted.Name = name
		if err := wanted.SetOverlay(project.Relative(w.absolute(source.Overlay), options.ProjectDir)); err != nil {
			return err
		}
		options.Declared = withPackage(options.Declared, wanted.Package)
	}
	packages := catalog.New(options)
	return errors.Join(use(packages, name, isNew), packages.Close())
}

// newDeclaration spells source for a project in dir.
func (w *Workspace) newDeclaration(source PackageSource, dir string) (project.Declaration, error) {
	wanted, err := project.NewDeclaration(source.Name, source.Source, source.Parameters, w.options.Dir, dir)
	if err == nil && source.Overlay != "" {
		err = wanted.SetOverlay(project.Relative(w.absolute(source.Overlay), dir))
	}
	return wanted, err
}

func withPackage(declared map[string]project.Package, added project.Package) map[string]project.Package {
	all := map[string]project.Package{}
	maps.Copy(all, declared)
	all[added.Name] = added
	return all
}

func (w *Workspace) withSchemaFile(source PackageSource, use schemaFunc) error {
	if source.Name != "" || len(source.Parameters) > 0 || source.Overlay != "" {
		return fmt.Errorf("%s is a schema, which has its own name and takes no parameters or overlay", source.Source)
	}
	data, err := yamldoc.ReadBytes(w.absolute(source.Source))
	if err == nil {
		data, err = yamldoc.DecodeText(data)
	}
	var about struct{ Version string }
	if err == nil {
		err = json.Unmarshal(data, &about)
	}
	var described schema.Package
	if err == nil {
		described, err = pulumischema.Parse(data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source.Source, err)
	}
	return use(described, providers.Implementation{Source: project.SchemePulumi + ":" + described.Name(), Version: about.Version})
}
