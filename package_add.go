package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/golang"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/builtin"
	"github.com/corbel-iac/corbel/internal/providers/catalog"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// AddedPackage is what AddPackage did.
type AddedPackage struct {
	SDK
	// DeclaredIn is the project file, if it has been changed.
	DeclaredIn string
	// Usage says how the program imports the SDK.
	Usage string
}

// AddPackage declares a package in the project file, installs and pins it, and generates its SDK: by
// default in the project's language, in sdks/NAME. A package that is declared already only gets its SDK.
// The Workspace keeps the project as it first read it, so open another to use a new declaration.
func (w *Workspace) AddPackage(ctx context.Context, source PackageSource, options SDKOptions) (added AddedPackage, err error) {
	found, err := w.project()
	if err == nil {
		err = found.Problems.Err()
	}
	if err != nil {
		return added, err
	}
	languages := map[string]string{"yaml": "jsonschema", "nodejs": "typescript", "bun": "typescript", "python": "python", "go": "go"}
	if options.Language = cmp.Or(options.Language, languages[found.Runtime.Name]); options.Language == "" {
		return added, fmt.Errorf("there are no SDKs for the runtime %s; declare the package in the project file, and run `corbel install`", found.Runtime.Name)
	}
	wanted, isNew, err := w.declaration(found, source)
	if err == nil && wanted.Scheme == project.SchemePath {
		wanted, isNew, err = w.prepareFolder(ctx, found, source, wanted)
	}
	if err != nil {
		return added, err
	}
	if source.Name = wanted.Name; !isNew {
		source = PackageSource{Source: wanted.Name}
	}
	folder := wanted.Name
	if options.Language == "python" {
		folder = codegen.Snake(folder)
	}
	options.Out = cmp.Or(options.Out, filepath.Join(found.ProgramDir, "sdks", folder))
	var output codegen.Output
	if added.SDK, output, err = w.prepareSDK(ctx, source, options); err == nil {
		err = output.Check()
	}
	if err == nil && added.Package != wanted.Name {
		err = fmt.Errorf("the package's types start with %q, so it cannot be declared as %q; give that name with --name", added.Package, wanted.Name)
	}
	if err == nil {
		err = w.declareAndPin(ctx, found, wanted, isNew)
	}
	if err != nil {
		return AddedPackage{}, err
	}
	if added.Usage = usageOf(added.SDK, found); isNew {
		added.DeclaredIn = found.File
	}
	return added, output.Write()
}

// declaration is what source would add to the project, and whether it is still to be added.
func (w *Workspace) declaration(of *project.Project, source PackageSource) (wanted project.Declaration, isNew bool, err error) {
	if source.isSchemaFile() {
		return wanted, false, fmt.Errorf("%s is a schema, and nothing that can be run; `corbel package gen-sdk` takes one", source.Source)
	}
	if source.isBareName() && source.Overlay != "" {
		return wanted, false, fmt.Errorf("an overlay goes with a new openapi: source; for %s, write `overlay` in its declaration", source.Source)
	} else if source.isBareName() {
		declared, isDeclared := of.Packages[source.Source]
		if _, isBuiltin := builtin.Package(source.Source); isDeclared || isBuiltin {
			declared.Name = source.Source
			return project.Declaration{Package: declared}, false, nil
		}
	}
	if wanted, err = w.newDeclaration(source, of.Dir); err != nil {
		return wanted, false, err
	}
	declared, isDeclared := of.Packages[wanted.Name]
	if isDeclared && !wanted.Matches(declared) {
		return wanted, false, diag.Errorf(declared.Pos, "the package %q is already declared in another way", wanted.Name).
			WithHint("Edit the declaration, and run `corbel install --upgrade` and `corbel package add %s`. Or give the new one another name with --name.", wanted.Name)
	}
	return wanted, !isDeclared, nil
}

// prepareFolder installs what a package needs to run from source, and gives it the name that it gives itself.
func (w *Workspace) prepareFolder(ctx context.Context, of *project.Project, source PackageSource, wanted project.Declaration) (project.Declaration, bool, error) {
	options := w.catalogOptions(of, nil)
	options.KeepLock, options.Declared, options.Plugins = true, withPackage(nil, wanted.Package), nil
	packages := catalog.New(options)
	_, err := packages.Install(ctx, false)
	if err == nil && source.Name == "" && !source.isBareName() {
		source.Name, err = ownName(ctx, packages, wanted.Name)
	}
	if err = errors.Join(err, packages.Close()); err != nil {
		return wanted, false, err
	}
	return w.declaration(of, source)
}

func ownName(ctx context.Context, packages *catalog.Catalog, name string) (string, error) {
	pkg, err := packages.Load(ctx, providers.Request{Name: name})
	if err != nil {
		return "", err
	}
	described, err := pkg.Schema(ctx)
	if err != nil {
		return "", err
	}
	return described.Name(), nil
}

func (w *Workspace) declareAndPin(ctx context.Context, of *project.Project, wanted project.Declaration, isNew bool) (err error) {
	options := w.catalogOptions(of, nil)
	if options.Report = nil; isNew { // its remarks have been made once
		options.Declared = withPackage(options.Declared, wanted.Package)
	}
	packages := catalog.New(options)
	defer func() { err = errors.Join(err, packages.Close()) }()
	if !isNew {
		_, err = packages.Load(ctx, providers.Request{Name: wanted.Name})
		return err
	}
	_, pin, err := packages.Switch(ctx, wanted.Name)
	if err != nil {
		return err
	}
	// A download takes long, so the file is read only now.
	data, err := yamldoc.ReadBytes(of.File)
	if err == nil {
		data, err = wanted.AddTo(filepath.Base(of.File), data)
	}
	if err == nil {
		err = atomicfile.Write(of.File, data, 0o644)
	}
	if err != nil {
		return err
	}
	return pin()
}

func usageOf(sdk SDK, in *project.Project) string {
	from := func(dir string) string { return relativeTo(dir, sdk.Dir) }
	folder, name := from(in.ProgramDir), codegen.Snake(sdk.Package)
	switch sdk.Language {
	case "go":
		if module, dir := goModuleOf(sdk.Dir); module != "" {
			return fmt.Sprintf("Import it with:\n\n  import %s %q\n\nThe module must require %s.", golang.PackageName(sdk.Package), path.Join(module, from(dir)), path.Dir(golang.SDK))
		}
		return "No Go module holds that folder yet. Its import path will be the module's, and then the folder's."
	case "typescript":
		return fmt.Sprintf("Import it with:\n\n  import * as %s from %q;", name, from(filepath.Dir(filepath.Join(in.ProgramDir, cmp.Or(in.EntryPoint, "index.ts")))))
	case "python":
		if dotted, inside := strings.CutPrefix(folder, "./"); inside {
			return fmt.Sprintf("Import it with:\n\n  import %s as %s", strings.ReplaceAll(dotted, "/", "."), name)
		}
		return fmt.Sprintf("Put %s on PYTHONPATH, and import %s.", filepath.Dir(sdk.Dir), filepath.Base(sdk.Dir))
	case "jsonschema":
		return fmt.Sprintf("For completion in an editor, start the program with:\n\n  # yaml-language-server: $schema=%s/schema.json", folder)
	case "rust":
		return fmt.Sprintf("Add it to the dependencies in Cargo.toml, with path = %q.", folder)
	}
	return fmt.Sprintf("Import it by the name of its module, followed by %s.", strings.TrimPrefix(folder, "."))
}

// relativeTo spells the way from one folder to another, as an import does.
func relativeTo(from, to string) string {
	relative, err := filepath.Rel(from, to)
	if err != nil {
		return filepath.ToSlash(to)
	} else if filepath.IsLocal(relative) {
		return "./" + filepath.ToSlash(relative)
	}
	return filepath.ToSlash(relative)
}

// goModuleOf finds the module that dir is in, and its folder.
func goModuleOf(dir string) (module, root string) {
	for ; ; dir = filepath.Dir(dir) {
		data, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
		for line := range strings.Lines(string(data)) {
			if words := strings.Fields(line); len(words) > 1 && words[0] == "module" {
				return strings.Trim(words[1], `"`), dir
			}
		}
		if data != nil || dir == filepath.Dir(dir) {
			return "", ""
		}
	}
}
