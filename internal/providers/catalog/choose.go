package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/bridged"
	"github.com/corbel-iac/corbel/internal/providers/builtin"
)

// declarationOf is what the project, or else one of its source packages, says of a name.
func (c *Catalog) declarationOf(name, recorded string) (project.Package, bool) {
	if declaration, declared := c.options.Declared[name]; declared {
		return declaration, true
	}
	declaration, inherited := c.inheritedDeclaration(name)
	// Using a component is no reason to take a stack's resources away from a built-in.
	return declaration, inherited && (recorded != providers.BuiltinSource || declaration.Scheme != project.SchemePulumi)
}

// sourceOf decides what kind of implementation serves a request. The pin is of any source.
func (c *Catalog) sourceOf(found *resolution, pin lockfile.Pin) (source, error) {
	request := found.request
	if isDynamic(request.Name) {
		return dynamicSource{c, request.Name}, nil
	}
	declaration, declared := c.declarationOf(request.Name, request.Recorded.Source)
	if given := c.options.InProcess[request.Name]; given != nil || (!declared && request.Recorded.Source == providers.InProcessSource) {
		return inProcessSource{given}, nil
	}
	found.pos, found.declared = declaration.Pos, declared
	switch {
	case request.Plugin.Base == project.Bridge && (!declared || declaration.Bridged):
		generatedFor, err := bridged.Declaration(request.Plugin.Parameter)
		if err != nil {
			return nil, err
		}
		declaration, found.asked = generatedFor, generatedFor.Version
	case !declared:
		declaration = c.impliedDeclaration(found, pin.Source)
	}
	switch declaration.Scheme {
	case project.SchemePulumi:
		return c.pluginSource(found, declaration)
	case project.SchemePath:
		return folderSource{c, declaration}, nil
	case providers.BuiltinSource:
		return builtinSource{c}, nil
	case project.SchemeTerraform:
		if !request.Plugin.FromSDK && request.Plugin.Base == "" {
			found.asked = request.Version
		}
		return c.terraformSource(declaration)
	case project.SchemeOpenAPI:
		return c.openAPISource(found, declaration, pin)
	}
	return nil, problemf("this stack's resources were made by %s, which this version of Corbel cannot run", request.Recorded.Source)
}

// impliedDeclaration is what an undeclared package means.
func (c *Catalog) impliedDeclaration(found *resolution, pinned string) project.Package {
	request := found.request
	plugin := project.Package{Scheme: project.SchemePulumi, Address: cmp.Or(request.Plugin.Base, request.Name)}
	if base, declared := c.declarationOf(request.Plugin.Base, ""); declared && base.Scheme == project.SchemePath {
		return base
	}
	if slices.ContainsFunc(c.options.Plugins, func(local project.LocalPlugin) bool { return local.Name == plugin.Address }) {
		return plugin
	}
	if scheme, address, _ := strings.Cut(request.Recorded.Source, ":"); scheme != "" {
		if request.Plugin.Base != "" && scheme != project.SchemePath {
			return plugin
		}
		return project.Package{Scheme: scheme, Address: address}
	}
	if _, ok := builtin.Package(request.Name); !ok || request.Plugin.Base != "" || request.DownloadURL != "" {
		return plugin
	}
	switch settled := found.policy == followPin; {
	case settled && pinned == providers.BuiltinSource:
	case settled && pinned == pulumiSourceOf(request.Name), c.hasPlugin(request.Name, strings.TrimPrefix(request.Version, "v")):
		return plugin
	}
	return project.Package{Scheme: providers.BuiltinSource}
}

func pulumiSourceOf(name string) string { return project.SchemePulumi + ":" + name }
