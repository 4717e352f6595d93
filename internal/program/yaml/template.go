package yaml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// A template is a parsed program. Runs share it, and do not change it.
type template struct {
	dir          string
	declarations []*declaration
	catalog      catalog
	// flawed says that the check found errors. Only a validation runs it then.
	flawed bool
}

type declarationKind string

const (
	builtInKind  declarationKind = "built-in name"
	configKind   declarationKind = "config value"
	variableKind declarationKind = "variable"
	resourceKind declarationKind = "resource"
	outputKind   declarationKind = "output"
)

// A declaration is one node of the dependency graph. It has a value or a resource.
type declaration struct {
	kind              declarationKind
	name              string
	pos               diag.Pos // zero for what the program does not declare itself
	index             int
	value             expr
	resource          *resource
	needs, dependents []*declaration
	referenced        bool
	ahead             int // resources in its longest chain of dependents
}

type parser struct {
	*template
	project  *project.Project
	sdkRoots []string // the folders whose sdks folder declares packages
	problems diag.List
	printed  secret.Set // the secrets that a compiler was given

	names  map[string]*declaration // what a reference can start with
	config map[string]*declaration
	stacks map[string]*declaration // the resources that fn::stackReference implies

	current             *declaration
	inForEach, usedEach bool
	invokes             []*invoke
	cel                 *celCompiler // nil until an expression needs it
	suggestions         int
}

func (p *parser) report(d ...diag.Diagnostic) { p.problems = append(p.problems, d...) }

// newParser starts a template whose files lie in the project's program folder.
func newParser(proj *project.Project, cwd string, info program.Info) *parser {
	p := &parser{
		template: &template{dir: proj.ProgramDir},
		project:  proj,
		names:    map[string]*declaration{}, config: map[string]*declaration{}, stacks: map[string]*declaration{},
	}
	p.declare(builtInKind, pulumiName, diag.Pos{}).value = &constant{term: term{value.MapOf(map[string]value.Value{
		"cwd": value.String(cmp.Or(cwd, p.dir)), "rootDirectory": value.String(p.project.Dir),
		"project": value.String(info.Project), "stack": value.String(info.Stack), "organization": value.String(info.Organization),
	}), &shape{entry: "property"}}}
	return p
}

// parse reads a program.
func parse(document *yamldoc.Node, options Options, info program.Info) *parser {
	p := newParser(options.Project, options.Cwd, info)
	p.sdkRoots = slices.Compact([]string{p.project.Dir, p.project.ProgramDir})
	if p.project.Runtime.Compiler != "" {
		p.printed.Add(options.Config)
	}
	if document != p.project.Document {
		p.checkTopLevel(document)
	}
	if components := document.Get("components"); !components.IsNull() {
		p.report(diag.Errorf(locate(document, nil, value.KeyPath("components"), components.Pos), `"components" cannot be in a program`).
			WithHint("Move them to a folder with a %s, and declare that folder under packages.", pluginFile))
	}
	p.body(document, p.declareConfig(document, options.Config))
	return p
}

// body reads what programs and components share, and the given settings' defaults. All names
// are declared first, since a reference may come before its target.
func (p *parser) body(document *yamldoc.Node, defaults []*setting) {
	type body struct {
		*declaration
		node *yamldoc.Node
	}
	var bodies []body
	for _, kind := range []declarationKind{variableKind, resourceKind, outputKind} {
		for _, field := range p.entries(document.Get(string(kind)+"s"), string(kind)+"s") {
			p.refuseSecret(field.Key, field.KeyPos, "this name")
			bodies = append(bodies, body{p.declare(kind, field.Key, field.KeyPos), field.Value})
		}
	}
	for _, setting := range defaults {
		p.current = setting.owner
		setting.fallback = p.expr(setting.fallbackNode)
	}
	for _, b := range bodies {
		if p.current = b.declaration; b.kind == resourceKind {
			b.resource = p.resource(b.node)
		} else {
			b.value = p.expr(b.node)
		}
	}
	if required := p.keys(document.Get(pulumiName), pulumiName, "requiredVersion")["requiredVersion"]; !required.IsNull() {
		p.current = p.add(builtInKind, "pulumi.requiredVersion", required.Pos)
		p.current.value = &call{site: siteOf(required), name: p.current.name, args: []expr{p.expr(required)}, apply: ofText(nil, requireVersion)}
	}
}

func requireVersion(versions string) (value.Value, error) {
	return value.Null(), project.CheckPulumiVersion(versions)
}

// add makes a declaration that has no name to refer to it by.
func (p *parser) add(kind declarationKind, name string, pos diag.Pos) *declaration {
	d := &declaration{kind: kind, name: name, pos: pos, index: len(p.declarations)}
	p.declarations = append(p.declarations, d)
	return d
}

// declare adds a declaration. Config, variables and resources share one set of names. As in
// Pulumi YAML, config that only a stack sets yields to a resource and hides a variable.
func (p *parser) declare(kind declarationKind, name string, pos diag.Pos) *declaration {
	d := p.add(kind, name, pos)
	if name == "" {
		p.report(diag.Errorf(pos, "%s needs a name", withArticle(string(kind))))
	}
	if kind == configKind {
		p.config[name] = d
	}
	switch other := p.names[name]; {
	case kind == outputKind:
	case other == nil:
		p.names[name] = d
	case pos == diag.Pos{}:
	case other.kind == builtInKind:
		p.report(diag.Errorf(pos, "the name %q is reserved", name))
	case other.pos != diag.Pos{}:
		p.report(diag.Errorf(pos, "the %s %q has the same name as the %s at %s", kind, name, other.kind, other.pos).
			WithHint("Config, variables and resources share one set of names. Rename one."))
	case kind == variableKind:
		p.report(diag.Warningf(pos, "the variable %q is hidden by the stack's config value of that name", name))
	default:
		p.names[name] = d
	}
	return d
}

// entries are the fields of a map that may be absent.
func (p *parser) entries(node *yamldoc.Node, what string) []yamldoc.Field {
	if node.IsNull() {
		return nil
	}
	if node.Kind != yamldoc.Map {
		p.report(diag.Errorf(node.Pos, "%s must be a map, not %s", what, term{Value: node.Value()}.noun()))
	}
	return node.Fields
}

// keys reads a map that may only have the allowed keys.
func (p *parser) keys(node *yamldoc.Node, what string, allowed ...string) map[string]*yamldoc.Node {
	found := map[string]*yamldoc.Node{}
	for _, field := range p.entries(node, what) {
		switch key := p.spelling(field, allowed); {
		case key == "":
			hint := cmp.Or(diag.Suggest(field.Key, allowed), "The keys are "+strings.Join(allowed, ", ")+".")
			p.report(diag.Errorf(field.KeyPos, "unknown key %q in %s", field.Key, what).WithHint("%s", hint))
		case found[key] != nil:
			p.report(diag.Errorf(field.KeyPos, "%s has the key %q twice", what, key))
		default:
			found[key] = field.Value
		}
	}
	return found
}

// spelling finds a field's key among the allowed ones. As in Pulumi YAML, wrong case only warns.
func (p *parser) spelling(field yamldoc.Field, allowed []string) string {
	at := slices.IndexFunc(allowed, func(key string) bool { return strings.EqualFold(key, field.Key) })
	if at < 0 {
		return ""
	}
	if allowed[at] != field.Key {
		p.report(diag.Warningf(field.KeyPos, "%q should be spelled %q", field.Key, allowed[at]))
	}
	return allowed[at]
}

// literal reads text that is needed before anything is evaluated. It is empty if absent or wrong.
func (p *parser) literal(node *yamldoc.Node, what string) string {
	if node.IsNull() {
		return ""
	}
	if !node.IsScalar() || strings.Contains(strings.ReplaceAll(node.Text, "$$", ""), "${") {
		p.report(diag.Errorf(node.Pos, "%s must be plain text, not an expression", what))
		return ""
	}
	p.refuseSecret(node.Text, node.Pos, what)
	return strings.ReplaceAll(node.Text, "$$", "$")
}
