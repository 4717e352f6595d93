package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// foreign names commands or flags that Corbel lacks, so that none is unknown or ignored.
type foreign struct {
	// on lists the commands that they belong to, with commas between. Flags on "" are global.
	on string
	// names has commands, and flags as --NAME[/SHORT], followed by = if one takes a value.
	names string
	// instead says what to use, if there is something.
	instead string
	// harmless flags ask for what Corbel does anyway, and are accepted.
	harmless bool
}

const (
	runs        = "preview,up,refresh,destroy"
	cloudOnly   = "It belongs to Pulumi Cloud."
	exportEdit  = "Edit the output of `corbel stack export`, and load it with `corbel stack import`."
	importHint  = "List the resources in a file yourself, for `corbel import --file`."
	jobsHint    = "`corbel stack source set` names a git source, and `corbel job` has workers run it."
	rulesHint   = "`rules` in the project file refuse or warn of resources and steps."
	webhookHint = "`corbel webhook` sets those of Corbel's service."
	verboseHint = "-v shows debug messages and providers' logs."
)

func foreignTable() []foreign {
	return []foreign{
		// Pulumi's commands.
		{names: "env esc", instead: "Keep settings and secrets with `corbel config`."},
		{names: "watch", instead: "Run `corbel up` after each change."},
		{names: "console", instead: "`corbel serve` has a web console at its own address."},
		{names: "api insights neo ai", instead: cloudOnly},
		{names: "policy", instead: rulesHint},
		{names: "deployment", instead: jobsHint},
		{names: "schema", instead: "`corbel package get-schema` prints a schema, and `corbel package gen-sdk` reads one."},
		{names: "template", instead: "`corbel new --list-templates` lists the templates."},
		{names: "project", instead: "`corbel new` starts a project, and `corbel stack ls --all` lists the stacks of all."},
		{names: "about", instead: "See `corbel version`, `corbel whoami -v` and `corbel plugin ls`."},
		{names: "logs convert do events replay-events view-trace convert-trace gen-markdown generate-cli-spec"},
		{on: "config", names: "env --open", instead: "Keep settings and secrets with `corbel config set`."},
		{on: "config get", names: "--open"},
		{on: "org", names: "set-default", instead: "A store has one organization, named organization."},
		{on: "org", names: "audit-log", instead: "`corbel audit` lists that of Corbel's service."},
		{on: "org", names: "member role", instead: "`corbel token` grants roles on Corbel's service."},
		{on: "org", names: "search usage", instead: cloudOnly},
		{on: "org", names: "webhook", instead: webhookHint},
		{on: "stack", names: "webhook", instead: webhookHint},
		{on: "stack", names: "drift", instead: "Run `corbel drift`."},
		{on: "stack", names: "schedule", instead: "`corbel stack source set --drift-every TIME` has workers check for drift."},
		{on: "stack", names: "migrate", instead: "`corbel stack move --to URL` carries a stack to another store."},
		{on: "stack history", names: "events", instead: cloudOnly},
		{on: "state", names: "edit update modify repair", instead: exportEdit},
		{on: "state", names: "get", instead: "`corbel stack export` has every record."},
		{on: "state", names: "promote", instead: "Corbel has no snippets. `corbel import` prints the declaration of an object that exists."},
		{on: "state", names: "upgrade", instead: "A store needs no upgrading."},
		{on: "plugin", names: "run"},
		{on: "package", names: "info", instead: "Run `corbel package docs`."},
		{on: "package", names: "publish remove rm delete", instead: cloudOnly},
		{on: "package", names: "new get-mapping pack-sdk publish-sdk"},

		// Pulumi's flags.
		{names: "--logtostderr --logflow", harmless: true},
		{names: "--tracing= --tracing-header= --otel-traces= --profiling= --memprofilerate=", instead: verboseHint},
		{names: "--disable-integrity-checking", instead: "`corbel stack import` replaces a damaged state."},
		{names: "--fully-qualify-stack-names/Q", instead: "`corbel stack ls --all` prints full names."},
		{names: "--emoji/e"},
		{on: runs, names: "--suppress-permalink --skip-plugin-pre-install", harmless: true},
		{on: runs, names: "--policy-pack= --policy-pack-config= --show-policy-remediations", instead: rulesHint},
		{on: runs, names: "--attach-debugger= --skip-config-validation"},
		{on: runs, names: "--output=", instead: "Use --json."},
		{on: runs, names: "--ignore-protect", instead: "Run `corbel state unprotect` first."},
		{on: runs, names: "--show-config", instead: "`corbel config` lists it."},
		{on: runs, names: "--show-full-output", instead: "--diff shows values in full."},
		{on: runs, names: "--show-replacement-steps --urns", instead: "--json has every step, with its URN."},
		{on: runs, names: "--override-env= --neo --neo-task-on-failure --copilot --suppress-stream-logs", instead: cloudOnly},
		{on: runs, names: "--remote --remote-inherit-settings " +
			"--remote-env= --remote-env-secret= --remote-pre-run-command= --remote-skip-install-dependencies --remote-agent-pool-id= " +
			"--remote-git-branch= --remote-git-commit= --remote-git-repo-dir= --remote-git-auth-access-token= " +
			"--remote-git-auth-ssh-private-key= --remote-git-auth-ssh-private-key-path= --remote-git-auth-password= --remote-git-auth-username= " +
			"--remote-executor-image= --remote-executor-image-username= --remote-executor-image-password=", instead: jobsHint},
		{on: "import", names: "--suppress-permalink --skip-plugin-pre-install", harmless: true},
		{on: "import", names: "--from= --generate-resources=", instead: "`corbel adopt terraform` takes over a Terraform state."},
		{on: "import", names: "--urns", instead: "--json has every step, with its URN."},
		{on: "up", names: "--strict", instead: "A confirmed `corbel up` is held to its preview, and --plan also holds it to the values."},
		{on: "preview", names: "--import-file=", instead: importHint},
		{on: "refresh", names: "--skip-pending-creates", harmless: true},
		{on: "new", names: "--yes/y --offline/o", harmless: true},
		{on: "new", names: "--ai= --language= --template-mode/t --runtime-options=", instead: "`corbel new --list-templates` lists the templates."},
		{on: "new", names: "--remote-stack-config", instead: cloudOnly},
		{on: "install", names: "--use-language-version-tools", instead: "Put the version that you want first on PATH."},
		{on: "install,plugin install", names: "--reinstall", instead: "Run `corbel plugin rm` first."},
		{on: "install,plugin install", names: "--parallel="},
		{on: "plugin install", names: "--exact --checksum=", instead: "CORBEL_PLUGIN_PATH names folders with providers, and corbel.lock pins them."},
		{on: "package add,package gen-sdk,package get-schema", names: "--extension="},
		{on: "package add,package gen-sdk,package get-schema", names: "--server=", instead: "Declare the package with pluginDownloadURL in the project file, and give its name."},
		{on: "package gen-sdk", names: "--local", harmless: true},
		{on: "package gen-sdk", names: "--version= --overlays=", instead: "A source takes its version after @."},
		{on: "plugin ls", names: "--project/p", instead: "corbel.lock lists the project's providers."},
		{on: "stack,stack get", names: "--output/o=", instead: "`corbel stack export` prints JSON."},
		{on: "stack init,recover,migrate resolve", names: "--yes/y", harmless: true},
		{on: "stack init", names: "--teams= --remote-config", instead: cloudOnly},
		{on: "stack ls", names: "--organization/o=", instead: cloudOnly},
		{on: "stack rm", names: "--remove-backups", harmless: true},
		{on: "stack history", names: "--full-dates", harmless: true},
		{on: "login", names: "--default-org= --insecure --interactive --oidc-token= --oidc-org= --oidc-team= --oidc-user= --oidc-expiration=", instead: cloudOnly},
		{on: "logout", names: "--all", harmless: true},
		{on: "logout", names: "--local/l --cloud-url/c=", instead: "There is one login, and `corbel logout` ends it."},
	}
}

// addForeign hangs the table on the tree of commands, hidden.
func addForeign(root *cobra.Command) {
	for _, entry := range foreignTable() {
		for path := range strings.SplitSeq(entry.on, ",") {
			owner := root
			for word := range strings.FieldsSeq(path) {
				owner = child(owner, word)
			}
			for name := range strings.FieldsSeq(entry.names) {
				if flag, isFlag := strings.CutPrefix(name, "--"); isFlag {
					entry.addFlag(owner, flag)
				} else {
					entry.addCommand(owner, name)
				}
			}
		}
	}
}

func child(cmd *cobra.Command, name string) *cobra.Command {
	for _, candidate := range cmd.Commands() {
		if candidate.Name() == name {
			return candidate
		}
	}
	return nil
}

func (f foreign) refuse(what string) error {
	return usagef("this version of Corbel does not support %s", what).withHint("%s", f.instead)
}

func (f foreign) addCommand(owner *cobra.Command, name string) {
	owner.AddCommand(&cobra.Command{
		Use: name, Hidden: true, DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.refuse("`" + cmd.CommandPath() + "`") },
	})
}

func (f foreign) addFlag(owner *cobra.Command, spelling string) {
	spelling, takesValue := strings.CutSuffix(spelling, "=")
	name, short, _ := strings.Cut(spelling, "/")
	flags := owner.Flags()
	if !owner.HasParent() {
		flags = owner.PersistentFlags()
	}
	// The value is optional, so that the refusal comes even where it is missing.
	flags.BoolFuncP(name, short, "", func(text string) error {
		// Turning off what Corbel lacks is harmless too.
		if on, err := strconv.ParseBool(text); f.harmless || (!takesValue && err == nil && !on) {
			return nil
		}
		return f.refuse("--" + name)
	})
	flags.Lookup(name).Hidden = true
}
