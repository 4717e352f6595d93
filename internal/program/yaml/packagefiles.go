package yaml

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// applyPackageFiles takes versions and parameters from the declarations that `pulumi package add`
// writes, for packages that neither the project file nor an option pins.
func (p *parser) applyPackageFiles(bindings []*binding) {
	pinned := map[string]program.PackageRef{}
	for _, dir := range p.sdkRoots {
		for _, pattern := range []string{"sdks/*.yaml", "sdks/*/*.yaml"} {
			files, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a bad pattern
			for _, file := range files {
				path := filepath.Join(dir, file)
				document, _ := yamldoc.Read(path, displayName(p.project, path)) // other files may lie there
				if pin, ok := p.packageFile(document); ok {
					pinned[pin.Name] = pin
				}
			}
		}
	}
	for _, b := range bindings {
		if pin, ok := pinned[b.pkg.Name]; ok && b.schemaOf.Version == "" {
			pin.DownloadURL = cmp.Or(b.schemaOf.DownloadURL, pin.DownloadURL)
			b.pkg, b.schemaOf = pin, pin
		}
	}
}

func (p *parser) packageFile(document *yamldoc.Node) (program.PackageRef, bool) {
	format := document.Get("packageDeclarationVersion")
	if format == nil {
		return program.PackageRef{}, false
	}
	if format.Text != "1" {
		p.report(diag.Errorf(format.Pos, "only version 1 of package declarations can be read"))
		return program.PackageRef{}, false
	}
	if extension := document.Get("extension"); !extension.IsNull() {
		p.report(diag.Errorf(extension.Pos, "packages that extend another provider are not supported"))
		return program.PackageRef{}, false
	}
	text := func(node *yamldoc.Node, key string) string { // not a program's text: a URL may hold ${VERSION}
		found := node.Get(key)
		if found.IsNull() {
			return ""
		}
		if !found.IsScalar() {
			p.report(diag.Errorf(found.Pos, "%s must be text", key))
		}
		return found.Text
	}
	pin := program.PackageRef{
		Name: text(document, "name"), Version: text(document, "version"), DownloadURL: text(document, "downloadUrl"),
		Plugin: providers.Plugin{FromSDK: true},
	}
	at := document.Pos
	if made := document.Get("parameterization"); !made.IsNull() {
		pin.Plugin.Base, pin.Plugin.BaseVersion, pin.Plugin.Parameter = pin.Name, pin.Version, text(made, "value")
		pin.Name, pin.Version, at = text(made, "name"), text(made, "version"), made.Pos
	}
	if pin.Name == "" || text(document, "name") == "" {
		p.report(diag.Errorf(at, "a package declaration needs a name"))
	}
	_, declared := p.project.Packages[pin.Name]
	return pin, !declared
}
