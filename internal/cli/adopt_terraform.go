package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) adoptTerraformCommand() *cobra.Command {
	var (
		wanted                    corbel.TerraformOptions
		config, secrets, versions []string
	)
	cmd := &cobra.Command{
		Use: "terraform FILE", Short: "Make a project and a stack from the state of Terraform or OpenTofu",
		Example: `  corbel adopt terraform terraform.tfstate
  tofu state pull | corbel adopt terraform - --config aws:profile=prod --config aws.west:profile=prod`,
		Args: arity(1, 1),
		PreRunE: func(*cobra.Command, []string) error {
			open, openErr := parsePairs("config", config, corbel.ConfigValue{})
			hidden, hiddenErr := parsePairs("secret", secrets, corbel.ConfigValue{Secret: true})
			pins, pinErr := parsePairs("provider", versions, corbel.ConfigValue{})
			wanted.Config, wanted.Versions = append(open, hidden...), map[string]string{}
			for _, pin := range pins {
				wanted.Versions[pin.Key] = pin.Text
			}
			return errors.Join(openErr, hiddenErr, pinErr)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			var from io.Reader = interruptibleReader{cmd.Context(), a.stdin}
			if wanted.Source = "standard input"; args[0] != "-" {
				opened, err := os.Open(a.path(args[0]))
				if err != nil {
					return err
				}
				defer opened.Close()
				from, wanted.Source, wanted.SourceDir = opened, args[0], filepath.Dir(a.path(args[0]))
			}
			report, err := corbel.AdoptTerraform(cmd.Context(), a.options(cmd.Context()), from, wanted)
			if err == nil {
				a.printText(describeTerraformAdoption(report, !wanted.NoProtect))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&wanted.Name, "name", "n", "", "the project's `name`; by default its folder's")
	flags.StringVarP(&wanted.Stack, "stack", "s", "", "the stack's `name`; by default dev")
	flags.StringArrayVarP(&config, "config", "c", nil, "give a provider a setting, as `PROVIDER[.ALIAS]:KEY=VALUE`")
	flags.StringArrayVar(&secrets, "secret", nil, "like --config, for a `SETTING` to encrypt")
	flags.StringArrayVar(&versions, "provider", nil, "use this version of a provider, as `NAME=VERSION`")
	flags.BoolVar(&wanted.NoProtect, "no-protect", false, "do not protect the resources against deletion")
	secretsProviderFlag(cmd, &wanted.SecretsProvider)
	return cmd
}

func describeTerraformAdoption(report corbel.TerraformReport, protected bool) string {
	text := "Adopted " + diag.Count(report.Resources, "resource") + " as stack '" + report.Stack + "' of the project " + report.Project + ". No resource was changed.\n" +
		"The program is Pulumi.yaml. Pulumi." + report.Stack + ".yaml has its config, with " + diag.Count(report.Secrets, "secret") + "."
	section := func(title string, lines ...string) {
		for i, line := range lines {
			if i == 0 {
				text += "\n\n" + title
			}
			text += "\n  " + render.Clean(line)
		}
	}
	var providers []string
	for _, p := range report.Providers {
		line := p.Name + ": " + strings.TrimPrefix(p.Source, "terraform:") + " " + p.Version
		if p.Resource != "" {
			line += ", declared as " + p.Resource
		}
		if p.Settings.Len() > 0 {
			line += ", with " + p.Settings.String()
		}
		providers = append(providers, line)
	}
	section("Providers:", providers...)
	section("Could not be configured, so their resources were validated but not planned:", report.Unconfigured...)
	section("A preview will still find these; edit the program or the provider's settings:", report.Differences...)
	tainted := "Tainted, so the next update replaces them:"
	if protected {
		tainted = "Tainted, so previews and updates fail until you remove their `protect` or run `corbel state untaint`:"
	}
	section(tainted, report.Tainted...)
	section("Have a deposed object, which the next update deletes:", report.Deposed...)
	lost := []string{"provisioners, ignore_changes, replace_triggered_by and conditions, which no state holds", "variables and expressions: their results are written as values"}
	if lost = append(lost, "prevent_destroy: nothing is protected"); protected {
		lost[len(lost)-1] = "prevent_destroy: every resource has `protect: true` instead, for you to remove"
	}
	for _, list := range []struct {
		what  string
		names []string
	}{
		{"data sources, whose results are written as values", report.DataSources},
		{"Terraform's own resources, which have no object", report.Unsupported},
		{"the sources of these outputs, which are constants now", report.Constants},
	} {
		if len(list.names) > 0 {
			lost = append(lost, list.what+": "+strings.Join(list.names, ", "))
		}
	}
	section("Not carried over:", lost...)
	section("Next:",
		"1. Stop running Terraform or OpenTofu on these resources, in CI too. Do not run its destroy.",
		"2. Give the providers any other settings that they had, such as an account or a role: with",
		"   `corbel config set PROVIDER:KEY VALUE`, or for a declared one under its `properties`.",
		"3. corbel refresh      (nothing can be changed until this has found every resource)",
		"4. corbel preview --refresh --expect-no-changes")
	return text
}
