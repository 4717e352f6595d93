package cli

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
)

func (a *app) packageCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "package", Short: "Add packages, generate their SDKs and read their schemas"},
		a.packageAddCommand(), a.genSDKCommand(), a.getSchemaCommand(), a.packageDocsCommand(), a.packageInspectCommand())
}

// sourceArguments reads PACKAGE [PARAMETER...] and its flags into source.
func sourceArguments(cmd *cobra.Command, source *corbel.PackageSource) {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			source.Source, source.Parameters = args[0], args[1:]
		}
		return arity(1, unlimited)(cmd, args)
	}
	sourceFlags(cmd, source)
}

func sourceFlags(cmd *cobra.Command, source *corbel.PackageSource) {
	cmd.Flags().StringVar(&source.Overlay, "overlay", "", "a `file` that corrects what is inferred from an OpenAPI specification")
	cmd.Flags().StringVar(&source.Name, "name", "", "the `name` that the package's types start with (default: the end of its source)")
}

func sdkFlags(cmd *cobra.Command, options *corbel.SDKOptions, required ...string) {
	languages := corbel.SDKLanguages()
	cmd.Flags().StringVar(&options.Language, "language", "", "the SDK's `language`: "+strings.Join(languages, ", "))
	cmd.Flags().StringVarP(&options.Out, "out", "o", "", "the `folder` that gets the files")
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "generate only these `types` and functions; * stands for any text")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range required {
			if cmd.Flags().Lookup(name).Value.String() == "" {
				return usagef("--%s is missing", name).withHint("%s", seeHelp(cmd, ""))
			}
		}
		if given := options.Language; given != "" && given != "nodejs" && !slices.Contains(languages, given) {
			return usagef("there are no SDKs in %q", given).withHint("The languages are %s.", strings.Join(languages, ", "))
		}
		return nil
	}
}

func (a *app) saySDK(sdk corbel.SDK) {
	a.say("Generated %s and %s of %s in %s.", diag.Count(sdk.Resources, "type"), diag.Count(sdk.Functions, "function"), sdk.Package, sdk.Dir)
}

func (a *app) genSDKCommand() *cobra.Command {
	var (
		source  corbel.PackageSource
		options corbel.SDKOptions
	)
	cmd := &cobra.Command{
		Use: "gen-sdk PACKAGE [PARAMETER...]", Short: "Generate typed code for a package",
		Example: "  corbel package gen-sdk terraform:hashicorp/tls@4.1.0 --language go --out sdks/tls\n" +
			"  corbel package gen-sdk aws --language python --out sdks/aws --only 'aws:S3Bucket*,aws:SqsQueue'",
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			sdk, err := w.GenerateSDK(ctx, source, options)
			if err == nil {
				a.saySDK(sdk)
			}
			return err
		}),
	}
	sourceArguments(cmd, &source)
	sdkFlags(cmd, &options, "language", "out")
	return cmd
}

func (a *app) getSchemaCommand() *cobra.Command {
	var source corbel.PackageSource
	cmd := dataCommand(&cobra.Command{
		Use: "get-schema PACKAGE [PARAMETER...]", Short: "Print a package's schema in Pulumi's JSON format",
		Example: "  corbel package get-schema terraform:hashicorp/tls > tls.json",
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			text, err := w.PackageSchema(ctx, source)
			if err == nil {
				_, err = a.stdout.Write(text)
			}
			return err
		}),
	})
	sourceArguments(cmd, &source)
	return cmd
}

func (a *app) packageAddCommand() *cobra.Command {
	var (
		source  corbel.PackageSource
		options corbel.SDKOptions
	)
	cmd := &cobra.Command{
		Use: "add PACKAGE [PARAMETER...]", Short: "Declare, install and pin a package, and generate its SDK in sdks/NAME",
		Example: "  corbel package add terraform:hashicorp/tls@4.1.0\n  corbel package add terraform-provider hashicorp/tls 4.1.0\n  corbel package add ./components/net",
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			added, err := w.AddPackage(ctx, source, options)
			if added.DeclaredIn != "" {
				a.say("Declared %s in %s.", added.Package, filepath.Base(added.DeclaredIn))
			}
			if err == nil {
				a.saySDK(added.SDK)
				a.printText(added.Usage)
			}
			return err
		}),
	}
	sourceArguments(cmd, &source)
	sdkFlags(cmd, &options)
	return cmd
}

func (a *app) packageDocsCommand() *cobra.Command {
	return dataCommand(&cobra.Command{
		Use: "docs {TYPE | PACKAGE [TYPE]}", Short: "Explain a type or a function, or list those of a package", Args: arity(1, 2),
		Example: "  corbel package docs random:RandomPet\n  corbel package docs terraform:hashicorp/tls PrivateKey\n  corbel package docs 'aws:S3*'",
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			text, err := w.PackageDocs(ctx, corbel.PackageSource{Source: args[0]}, argument(args, 1))
			if err == nil {
				_, err = io.WriteString(a.stdout, text)
			}
			return err
		}),
	})
}
