package catalog

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/builtin"
	"github.com/corbel-iac/corbel/internal/providers/openapi/cache"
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

// heir is a source that also serves the records of some others.
type heir interface {
	inherits(name, other string) bool
}

// resolution is a request on its way to an implementation.
type resolution struct {
	name    string
	pos     diag.Pos
	request providers.Request
	policy  policy
	// declared says that a file declares the package, and installing that a command asks for its files.
	declared, installing bool
	// asked is a version that this request wants, whatever the pin says.
	asked string
	// pinned is the lock file's entry if that has the same source, and otherwise empty.
	pinned lockfile.Pin
	// unpinnable says that the lock file's entry stays as it is.
	unpinnable bool

	implementation providers.Implementation
	installed      Installed
	// hashes is what is known of the release. It is nil for a source that is pinned by name alone.
	hashes lockfile.Release
	// documents, overlay and model are an OpenAPI package's.
	documents map[string]string
	overlay   string
	model     *cache.Model
	// manifest is set for a package that runs from source, and whose dependencies Corbel may install.
	manifest *project.Manifest
	open     func() (providers.Package, error)
}

func (r *resolution) errorf(format string, args ...any) diag.Diagnostic {
	return diag.Errorf(r.pos, "package %q: %s", r.name, fmt.Sprintf(format, args...))
}

// served is the Implementation of the package. Records that it inherits keep their Source.
func (r *resolution) served() providers.Implementation {
	return providers.Implementation{Source: cmp.Or(r.request.Recorded.Source, r.implementation.Source), Version: r.implementation.Version}
}

// resolve finds or installs what serves a request. It pins nothing.
func (c *Catalog) resolve(ctx context.Context, found *resolution) error {
	file, err := c.pins.read()
	if err != nil {
		return err
	}
	request := found.request
	pin, recorded := file[request.Name], request.Recorded.Source
	from, err := c.sourceOf(found, pin)
	if err != nil {
		return found.located(err)
	}
	if _, downloads := from.(*pluginSource); request.DownloadURL != "" && !downloads && !request.Plugin.FromSDK && request.Plugin.Base == "" {
		return found.errorf("the pluginDownloadURL option is for Pulumi plugins, and this is %s", from).WithHint("Remove the option.")
	}
	continues := func(other string) bool {
		successor, ok := from.(heir)
		return other == from.String() || ok && successor.inherits(request.Name, other)
	}
	found.implementation.Source = from.String()
	switchHint := "To move the resources to %s, run `corbel state replace-provider %s`. Otherwise undo the change to `packages`."
	switch {
	case recorded != "" && !continues(recorded):
		return found.errorf("this stack's resources were made by %s, and the project now declares %s", recorded, from).
			WithHint(switchHint, from, request.Name)
	case pin.Source == from.String():
		found.pinned = pin
	case continues(pin.Source):
	case pin.Source != "" && recorded != "" && found.declared:
		return found.errorf("%s pins %s, and the project declares %s", lockfile.Name, pin.Source, from).
			WithHint(switchHint, from, request.Name)
	case pin.Source != "" && recorded != "":
		// Another stack has moved on. This one must still be able to delete what it has.
		found.unpinnable = true
	}
	if err := from.find(ctx, found); err != nil {
		return found.located(err)
	}
	return nil
}

// located ties a source's error to the package and its declaration.
func (r *resolution) located(err error) error {
	problem := diag.From(err)[0]
	if problem.Pos.File != "" {
		return err // it is in the package's own files
	}
	return r.errorf("%s", problem.Message).WithHint("%s", problem.Hint)
}

// problemf makes an error that can take a hint, and that has no position yet.
func problemf(format string, args ...any) diag.Diagnostic {
	return diag.Errorf(diag.Pos{}, format, args...)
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
	found.open = func() (providers.Package, error) { return pkg, nil }
	return nil
}
