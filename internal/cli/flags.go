package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/corbel-iac/corbel"
)

// choice is a flag with a fixed set of values.
type choice struct {
	chosen  *string
	allowed []string
}

func (c *choice) String() string { return *c.chosen }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("it is one of %s", strings.Join(c.allowed, ", "))
	}
	*c.chosen = text
	return nil
}

// verbosity is a switch that also takes Pulumi's levels.
type verbosity int

func (v *verbosity) String() string { return strconv.Itoa(int(*v)) }
func (v *verbosity) Type() string   { return "bool" }

func (v *verbosity) Set(text string) error {
	level, err := strconv.ParseUint(strings.NewReplacer("true", "1", "false", "0").Replace(text), 10, 16)
	if err != nil {
		return errors.New("a level is a number")
	}
	*v = verbosity(level)
	return nil
}

// joinVerbosity rewrites `-v 9` and `-v9`, which a flag whose value is optional cannot parse.
func joinVerbosity(args []string) []string {
	isLevel := func(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
	joined := []string{} // given nil, cobra reads the process's own
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch level, short := strings.CutPrefix(arg, "-v"); {
		case arg == "--":
			return append(joined, args[i:]...)
		case (arg == "-v" || arg == "--verbose") && isLevel(argument(args, i+1)):
			i++
			arg += "=" + args[i]
		case short && isLevel(level):
			arg = "-v=" + level
		}
		joined = append(joined, arg)
	}
	return joined
}

func isTrue(text string) bool {
	on, _ := strconv.ParseBool(strings.ToLower(text)) // anything else is false
	return on
}

// fromVariable annotates a flag that the environment set.
const fromVariable = "from-variable"

// applyOptionVariables gives each flag that was left out the value of its PULUMI_OPTION_ variable.
func (a *app) applyOptionVariables(cmd *cobra.Command) (problems error) {
	flags := cmd.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "PULUMI_OPTION_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		values := []string{a.getenv(variable)}
		// PULUMI_OPTION_WAIT is a pipeline's wait for leases, and says nothing of waiting for a job's end.
		waitsForJob := flag.Name == "wait" && flag.Value.Type() == "bool"
		if flag.Changed || values[0] == "" || waitsForJob {
			return
		}
		if flag.Value.Type() == "stringArray" {
			if fields, err := csv.NewReader(strings.NewReader(values[0])).Read(); err == nil {
				values = fields
			}
		}
		flag.Annotations = map[string][]string{fromVariable: {variable}}
		for _, text := range values {
			if err := flags.Set(flag.Name, text); err != nil {
				problem, _ := errors.AsType[usageError](flagError(cmd, err))
				problem.Message = variable + ": " + problem.Message
				problems = errors.Join(problems, problem)
			}
		}
	})
	return problems
}

// refuseEmptyFlags keeps an unset shell variable from selecting a default stack, folder or file.
func refuseEmptyFlags(cmd *cobra.Command) (problems error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" && flag.Value.String() == "" && flag.Name != "message" && flag.Name != "description" {
			problems = errors.Join(problems, usagef("--%s is empty", flag.Name).withHint("Give it a value, or leave it out."))
		}
	})
	return problems
}

// given reports whether a flag was set to something other than false.
func given(cmd *cobra.Command, name string) bool {
	flag := cmd.Flag(name)
	return flag != nil && flag.Changed && (flag.Value.Type() != "bool" || flag.Value.String() != "false")
}

// typed reports whether a flag was on the command line.
func typed(cmd *cobra.Command, name string) bool {
	return given(cmd, name) && cmd.Flag(name).Annotations[fromVariable] == nil
}

// excludes refuses the flag name together with any of the others.
func excludes(cmd *cobra.Command, name string, others ...string) error {
	for _, other := range others {
		if given(cmd, name) && given(cmd, other) {
			return usagef("--%s and --%s exclude each other", name, other)
		}
	}
	return nil
}

// needs refuses the flag name without any of the others, since it would do nothing.
func needs(cmd *cobra.Command, name string, others ...string) error {
	if typed(cmd, name) && !slices.ContainsFunc(others, func(other string) bool { return given(cmd, other) }) {
		return usagef("--%s needs --%s", name, strings.Join(others, " or --"))
	}
	return nil
}

// stackFlag adds --stack to cmd and its subcommands.
func (a *app) stackFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVarP(&a.stackName, "stack", "s", "", "the stack's `name`, if not the selected one")
	_ = cmd.RegisterFlagCompletionFunc("stack", a.completeStacks) // fails only for a flag that is missing
}

// stackArgument lets a command's first argument stand for --stack.
func (a *app) stackArgument(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case args[0] == "":
		return usagef("the stack's name is empty")
	case typed(cmd, "stack") && a.stackName != args[0]:
		return usagef("the stack is named twice: as an argument, and by --stack")
	}
	a.stackName = args[0]
	return nil
}

func (a *app) configFileFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.configFile, "config-file", "", "use this `file` instead of the stack's own config file")
}

func (a *app) yesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "go ahead without asking")
}

func (a *app) showSecretsFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.showSecrets, "show-secrets", false, "show secrets in clear")
}

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.json, "json", "j", false, "print JSON")
}

// formatFlags adds --json, and Pulumi's other spelling of it.
func (a *app) formatFlags(cmd *cobra.Command) {
	a.jsonFlag(cmd)
	cmd.Flags().Func("output", "", func(format string) error {
		a.json = format == "json"
		return (&choice{new(string), []string{"default", "json"}}).Set(format)
	})
	cmd.Flags().Lookup("output").Hidden = true
}

func secretsProviderFlag(cmd *cobra.Command, provider *string) {
	cmd.Flags().StringVar(provider, "secrets-provider", "", "the `provider` of a new stack's key: keyfile, passphrase, or an age://, awskms:// or hashivault:// URL")
}

// configFlags are --config and --config-path.
type configFlags struct {
	pairs []string
	path  bool
}

func (c *configFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&c.pairs, "config", "c", nil, "save `KEY=VALUE` in the stack's config first")
	cmd.Flags().BoolVar(&c.path, "config-path", false, "the keys of --config are paths, such as tags.team")
}

func (c *configFlags) values() ([]corbel.ConfigValue, error) {
	return parsePairs("config", c.pairs, corbel.ConfigValue{ConfigKey: corbel.ConfigKey{Path: c.path}, Guard: true})
}

// parsePairs reads a flag's KEY=VALUE pairs into copies of model.
func parsePairs(flag string, pairs []string, model corbel.ConfigValue) (values []corbel.ConfigValue, err error) {
	for _, pair := range pairs {
		var found bool
		if model.Key, model.Text, found = cutPair(pair); !found {
			return nil, usagef("--%s takes KEY=VALUE", flag)
		}
		values = append(values, model)
	}
	return values, nil
}

// cutPair splits at the first = that is outside double quotes, which a path may have.
func cutPair(pair string) (key, text string, found bool) {
	quoted := false
	for i, r := range pair {
		if quoted = quoted != (r == '"'); r == '=' && !quoted {
			return pair[:i], pair[i+1:], i > 0
		}
	}
	return "", "", false
}
