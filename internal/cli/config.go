package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxValueSize bounds a config value on standard input.
const maxValueSize = 16 << 20

func (a *app) configCommand() *cobra.Command {
	list := func(cmd *cobra.Command) *cobra.Command {
		cmd.Args, cmd.RunE = arity(0, 0), a.onStack(a.listConfig)
		a.jsonFlag(cmd)
		a.showSecretsFlag(cmd)
		return dataCommand(cmd)
	}
	cmd := list(&cobra.Command{
		Use: "config", Short: "List and change a stack's config",
		Example: `  corbel config set size 3
  corbel config set --secret dbPassword
  corbel config set --path tags.team web`,
	})
	a.stackFlag(cmd)
	a.configFileFlag(cmd)
	return parent(cmd,
		list(&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the values"}),
		a.configGetCommand(), a.configSetCommand(), a.configSetAllCommand(), a.configCopyCommand(), a.configRefreshCommand(),
		a.configRemoveCommand(&cobra.Command{Use: "rm KEY", Aliases: []string{"remove", "delete"}, Short: "Remove a value", Args: arity(1, 1)}),
		a.configRemoveCommand(&cobra.Command{
			Use: "rm-all KEY...", Aliases: []string{"remove-all", "delete-all"}, Short: "Remove several values", Args: arity(1, unlimited),
		}),
	)
}

func pathFlag(cmd *cobra.Command, path *bool) {
	cmd.Flags().BoolVar(path, "path", false, "a key is a path into a value, such as tags.team or ports[0]")
}

// configJSON is a config value as Pulumi prints it. A hidden secret has no value.
type configJSON struct {
	Value       *string         `json:"value,omitempty"`
	ObjectValue json.RawMessage `json:"objectValue,omitempty"`
	Secret      bool            `json:"secret"`
}

func describeConfig(v corbel.Value, showSecrets bool) configJSON {
	described := configJSON{Secret: v.ContainsSecret()}
	if described.Secret && !showSecrets {
		return described
	}
	text := valueText(v.Revealed())
	if described.Value = &text; v.Kind() == value.KindMap || v.Kind() == value.KindList {
		described.ObjectValue = json.RawMessage(text)
	}
	return described
}

func describeAllConfig(values corbel.Value, showSecrets bool) map[string]configJSON {
	described := map[string]configJSON{}
	for _, field := range values.Fields() {
		described[field.Key] = describeConfig(field.Value, showSecrets)
	}
	return described
}

func (a *app) listConfig(_ context.Context, s *corbel.Stack, _ []string) error {
	values, err := s.Config(a.showSecrets)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(describeAllConfig(values, a.showSecrets))
	}
	var rows [][]string
	for _, field := range values.Fields() {
		rows = append(rows, []string{strings.TrimPrefix(field.Key, s.Project()+":"), valueText(a.reveal(field.Value))})
	}
	render.Table(a.stdout, []string{"KEY", "VALUE"}, rows)
	return nil
}

func (a *app) configGetCommand() *cobra.Command {
	var path bool
	cmd := dataCommand(&cobra.Command{
		Use: "get KEY", Short: "Print one value, even a secret", Args: arity(1, 1),
		RunE: a.onStack(func(_ context.Context, s *corbel.Stack, args []string) error {
			found, err := s.GetConfig(corbel.ConfigKey{Key: args[0], Path: path})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(describeConfig(found, true))
			}
			a.printText(valueText(found.Revealed()))
			return nil
		}),
	})
	pathFlag(cmd, &path)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) configSetCommand() *cobra.Command {
	var (
		setting        corbel.ConfigValue
		plaintext, raw bool
	)
	cmd := &cobra.Command{
		Use: "set KEY [VALUE]", Short: "Set a value",
		Long: "Set a value. Without VALUE, it is read from standard input, or asked for without being shown.",
		Example: `  corbel config set aws:region eu-west-1
  corbel config set --secret tlsKey < key.pem
  corbel config set --type int offset -- -5`,
		Args: arity(1, 2), Annotations: map[string]string{takesSecrets: "true"},
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := excludes(cmd, "secret", "plaintext"); err != nil {
				return err
			}
			setting.Key, setting.Text, setting.Guard = args[0], argument(args, 1), !plaintext
			if len(args) == 1 {
				setting.Text, err = a.readValue(cmd.Context(), args[0], raw)
			}
			return err
		},
		RunE: a.openingStack(true, func(_ context.Context, s *corbel.Stack, _ []string) error { return s.SetConfig(setting) }),
	}
	pathFlag(cmd, &setting.Path)
	flags := cmd.Flags()
	flags.BoolVar(&setting.Secret, "secret", false, "encrypt the value")
	flags.BoolVar(&plaintext, "plaintext", false, "store the value in clear, even if it looks like a secret")
	flags.BoolVar(&raw, "raw", false, "keep the last newline of standard input")
	flags.Var(&choice{&setting.Type, []string{"string", "bool", "int", "float", "json"}}, "type", "the value's `type`: string, bool, int, float or json")
	return cmd
}

func (a *app) readValue(ctx context.Context, key string, raw bool) (string, error) {
	if a.interactive() {
		return a.askHidden(ctx, "Value of "+render.Clean(key)+" (not shown): ")
	}
	if a.inIsTerminal {
		return "", usagef("the value is missing, and cannot be asked for here").withHint("Give it as an argument, or on standard input.")
	}
	data, err := io.ReadAll(io.LimitReader(interruptibleReader{ctx, a.stdin}, maxValueSize+1))
	if len(data) > maxValueSize {
		return "", fmt.Errorf("the value is larger than %d MiB", maxValueSize>>20)
	}
	if line, ended := strings.CutSuffix(string(data), "\n"); ended && !raw {
		return strings.TrimSuffix(line, "\r"), err
	}
	return string(data), err
}

func (a *app) configSetAllCommand() *cobra.Command {
	var (
		plain, secret []string
		document      string
		key           corbel.ConfigKey
		settings      []corbel.ConfigValue
	)
	cmd := &cobra.Command{
		Use: "set-all", Short: "Set several values, all or none",
		Example: "  corbel config set-all --plaintext size=3 --secret token=abc",
		Args:    arity(0, 0),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			open, openErr := parsePairs("plaintext", plain, corbel.ConfigValue{ConfigKey: key})
			hidden, hiddenErr := parsePairs("secret", secret, corbel.ConfigValue{ConfigKey: key, Secret: true})
			listed, listErr := parseConfigJSON(document)
			settings = slices.Concat(open, hidden, listed)
			if len(plain)+len(secret)+len(document) == 0 {
				return usagef("there is nothing to set").withHint("Give --plaintext KEY=VALUE or --secret KEY=VALUE.")
			}
			return errors.Join(openErr, hiddenErr, listErr, excludes(cmd, "json", "plaintext", "secret", "path"))
		},
		RunE: a.openingStack(true, func(_ context.Context, s *corbel.Stack, _ []string) error { return s.SetConfig(settings...) }),
	}
	pathFlag(cmd, &key.Path)
	cmd.Flags().StringArrayVar(&plain, "plaintext", nil, "set `KEY=VALUE` in clear")
	cmd.Flags().StringArrayVar(&secret, "secret", nil, "set `KEY=VALUE`, encrypted")
	cmd.Flags().StringVar(&document, "json", "", "set the values in this `text`, as config --json --show-secrets prints it")
	return cmd
}

func parseConfigJSON(document string) (settings []corbel.ConfigValue, err error) {
	var listed map[string]configJSON
	if document != "" && json.Unmarshal([]byte(document), &listed) != nil {
		return nil, usagef("--json takes what `corbel config --json --show-secrets` prints")
	}
	for _, key := range slices.Sorted(maps.Keys(listed)) {
		setting := corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Key: key}, Secret: listed[key].Secret}
		switch entry := listed[key]; {
		case entry.ObjectValue != nil && string(entry.ObjectValue) != "null":
			setting.Text, setting.Type = string(entry.ObjectValue), "json"
		case entry.Value != nil:
			setting.Text = *entry.Value
		default:
			return nil, usagef("--json has no value for %s", key)
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

func (a *app) configRemoveCommand(cmd *cobra.Command) *cobra.Command {
	var path bool
	pathFlag(cmd, &path)
	cmd.RunE = a.onStack(func(_ context.Context, s *corbel.Stack, args []string) error {
		keys := make([]corbel.ConfigKey, len(args))
		for i, key := range args {
			keys[i] = corbel.ConfigKey{Key: key, Path: path}
		}
		return s.RemoveConfig(keys...)
	})
	return cmd
}

func (a *app) configRefreshCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "refresh", Short: "Write the config that the latest run had", Args: arity(0, 0),
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error { return s.RefreshConfig(ctx, force) }),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace the values that the config file has")
	return cmd
}

func (a *app) configCopyCommand() *cobra.Command {
	var (
		path bool
		dest string
	)
	cmd := &cobra.Command{
		Use: "cp [KEY] --dest STACK", Aliases: []string{"copy"}, Short: "Copy one value, or all, to another stack",
		Example: "  corbel config cp --stack dev --dest prod",
		Args:    arity(0, 1),
		PreRunE: func(*cobra.Command, []string) error {
			if dest == "" {
				return usagef("--dest must name the stack to copy to")
			}
			return nil
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			from, err := w.Stack(ctx, a.stackName, corbel.StackOptions{ConfigFile: a.configFile})
			if err != nil {
				return err
			}
			to, err := w.Stack(ctx, dest, corbel.StackOptions{})
			if err != nil {
				return err
			}
			return from.CopyConfig(to, corbel.ConfigKey{Key: argument(args, 0), Path: path})
		}),
	}
	pathFlag(cmd, &path)
	cmd.Flags().StringVarP(&dest, "dest", "d", "", "the `stack` to copy to")
	_ = cmd.RegisterFlagCompletionFunc("dest", a.completeStacks) // fails only for a flag that is missing
	return cmd
}
