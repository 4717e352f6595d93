package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) packageInspectCommand() *cobra.Command {
	var source corbel.PackageSource
	cmd := dataCommand(&cobra.Command{
		Use: "inspect PACKAGE [TYPE]", Short: "Show what was made of an OpenAPI specification, and why", Args: arity(1, 2),
		Example: "  corbel package inspect forge Repository\n  corbel package inspect openapi:./forge.json --overlay forge.overlay.yaml",
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			source.Source = args[0]
			report, err := w.InspectPackage(ctx, source, argument(args, 1))
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(report)
			}
			printPackageReport(a.stdout, report, len(args) == 1)
			return nil
		}),
	})
	sourceFlags(cmd, &source)
	a.jsonFlag(cmd)
	return cmd
}

func printPackageReport(w io.Writer, report *corbel.PackageReport, whole bool) {
	fmt.Fprintln(w, render.Clean(strings.TrimSpace(report.Package+": "+report.Title+" "+report.APIVersion)))
	section := func(title string, rows [][]string) {
		if len(rows) > 0 {
			fmt.Fprintf(w, "\n%s\n", render.Clean(title))
			for i, row := range rows {
				rows[i] = append([]string{""}, row...)
			}
			render.Table(w, nil, rows)
		}
	}
	unconfirmed := false
	for _, r := range report.Resources {
		rows := [][]string{{"ID", r.ID}}
		for _, create := range r.Creates {
			rows = append(rows, []string{"create", create})
		}
		for _, row := range [][]string{{"read", r.Read}, {"update", r.Update}, {"delete", r.Delete}} {
			if row[1] == "" {
				row[1] = "none"
			}
			rows = append(rows, row)
		}
		rows = append(rows, wrappedRows("in place", r.InPlace)...)
		for _, each := range r.Replaces {
			label := "replaces"
			if each.NeedsConfirming {
				label, unconfirmed = "replaces?", true
			}
			rows = append(rows, []string{label, each.Field + ": " + each.Why})
		}
		section(r.Type, rows)
	}
	var functions [][]string
	for _, f := range report.Functions {
		if f.Paged {
			f.Operation += " (all pages)"
		}
		functions = append(functions, []string{f.Name, f.Operation})
	}
	section("Functions", functions)

	var reasons []string
	leftOut := map[string][][]string{}
	for _, each := range report.LeftOut {
		if leftOut[each.Reason] == nil {
			reasons = append(reasons, each.Reason)
		}
		leftOut[each.Reason] = append(leftOut[each.Reason], []string{each.Operation})
	}
	for _, reason := range reasons {
		section("Left out: "+reason, leftOut[reason])
	}
	if unconfirmed {
		fmt.Fprintln(w, "\n`replaces?` needs confirming: such a change is refused until the overlay or --replace confirms it.")
	}
	if whole {
		fmt.Fprintf(w, "\n%s, %s, %s left out.\n", diag.Count(len(report.Resources), "type"), diag.Count(len(report.Functions), "function"), diag.Count(len(report.LeftOut), "operation"))
	}
}

// wrappedRows lists names beside a label, in lines that fit a terminal.
func wrappedRows(label string, names []string) (rows [][]string) {
	const width = 64
	for _, name := range names {
		if last := len(rows) - 1; last >= 0 && len(rows[last][1])+len(name) < width {
			rows[last][1] += " " + name
		} else {
			rows, label = append(rows, []string{label, name}), ""
		}
	}
	return rows
}
