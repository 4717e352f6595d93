package corbel

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/cue"
	"github.com/corbel-iac/corbel/internal/codegen/golang"
	"github.com/corbel-iac/corbel/internal/codegen/jsonschema"
	"github.com/corbel-iac/corbel/internal/codegen/python"
	"github.com/corbel-iac/corbel/internal/codegen/rust"
	"github.com/corbel-iac/corbel/internal/codegen/typescript"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
)

// generators is the table of languages.
func generators() map[string]codegen.Generator {
	return map[string]codegen.Generator{
		"go":         golang.Generate,
		"rust":       rust.Generate,
		"cue":        cue.Generate,
		"jsonschema": jsonschema.Generate,
		"python":     python.Generate,
		"typescript": typescript.Generate,
	}
}

// SDKLanguages lists the languages that GenerateSDK writes.
func SDKLanguages() []string { return slices.Sorted(maps.Keys(generators())) }

// SDKOptions steer the generation of an SDK.
type SDKOptions struct {
	// Language is one of SDKLanguages. Pulumi's name nodejs means typescript.
	Language string
	// Out is the folder that gets the files.
	Out string
	// Only chooses types and functions, in any spelling that YAML accepts or by a pattern with *.
	Only []string
}

// SDK is generated code.
type SDK struct {
	Package, Language string
	// Dir is absolute.
	Dir                  string
	Resources, Functions int
}

// GenerateSDK writes typed code for a package. It needs no project, and pins nothing. It removes the
// files of an earlier call that are no longer wanted, and overwrites no file that it did not generate.
func (w *Workspace) GenerateSDK(ctx context.Context, source PackageSource, options SDKOptions) (SDK, error) {
	if options.Out == "" {
		return SDK{}, fmt.Errorf("the SDK of %s needs a folder to go into", source.Source)
	}
	sdk, output, err := w.prepareSDK(ctx, source, options)
	if err != nil {
		return SDK{}, err
	}
	return sdk, output.Write()
}

// prepareSDK writes nothing.
func (w *Workspace) prepareSDK(ctx context.Context, source PackageSource, options SDKOptions) (sdk SDK, output codegen.Output, err error) {
	if options.Language == "nodejs" {
		options.Language = "typescript"
	}
	generator := generators()[options.Language]
	if generator == nil {
		return sdk, output, fmt.Errorf("there are no SDKs in %q; the languages are %s", options.Language, strings.Join(SDKLanguages(), ", "))
	}
	err = w.withSchema(ctx, source, func(described schema.Package, served providers.Implementation) error {
		pkg, err := codegen.Describe(described, served, options.Only)
		if err != nil {
			return err
		}
		sdk = SDK{pkg.Name, options.Language, w.absolute(options.Out), len(pkg.Resources), len(pkg.Functions)}
		output = codegen.Output{Dir: sdk.Dir, Package: sdk.Package, Language: sdk.Language}
		output.Files, err = generator(pkg)
		return err
	})
	if err == nil {
		err = ctx.Err()
	}
	return sdk, output, err
}
