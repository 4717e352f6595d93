package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) installCommand() *cobra.Command {
	var options corbel.InstallOptions
	cmd := &cobra.Command{
		Use: "install", Short: "Install the project's dependencies and providers, and pin the providers in corbel.lock",
		Example: "  corbel install --upgrade", Args: arity(0, 0),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return excludes(cmd, "no-plugins", "upgrade") },
		RunE:    a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error { return a.install(ctx, w, options) }),
	}
	cmd.Flags().BoolVar(&options.NoDependencies, "no-dependencies", false, "leave out the program's dependencies")
	cmd.Flags().BoolVar(&options.NoPlugins, "no-plugins", false, "leave out providers and source packages")
	cmd.Flags().BoolVar(&options.Upgrade, "upgrade", false, "move each pin to the newest acceptable version")
	return cmd
}

func (a *app) install(ctx context.Context, w *corbel.Workspace, options corbel.InstallOptions) error {
	installed, err := w.Install(ctx, options)
	for _, plugin := range installed {
		a.say("%s: %s", plugin.Name, describePlugin(plugin))
	}
	if err == nil && len(installed) == 0 && !options.NoPlugins {
		a.say("The project declares no packages, and needs no provider installed.")
	}
	return err
}

func describePlugin(plugin corbel.Plugin) string {
	return strings.TrimSpace(cmp.Or(plugin.Source, plugin.Path) + " " + plugin.Version)
}

func (a *app) pluginCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "plugin", Short: "Manage the providers on this machine"},
		a.pluginListCommand(), a.pluginInstallCommand(), a.pluginRemoveCommand())
}

type pluginJSON struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Version     string `json:"version"`
	Size        int64  `json:"size"`
	InstallTime string `json:"installTime,omitempty"`
	// LastUsedTime, which Pulumi's Automation API for Python needs, repeats the time of the install.
	LastUsedTime string `json:"lastUsedTime"`
	Source       string `json:"source,omitempty"`
	Path         string `json:"path"`
}

func (a *app) pluginListCommand() *cobra.Command {
	cmd := dataCommand(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the providers", Args: arity(0, 0),
		RunE: a.inWorkspace(func(_ context.Context, w *corbel.Workspace, _ []string) error {
			plugins, err := w.Plugins()
			if err != nil {
				return err
			}
			listed, rows := []pluginJSON{}, [][]string{}
			for _, p := range plugins {
				listed = append(listed, pluginJSON{
					p.Name, p.Kind, p.Version, p.Size, jsonTime(p.InstallTime), p.InstallTime.UTC().Format(jsonTimeLayout), p.Source, p.Path,
				})
				rows = append(rows, []string{p.Name, p.Version, p.Source, fmt.Sprintf("%.1f MB", float64(p.Size)/1e6), p.Path})
			}
			if a.json {
				return a.printJSON(listed)
			}
			render.Table(a.stdout, []string{"NAME", "VERSION", "SOURCE", "SIZE", "PATH"}, rows)
			return nil
		}),
	})
	a.formatFlags(cmd)
	return cmd
}

// withoutKind drops the kind that comes first in Pulumi's form, KIND NAME [VERSION].
func withoutKind(cmd *cobra.Command, args []string) ([]string, error) {
	if len(args) > 0 && (args[0] == "resource" || args[0] == "terraform") {
		args = args[1:]
	}
	return args, arity(0, 2)(cmd, args)
}

func (a *app) pluginInstallCommand() *cobra.Command {
	var (
		named  []string
		wanted corbel.WantedPlugin
	)
	cmd := &cobra.Command{
		Use: "install [SOURCE [VERSION]]", Short: "Download a provider, or else those of the project",
		Example: "  corbel plugin install terraform:hashicorp/tls 4.1.0\n  corbel plugin install resource aws 7.0.0",
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if named, err = withoutKind(cmd, args); err == nil && (len(args) > 0 || wanted != corbel.WantedPlugin{}) {
				err = arity(1, 2)(cmd, named)
			}
			return err
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			if len(named) == 0 {
				return a.install(ctx, w, corbel.InstallOptions{})
			}
			wanted.Source, wanted.Version = named[0], argument(named, 1)
			plugin, err := w.InstallPlugin(ctx, wanted)
			if err == nil {
				a.say("%s is in %s", describePlugin(plugin), plugin.Path)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&wanted.Server, "server", "", "download a Pulumi plugin from this `URL`")
	cmd.Flags().StringVarP(&wanted.File, "file", "f", "", "install a Pulumi plugin from this .tar.gz `archive`")
	return cmd
}

func (a *app) pluginRemoveCommand() *cobra.Command {
	var (
		all   bool
		named []string
	)
	cmd := &cobra.Command{
		Use: "rm [NAME [VERSION]]", Aliases: []string{"remove", "delete"}, Short: "Remove providers that Corbel downloaded",
		Example: "  corbel plugin rm tls 4.1.0",
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if named, err = withoutKind(cmd, args); err == nil && ((len(args) == 0 && !all) || (len(named) > 0 && all)) {
				err = usagef("either name a provider, or give --all").withHint("Usage: %s", cmd.UseLine())
			}
			return err
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			plugins, err := w.Plugins()
			if err != nil {
				return err
			}
			plugins = slices.DeleteFunc(plugins, func(p corbel.Plugin) bool { return !p.Removable || !matches(p, named) })
			if len(plugins) == 0 {
				if len(named) > 0 {
					return fmt.Errorf("no provider that Corbel downloaded matches %q; `corbel plugin ls` lists them", strings.Join(named, " "))
				}
				a.say("There is nothing to remove.")
				return nil
			}
			var names []string
			for _, plugin := range plugins {
				names = append(names, describePlugin(plugin))
			}
			if err := a.confirm(ctx, "Remove %s?", strings.Join(names, ", ")); err != nil {
				return err
			}
			for i, plugin := range plugins {
				failure := w.RemovePlugin(plugin)
				if err = errors.Join(err, failure); failure == nil {
					a.say("Removed %s.", names[i])
				}
			}
			return err
		}),
	}
	a.yesFlag(cmd)
	cmd.Flags().BoolVarP(&all, "all", "a", false, "remove all of them")
	return cmd
}

// matches takes a name or a source, with or without its registry, and perhaps a version.
func matches(plugin corbel.Plugin, named []string) bool {
	if len(named) == 0 {
		return true
	}
	scheme, address, _ := strings.Cut(plugin.Source, ":")
	return strings.HasSuffix("/"+address, "/"+strings.TrimPrefix(named[0], scheme+":")) &&
		(argument(named, 1) == "" || strings.TrimPrefix(named[1], "v") == plugin.Version)
}
