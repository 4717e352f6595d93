package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/probe"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func actionKeys() []string {
	return []string{"rename", "move", "import", "forget", "config", "update", "run", "wait"}
}

// parser takes typed values from a file's tree, and collects what is wrong with them.
type parser struct {
	dir      string
	problems diag.List
}

func (p *parser) report(problems ...diag.Diagnostic) { p.problems = append(p.problems, problems...) }

func (p *parser) migration(m *Migration, document *yamldoc.Node) {
	if !p.isMapOf(document, m.Pos, "a migration", "description", "steps") {
		return
	}
	steps := document.Get("steps")
	if steps == nil || steps.Kind != yamldoc.List {
		p.report(diag.Errorf(cmp.Or(steps, document).Pos, "a migration needs steps, as a list"))
		return
	}
	m.Description = strings.TrimSpace(p.text(document, "description"))
	var sums []string
	for _, node := range steps.Items {
		step := Step{Action: p.action(node), Pos: node.Pos}
		var command *probe.Command
		if run, ok := step.Action.(Run); ok {
			command = run.Command
		} else if wait, ok := step.Action.(Wait); ok && wait.Wait != nil {
			command = wait.Command
		}
		step.Checksum = checksum(node, p.scripts(command)...)
		m.Steps, sums = append(m.Steps, step), append(sums, step.Checksum)
	}
	m.Checksum = checksum(document.Get("description"), sums...)
}

func (p *parser) action(step *yamldoc.Node) Action {
	kinds := slices.DeleteFunc(actionKeys(), func(key string) bool { return step.Get(key) == nil })
	if len(kinds) != 1 {
		hint := "Start each step with its own `- `."
		if len(kinds) == 0 && len(step.Fields) > 0 {
			hint = diag.Suggest(step.Fields[0].Key, actionKeys())
		} else if slices.Contains(actionKeys(), step.Text) {
			hint = "Write `- " + step.Text + ":`."
		}
		p.report(diag.Errorf(step.Pos, "a step is a map with exactly one of %s", list(actionKeys())).WithHint("%s", hint))
		return nil
	}
	kind := kinds[0]
	if kind == "run" {
		command, problems := probe.ParseCommand(step, "idempotent")
		p.report(problems...)
		return Run{command, p.flag(step, "idempotent")}
	}
	for _, field := range step.Fields {
		if field.Key != kind {
			p.report(diag.Errorf(field.KeyPos, "unknown key %q in a step", field.Key).WithHint("What belongs to %s is indented under it.", kind))
		}
	}
	node := step.Get(kind)
	is := func(known ...string) bool { return p.isMapOf(node, step.Pos, kind, known...) }
	switch {
	case kind == "rename" && is("from", "to"):
		return Rename{p.required(node, "from"), p.required(node, "to")}
	case kind == "move" && is("resources", "to"):
		return Move{p.resources(node, "resources"), p.required(node, "to")}
	case kind == "import" && is("resource", "id", "fromEnv", "fromOutput", "fromConfig"):
		return p.importing(node)
	case kind == "forget" && node.Kind != yamldoc.Map:
		return Forget{Resources: p.resources(step, kind)}
	case kind == "forget" && is("resources", "force", "dependents"):
		return Forget{p.resources(node, "resources"), p.flag(node, "force"), p.flag(node, "dependents")}
	case kind == "config" && is("key", "path", "value", "fromEnv", "fromOutput", "fromConfig", "secret", "remove"):
		return p.configure(node)
	case kind == "update" && (node.IsNull() || is("targets", "targetDependents", "excludes", "refresh", "mayDelete", "mayReplace")):
		return p.update(node)
	case kind == "wait":
		wait, problems := probe.ParseWait(node)
		p.report(problems...)
		return Wait{wait}
	}
	return nil
}

func (p *parser) importing(node *yamldoc.Node) Import {
	a := Import{p.required(node, "resource"), p.source(node, "id")}
	if node.Get("id") != nil {
		a.ID.Literal = value.String(p.required(node, "id"))
	}
	if strings.Contains(a.Resource, "*") {
		p.report(diag.Errorf(node.Get("resource").Pos, "an import names one resource, without wildcards"))
	}
	return a
}

func (p *parser) configure(node *yamldoc.Node) Configure {
	a := Configure{Key: p.required(node, "key"), Path: p.flag(node, "path"), Remove: p.flag(node, "remove"), Secret: p.flag(node, "secret")}
	if _, _, err := config.ParseKey("project", a.Key, a.Path); err != nil && a.Key != "" {
		p.report(diag.Errorf(node.Get("key").Pos, "%v", err))
	}
	if a.Remove {
		for _, field := range node.Fields {
			if field.Key == "value" || field.Key == "secret" || strings.HasPrefix(field.Key, "from") {
				p.report(diag.Errorf(field.KeyPos, "a step that removes a key takes no %s", field.Key))
			}
		}
		return a
	}
	a.Value = p.source(node, "value")
	switch literal := node.Get("value"); {
	case literal == nil:
		a.Secret = a.Secret || (a.Value.Env != "" && node.Get("secret") == nil)
	case a.Secret:
		p.report(diag.Errorf(literal.Pos, "a secret cannot be written in a migration").WithHint(SecretAdvice))
	case literal.IsNull():
		p.report(diag.Errorf(literal.Pos, "value is empty").WithHint("Write \"\" for an empty string, or `remove: true`."))
	case literal.IsScalar() && !a.Path: // a key's own scalar is text, so 1.10 keeps its zero
		a.Value.Literal = value.String(literal.Text)
	default:
		a.Value.Literal = literal.Value()
	}
	return a
}

// SecretAdvice says how a step sets a secret.
const SecretAdvice = "Take it from a variable with fromEnv, from an output with fromOutput, or from another key with fromConfig."

// source leaves a literal, which is under the given key, to its caller.
func (p *parser) source(node *yamldoc.Node, literal string) (s Source) {
	keys := []string{literal, "fromEnv", "fromOutput", "fromConfig"}
	switch given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return node.Get(key) == nil }); {
	case len(given) != 1:
		p.report(diag.Errorf(node.Pos, "this needs exactly one of %s", list(keys)))
	case given[0] == "fromEnv":
		s.Env = p.required(node, given[0])
	case given[0] == "fromOutput":
		s.Output = p.required(node, given[0])
	case given[0] == "fromConfig":
		s.Config = p.required(node, given[0])
	}
	return s
}

func (p *parser) update(node *yamldoc.Node) Update {
	a := Update{
		Excludes: p.names(node, "excludes"), TargetDependents: p.flag(node, "targetDependents"),
		MayDelete: p.names(node, "mayDelete"), MayReplace: p.names(node, "mayReplace"),
	}
	if node.Get("targets") != nil { // an empty list must not come to mean everything
		a.Targets = p.resources(node, "targets")
	} else if a.TargetDependents {
		p.report(diag.Errorf(node.Get("targetDependents").Pos, "targetDependents needs targets"))
	}
	if node.Get("refresh") != nil {
		refresh := p.flag(node, "refresh")
		a.Refresh = &refresh
	}
	return a
}

// isMapOf refuses anything but a map, at pos, and keys other than the known ones.
func (p *parser) isMapOf(node *yamldoc.Node, pos diag.Pos, what string, known ...string) bool {
	takes := "It takes: " + list(known) + "."
	if node.IsNull() || node.Kind != yamldoc.Map {
		p.report(diag.Errorf(pos, "%s must be a map", what).WithHint("%s", takes))
		return false
	}
	for _, field := range node.Fields {
		if !slices.Contains(known, field.Key) {
			p.report(diag.Errorf(field.KeyPos, "unknown key %q in %s", field.Key, what).WithHint("%s", cmp.Or(diag.Suggest(field.Key, known), takes)))
		}
	}
	return true
}

func (p *parser) text(parent *yamldoc.Node, key string) string {
	node := parent.Get(key)
	if node.IsScalar() {
		return node.Text
	} else if !node.IsNull() {
		p.report(diag.Errorf(node.Pos, "%s must be a string, not a %s", key, node.Kind))
	}
	return ""
}

func (p *parser) required(parent *yamldoc.Node, key string) string {
	if node := parent.Get(key); node.IsNull() || (node.IsScalar() && node.Text == "") {
		p.report(diag.Errorf(cmp.Or(node, parent).Pos, "%s is missing", key))
	}
	return p.text(parent, key)
}

func (p *parser) flag(parent *yamldoc.Node, key string) bool {
	node := parent.Get(key)
	if node != nil && node.Kind != yamldoc.Bool {
		p.report(diag.Errorf(node.Pos, "%s must be true or false", key))
		return false
	}
	return node != nil && node.Value().Bool()
}

// names reads one name, or a list of them.
func (p *parser) names(parent *yamldoc.Node, key string) (names []string) {
	node := parent.Get(key)
	if node.IsNull() {
		return nil
	}
	items := node.Items
	if node.Kind != yamldoc.List {
		items = []*yamldoc.Node{node}
	}
	for _, item := range items {
		if !item.IsScalar() || item.Text == "" {
			p.report(diag.Errorf(item.Pos, "%s must be a resource's name, or a list of them", key))
		}
		names = append(names, item.Text)
	}
	return names
}

// resources is names, of which there must be some.
func (p *parser) resources(parent *yamldoc.Node, key string) []string {
	names := p.names(parent, key)
	if len(names) == 0 {
		p.report(diag.Errorf(cmp.Or(parent.Get(key), parent).Pos, "%s must name at least one resource", key))
	}
	return names
}
