package builtin

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// describeCommand adds the properties that the resource and the function share.
func describeCommand(token, description string, own ...*schema.Property) schema.Resource {
	return describe(token, description, append(own,
		optional("interpreter", "The program and arguments that run the command. The default is /bin/sh -c, or cmd /C.", schema.List, schema.String),
		optional("dir", "The folder to run in, which must exist.", schema.String),
		optional("environment", "More environment variables.", schema.Map, schema.String),
		optional("stdin", "The command's standard input.", schema.String),
		optional("logging", "What to log: stdout, stderr, stdoutAndStderr (the default) or none.", schema.String),
		optional("assetPaths", "Patterns of the files to return as assets.", schema.List, schema.String),
		optional("archivePaths", "Patterns of the files to return as an archive.", schema.List, schema.String),
		optional("addPreviousOutputInEnv", "Whether to set PULUMI_COMMAND_STDOUT and PULUMI_COMMAND_STDERR. The default is true.", schema.Bool),
	),
		required("stdout", "The standard output, without its last newline.", schema.String),
		required("stderr", "The standard error, without its last newline.", schema.String),
		optional("assets", "The files that assetPaths matched, by path.", schema.Map, schema.Asset),
		optional("archive", "The files that archivePaths matched.", schema.Archive),
	)
}

func commandResource() *resource {
	return &resource{
		Resource: describeCommand("command:local:Command", "Commands that run when the resource is created, updated and deleted.",
			optional("create", "The command that creates.", schema.String),
			optional("update", "The command that runs when an input changes. The default is create.", schema.String),
			optional("delete", "The command that deletes.", schema.String),
			optional("triggers", "Any values. A change to them replaces the resource.", schema.List),
		),
		check:    checkCommand,
		replaces: func(name string, _, _ value.Value) bool { return name == "triggers" },
		conceal:  func(settings value.Value, r result) result { return r.secretIf(settings.ContainsSecret()) },
		predict:  predictCommand,
		save:     saveCommand,
		assume:   call.withoutRunning,
		remove: func(ctx context.Context, c call) error {
			if c.settings.Get("delete").IsNull() {
				return nil
			}
			_, err := execute(ctx, c, "delete")
			return err
		},
	}
}

func runFunction() *function {
	d := describeCommand("command:local:run", "Runs a command, in every preview and update.",
		required("command", "The command.", schema.String))
	return &function{
		Function: schema.Function{Token: d.Token, Description: d.Description, Inputs: d.Inputs, Outputs: d.Outputs},
		check:    checkCommand,
		invoke: func(ctx context.Context, c call) (value.Value, error) {
			r, err := runAndCollect(ctx, c, "command")
			return r.computed, err
		},
	}
}

func checkCommand(c *checker) {
	modes := []string{"stdout", "stderr", "stdoutAndStderr", "none"}
	if logging := c.inputs.Get("logging"); logging.Kind() == value.KindString && !slices.Contains(modes, logging.Text()) {
		c.reject("logging", "must be one of %s", strings.Join(modes, ", "))
	}
	if slices.ContainsFunc(c.inputs.Get("environment").Fields(), func(f value.Field) bool {
		return f.Key == "" || strings.ContainsAny(f.Key, "=\x00")
	}) {
		c.reject("environment", `a variable's name may not be empty, or hold "=" or a NUL byte`)
	}
	for _, name := range []string{"create", "update", "delete", "command", "interpreter", "dir", "environment"} {
		for node := range c.inputs.Get(name).Nodes() {
			if strings.Contains(node.Text(), "\x00") {
				c.reject(name, "may not hold a NUL byte")
				break
			}
		}
	}
	for _, name := range []string{"assetPaths", "archivePaths"} {
		if _, err := compileRules(c.inputs.Get(name)); err != nil {
			c.reject(name, "%v", err)
		}
	}
}

// script names the setting that a create or an update runs.
func (c call) script() string {
	if !c.prior.id.IsNull() && !c.settings.Get("update").IsNull() {
		return "update"
	}
	return "create"
}

func (c call) seesPriorOutput() bool {
	return !c.settings.Get("addPreviousOutputInEnv").Equal(value.Bool(false))
}

// handlesSecret says whether the command is given any secret, which it could print.
func (c call) handlesSecret() bool {
	return c.settings.ContainsSecret() ||
		c.seesPriorOutput() && (c.prior.computed.Get("stdout").IsSecret() || c.prior.computed.Get("stderr").IsSecret())
}

// withoutRunning is the outputs of a step that has no command.
func (c call) withoutRunning() value.Value {
	if c.prior.id.IsNull() {
		return texts("stdout", "", "stderr", "")
	}
	return c.prior.computed
}

func predictCommand(c call) result {
	r := result{id: c.prior.id}
	if r.id.IsNull() {
		r.id = value.Unknown()
	}
	if c.settings.Get(c.script()).IsNull() {
		r.computed = c.withoutRunning()
		return r
	}
	r.computed = value.Map().With("stdout", value.Unknown()).With("stderr", value.Unknown())
	for output, patterns := range map[string]string{"assets": "assetPaths", "archive": "archivePaths"} {
		if !c.settings.Get(patterns).IsNull() {
			r.computed = r.computed.With(output, value.Unknown())
		}
	}
	return r.secretIf(c.handlesSecret())
}

func saveCommand(ctx context.Context, c call) (r result, err error) {
	if c.settings.Get(c.script()).IsNull() {
		r.computed = c.withoutRunning()
	} else if r, err = runAndCollect(ctx, c, c.script()); r.computed.IsNull() {
		return result{}, err
	}
	if r.id = c.prior.id; r.id.IsNull() {
		r.id = value.String(c.urn.Name() + hex.EncodeToString(entropy(4)))
	}
	return r, err
}

// runAndCollect gives outputs if the command succeeded, even if its files then cannot be read:
// what it made has to be recorded.
func runAndCollect(ctx context.Context, c call, script string) (result, error) {
	outputs, err := execute(ctx, c, script)
	if err != nil {
		return result{}, err
	}
	files, err := collectFiles(ctx, c)
	for _, field := range files.Fields() {
		outputs = outputs.With(field.Key, field.Value)
	}
	return result{computed: outputs}.secretIf(c.handlesSecret()), err
}
