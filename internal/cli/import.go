package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/urn"
)

// importRun is `corbel import`, with its flags.
type importRun struct {
	run
	options               corbel.ResourceImport
	one                   corbel.ImportedResource
	protect, generateCode bool
}

func (a *app) importCommand() *cobra.Command {
	r := &importRun{run: run{app: a, kind: event.KindImport}}
	cmd := &cobra.Command{
		Use: "import [TYPE NAME ID]", Short: "Record objects that exist, and print their declarations",
		Long: `Record objects that exist, and print their declarations for the program.
It runs no program and changes no object. If one of the objects cannot be imported, none is.`,
		Example: `  corbel import aws:S3Bucket logs acme-logs
  corbel import --file resources.json --out imported.yaml`,
		Args: arity(0, 3), ValidArgsFunction: cobra.NoFileCompletions, PreRunE: r.prepareImport,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			s, err := w.Stack(ctx, r.stackName, corbel.StackOptions{ConfigFile: r.configFile, CreateFirst: true})
			if err != nil {
				return err
			}
			r.options.Run, r.options.Unprotected, r.options.NoCode = r.RunOptions, !r.protect, !r.generateCode
			r.running.Store(true)
			imported, err := s.ImportResources(ctx, r.options)
			r.running.Store(false)
			r.showDeclarations(imported)
			return err
		}),
	}
	flags := cmd.Flags()
	a.stackFlag(cmd)
	a.configFileFlag(cmd)
	a.yesFlag(cmd)
	a.formatFlags(cmd)
	r.addAutomationFlags(cmd)
	flags.StringVarP(&r.options.File, "file", "f", "", "import the resources that this JSON `file` lists")
	flags.StringVarP(&r.options.Out, "out", "o", "", "write the declarations to this new `file`")
	flags.StringVar(&r.one.Parent, "parent", "", "the parent, as `[VARIABLE=]URN`")
	flags.StringVar(&r.one.Provider, "provider", "", "the explicit provider, as `[VARIABLE=]URN`")
	flags.StringSliceVar(&r.one.Properties, "properties", nil, "declare only the inputs with these `names`")
	flags.BoolVar(&r.protect, "protect", true, "protect the resources from deletion")
	flags.BoolVar(&r.generateCode, "generate-code", true, "make the declarations")
	flags.StringVarP(&r.Message, "message", "m", "", "keep this `text` with the update in the history")
	flags.IntVarP(&r.Parallel, "parallel", "p", 0, "make at most `N` provider calls at once")
	flags.BoolVar(&r.PreviewOnly, "preview-only", false, "stop after the preview")
	flags.BoolVar(&r.SkipPreview, "skip-preview", false, "go ahead without showing a preview, and without asking")
	flags.BoolVar(&r.look.Diff, "diff", false, "show every property in full")
	flags.BoolVar(&r.look.SuppressOutputs, "suppress-outputs", false, "leave out the stack's outputs")
	flags.BoolVar(&r.plain, "suppress-progress", false, "print plain lines instead of the live tree")
	flags.BoolVarP(&r.debug, "debug", "d", false, "")
	flags.Lookup("debug").Hidden = true
	return cmd
}

func (r *importRun) prepareImport(cmd *cobra.Command, args []string) error {
	err := excludes(cmd, "file", "parent", "provider", "properties")
	switch {
	case r.options.File != "" && len(args) > 0:
		err = errors.Join(err, usagef("--file takes the place of TYPE, NAME and ID"))
	case r.options.File == "" && len(args) < 3:
		err = errors.Join(err, usagef("too few arguments").withHint("Give TYPE, NAME and ID, or --file."))
	case r.options.Out != "" && !r.generateCode:
		err = errors.Join(err, usagef("--out and --generate-code=false exclude each other"))
	case r.options.File == "":
		r.one.Type, r.one.Name, r.one.ID, r.options.NameTable = args[0], args[1], args[2], map[string]string{}
		err = errors.Join(r.tabulate("parent", &r.one.Parent), r.tabulate("provider", &r.one.Provider))
		r.options.Resources = []corbel.ImportedResource{r.one}
	}
	if err != nil {
		return err
	}
	return r.prepare(cmd)
}

// tabulate moves a flag's URN to the name table, and leaves its variable.
func (r *importRun) tabulate(flag string, given *string) error {
	if *given == "" {
		return nil
	}
	variable, text, named := strings.Cut(*given, "=")
	if !named || strings.HasPrefix(*given, "urn:") {
		variable, text = "", *given
	}
	u, err := urn.Parse(text)
	if err != nil {
		return usagef("--%s takes [VARIABLE=]URN", flag).withHint("`corbel stack --show-urns` lists the URNs.")
	} else if variable == "" {
		variable = u.Name()
	}
	if other, taken := r.options.NameTable[variable]; taken && other != text {
		return usagef("the parent and the provider are both called %q", variable).withHint("Give one as VARIABLE=URN.")
	}
	*given, r.options.NameTable[variable] = variable, text
	return nil
}

func (r *importRun) showDeclarations(imported corbel.Imported) {
	if imported.Code == "" {
		return
	}
	notes := []string{"Add the declarations to the program before the next `corbel up`, which deletes what is neither declared nor protected."}
	if r.PreviewOnly {
		notes = []string{"Nothing was imported: with these declarations, `corbel up` would create new objects."}
	}
	for _, secret := range imported.Secrets.Fields() {
		if imported.SecretsStored {
			notes = append(notes, fmt.Sprintf("The secret %s is now in the stack's config, encrypted.", secret.Key))
		}
	}
	switch {
	case r.options.Out != "":
		notes = append([]string{"Wrote " + r.options.Out + "."}, notes...)
	case r.json: // stdout has events alone
		fmt.Fprint(r.stderr, imported.Code)
	default:
		fmt.Fprint(r.stdout, "\n"+imported.Code+"\n")
	}
	if !r.json {
		r.say("%s", strings.Join(notes, "\n"))
	}
}
