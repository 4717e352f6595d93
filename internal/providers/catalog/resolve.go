package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/builtin"
)

// policy says how far a pinned version binds.
type policy int

const (
	followPin   policy = iota // use it or stop
	overrulePin               // use it if the declaration allows it
	movePin                   // look for a newer one
)

// source is one kind of implementation. Each scheme has its own.
type source interface {
	// String is the Implementation's Source.
	String() string
	// find fills in the resolution's version, installed, hashes and open. Its errors leave
	// naming the package to the caller.
	find(ctx context.Context, found *resolution) error
}

// resolution is a request on its way to an implementation.
type resolution struct {
	name    string
	pos     diag.Pos
	request providers.Request
	policy  policy
	// pinned is the lock file's entry if that has the same source, and otherwise empty.
	pinned lockfile.Pin
	// unpinnable says that the lock file's entry belongs to another source, and stays so.
	unpinnable bool

	implementation providers.Implementation
	installed      Installed
	// hashes is what is known of the release. It is nil for a source that is pinned by name alone.
	hashes lockfile.Release
	open   func() providers.Package
}

func (r *resolution) errorf(format string, args ...any) diag.Diagnostic {
	return diag.Errorf(r.pos, "package %q: %s", r.name, fmt.Sprintf(format, args...))
}

// resolve finds or installs what serves a request. It pins nothing.
func (c *Catalog) resolve(ctx context.Context, request providers.Request, how policy) (*resolution, error) {
	declaration, declared := c.options.Declared[request.Name]
	found := &resolution{name: request.Name, pos: declaration.Pos, request: request, policy: how}
	if !declared {
		declaration = impliedDeclaration(request)
	}
	from, err := c.sourceOf(found, declaration, declared)
	if err != nil {
		return nil, err
	}
	if request.DownloadURL != "" {
		return nil, found.errorf("the pluginDownloadURL option is for Pulumi plugins, and this is %s", from).WithHint("Remove the option.")
	}
	file, err := c.pins.read()
	if err != nil {
		return nil, err
	}
	pin, recorded := file[request.Name], request.Recorded.Source
	found.implementation.Source = from.String()
	switchHint := "To move the resources to %s, run `corbel state replace-provider %s`. Otherwise undo the change to `packages`."
	switch {
	case recorded != "" && recorded != from.String():
		return nil, found.errorf("this stack's resources were made by %s, and the project now declares %s", recorded, from).
			WithHint(switchHint, from, request.Name)
	case pin.Source == from.String():
		found.pinned = pin
	case pin.Source != "" && recorded != "" && declared:
		return nil, found.errorf("%s pins %s, and the project declares %s", lockfile.Name, pin.Source, from).
			WithHint(switchHint, from, request.Name)
	case pin.Source != "" && recorded != "":
		// Another stack has moved on. This one must still be able to delete what it has.
		found.unpinnable = true
	}
	if err := from.find(ctx, found); err != nil {
		return nil, found.located(err)
	}
	return found, nil
}

// located ties a source's error to the package and its declaration.
func (r *resolution) located(err error) error {
	problem := diag.From(err)[0]
	return r.errorf("%s", problem.Message).WithHint("%s", problem.Hint)
}

// problemf makes an error that can take a hint, and that has no position yet.
func problemf(format string, args ...any) diag.Diagnostic {
	return diag.Errorf(diag.Pos{}, format, args...)
}

// impliedDeclaration is what an undeclared package means.
func impliedDeclaration(request providers.Request) project.Package {
	if recorded := request.Recorded.Source; recorded != "" {
		scheme, address, _ := strings.Cut(recorded, ":")
		return project.Package{Scheme: scheme, Address: address}
	}
	if _, ok := builtin.Package(request.Name); ok {
		return project.Package{Scheme: providers.BuiltinSource}
	}
	return project.Package{Scheme: project.SchemePulumi, Address: request.Name}
}

func (c *Catalog) sourceOf(found *resolution, declaration project.Package, declared bool) (source, error) {
	refuse := func(what string) diag.Diagnostic {
		return found.errorf("%s, which this version of Corbel cannot run", what)
	}
	switch scheme := declaration.Scheme; {
	case declaration.Bridged:
		return nil, refuse("it is declared through Pulumi's terraform-provider bridge").
			WithHint("To run the provider itself, with Terraform's behaviour, declare `%s: terraform:%s`.", found.name, declaration.Address)
	case scheme == project.SchemeTerraform:
		from, err := c.terraformSource(declaration)
		if err != nil {
			return nil, found.located(err)
		}
		return from, nil
	case scheme == providers.BuiltinSource:
		return builtinSource{c}, nil
	case !declared && found.request.Recorded.Source != "":
		return nil, refuse("this stack's resources were made by " + found.request.Recorded.Source)
	case scheme == project.SchemePulumi && !declared:
		return nil, refuse("it is neither declared nor built in, so it means a Pulumi plugin").WithHint("%s", c.declarationHint(found.name))
	case scheme == project.SchemePulumi:
		return nil, refuse("it is a Pulumi plugin").
			WithHint("To use the Terraform provider, declare it as `%s: terraform:NAMESPACE/TYPE`.", found.name)
	case scheme == project.SchemeOpenAPI:
		return nil, refuse("it is an OpenAPI package")
	}
	return nil, refuse("it is a component package")
}

// declarationHint says what to add for an undeclared package.
func (c *Catalog) declarationHint(name string) string {
	known := builtin.Names()
	for declared := range c.options.Declared {
		known = append(known, declared)
	}
	hint := fmt.Sprintf("To use the Terraform provider, add `%s: terraform:hashicorp/%[1]s` under `packages:` in the project file, with its publisher in place of hashicorp.", name)
	return strings.TrimSpace(diag.Suggest(name, known) + " " + hint)
}

// builtinSource is the packages that are part of Corbel. They accept any requested version.
type builtinSource struct{ catalog *Catalog }

func (builtinSource) String() string { return providers.BuiltinSource }

func (s builtinSource) find(_ context.Context, found *resolution) error {
	pkg, ok := builtin.Package(found.name)
	if !ok {
		return problemf("this stack's resources were made by a built-in package that this version of Corbel lacks").WithHint("Use a newer Corbel.")
	}
	s.catalog.report(diag.Info, diag.Diagnostic{Message: fmt.Sprintf("using the built-in %s package, since the project declares none of that name", found.name)})
	found.open = func() providers.Package { return pkg }
	return nil
}
