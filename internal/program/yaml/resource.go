package yaml

import (
	"cmp"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// A resource is a parsed resource declaration. Expressions that it leaves out are nil.
type resource struct {
	binding
	name            expr
	nameUsesEach    bool
	properties      expr // for a resource that is read, get.state
	getID           expr
	forEach, when   expr
	defaultProvider bool
}

func (r *resource) isStackReference() bool { return r.token == urn.StackReferenceType }

func (p *parser) resource(node *yamldoc.Node) *resource {
	keys := p.keys(node, "a resource", "type", "name", "properties", "options", "get", "defaultProvider", "forEach", "when")
	r, at := &resource{}, p.current.pos
	if keys["forEach"] != nil {
		r.forEach = p.expr(keys["forEach"])
	}
	p.inForEach, p.usedEach = r.forEach != nil, false
	defer func() { p.inForEach = false }()
	r.name = p.optional(keys["name"])
	r.nameUsesEach = p.usedEach
	if keys["when"] != nil {
		r.when = p.expr(keys["when"])
	}
	if keys["type"] == nil && (node.Kind == yamldoc.Map || node.IsNull()) {
		p.report(diag.Errorf(at, "the resource %q needs a type", p.current.name))
	}
	r.binding = p.binding(keys["type"], keys["options"], resourceOptions)
	r.properties = p.properties(keys["properties"], at)

	if get := keys["get"]; get != nil {
		parts := p.keys(get, "get", "id", "state")
		if r.getID = p.optional(parts["id"]); r.getID == nil {
			r.getID = p.broken(get, diag.Errorf(get.Pos, "get needs the id of the object to read"))
		}
		r.properties = p.properties(parts["state"], at)
		switch {
		case r.isStackReference() || urn.IsProviderType(r.token):
			p.report(diag.Errorf(get.Pos, "a resource of type %s cannot have get", r.token))
		case !keys["properties"].IsNull():
			p.report(diag.Errorf(keys["properties"].Pos, "a resource with get is only read, so it cannot have properties").
				WithHint("Put what helps to find the object under get.state."))
		}
	}
	if id := r.option("import"); id != nil && (r.getID != nil || r.isStackReference()) {
		p.report(diag.Errorf(id.pos(), "a resource that is only read cannot be imported"))
	}
	if mappings := r.option("envVarMappings"); mappings != nil && !urn.IsProviderType(r.token) {
		p.report(diag.Errorf(mappings.pos(), "only a provider can have envVarMappings"))
	}
	if flag := keys["defaultProvider"]; !flag.IsNull() {
		switch {
		case flag.Kind != yamldoc.Bool:
			p.report(diag.Errorf(flag.Pos, "defaultProvider must be true or false"))
		case !urn.IsProviderType(r.token):
			p.report(diag.Errorf(flag.Pos, "only a provider (%s) can have defaultProvider", urn.ProviderType("PACKAGE")))
		case r.forEach != nil && flag.Value().Bool():
			p.report(diag.Errorf(flag.Pos, "a package has one default provider, so it cannot have forEach"))
		default:
			r.defaultProvider = flag.Value().Bool()
		}
	}
	return r
}

// properties parses inputs. Problems with them as a whole are reported at owner.
func (p *parser) properties(node *yamldoc.Node, owner diag.Pos) expr {
	if node.IsNull() {
		return &mapExpr{site: site{at: owner}}
	}
	e := p.expr(node)
	if m, ok := e.(*mapExpr); ok {
		m.at = owner
	}
	return e
}

// inputs evaluates properties or arguments to a map whose marks are all on its entries.
func (s *scope) inputs(e expr, want *schema.Type, what string) value.Value {
	all := s.as(e, cmp.Or(want, mapType), what)
	if !all.IsUnknown() && !all.IsSecret() && all.Origins() == nil && !all.IsNull() {
		return all
	}
	keys := want.PropertyNames()
	if !all.IsUnknown() {
		keys = keys[:0]
		for _, field := range all.Fields() {
			keys = append(keys, field.Key)
		}
	}
	fields := make([]value.Field, len(keys))
	for i, key := range keys {
		fields[i].Key = key
		fields[i].Value, _ = partOf(all, value.Step{Key: key})
	}
	return value.Map(fields...)
}

// A verdict is what became of one instance.
type verdict struct {
	term             // a reference, null if it is off, and otherwise unknown
	name      string // empty if it is not known
	undecided *undecided
	failed    bool
}

// undecided says which unknown keeps a resource from being declared.
type undecided struct {
	what  string
	where diag.Pos
}

// declare evaluates one instance and registers it. Key is nil without forEach, and cause holds
// what decided that the instance exists.
func (s *scope) declare(r *resource, key *string, cause ...value.Value) verdict {
	label := r.owner.name
	if key != nil {
		label = value.KeyPath(label).String() + `["` + *key + `"]`
	}
	result := verdict{term: term{value.Unknown(), &shape{resource: r}}}
	if r.when != nil {
		on := s.required(s.bounded(r.when), r.when, boolType, "when")
		cause = append(cause, on.Revealed())
		if !on.Bool() && !s.typesOnly && (!s.trial || !on.IsUnknown()) {
			s.checkHidden(r, key, on.IsUnknown())
			if result.Value = result.MadeFrom(cause...); on.IsUnknown() {
				result.undecided = &undecided{"when", r.when.pos()}
				if r.name == nil {
					result.name = s.within.childName(instanceName(r.owner.name, key))
				}
			} else {
				result.term = term{value.Null().MadeFrom(cause...), &shape{resource: r, off: label}}
			}
			result.failed = s.failed
			return result
		}
	}

	goal, unknown := s.goal(r, key, cause)
	result.name, result.undecided = goal.Name, unknown
	made := &instance{resource: r, urn: s.urn, label: label, outputs: value.Unknown()}
	claimed := s.urn != "" && !s.trial
	if claimed {
		for _, d := range s.instances.claim(made, formerURNs(s.info, goal)) {
			s.run.report(d)
			s.failed = true
		}
	}
	switch {
	case s.checking && claimed:
		result.Value = value.Reference(value.Ref{URN: s.urn, ID: value.Unknown()})
	case s.checking || s.failed || (r.inputs == nil && s.flawed):
		result.Value = result.MadeFrom(cause...)
	case s.trial || unknown != nil:
		s.checkGoal(r, goal)
		result.Value = result.MadeFrom(cause...)
	case s.ctx.Err() != nil:
		s.failed = true
	default:
		goal.AddImplied(r.implied)
		if key == nil {
			goal.Aliases = append(goal.Aliases, s.within.formerly(goal)...)
		}
		settled, err := s.monitor.Register(s.ctx, goal)
		if err != nil {
			s.fail(r.properties, "", err)
			break
		}
		made.outputs = settled.Outputs
		result.Value = value.Reference(value.Ref{URN: settled.URN, ID: settled.ID})
	}
	result.failed = s.failed
	return result
}

func instanceName(name string, key *string) string {
	if key == nil {
		return name
	}
	return name + "-" + *key
}

// goal evaluates an instance's body, and sets the scope's URN if that can be known.
func (s *scope) goal(r *resource, key *string, cause []value.Value) (program.Goal, *undecided) {
	options := s.options(&r.binding)
	goal := program.Goal{Type: r.token, Name: instanceName(r.owner.name, key), Custom: !r.component, Remote: r.component, Options: options.Options, Locate: r.locate, Ahead: r.owner.ahead}
	sources, unknown := append(options.sources, cause...), options.unknown
	if r.name != nil {
		name := s.text(r.name, "name")
		sources, goal.Name = append(sources, name), ""
		switch {
		case name.IsSecret():
			s.report(diag.Errorf(r.name.pos(), "a resource's name cannot be a secret").WithHint("Names are stored and shown in clear."))
		case name.IsUnknown():
			unknown = &undecided{"name", r.name.pos()}
		case name.Text() == "":
			s.errorf(r.name, "a resource's name cannot be empty")
		case r.nameUsesEach:
			goal.Name = name.Text()
		default:
			goal.Name = instanceName(name.Text(), key)
		}
	}
	ownName := goal.Name
	goal.Name = s.within.childName(ownName)
	if goal.Name != "" && goal.Type != "" && !options.parentUnknown {
		s.urn = urn.New(s.info.Stack, s.info.Project, goal.Parent, goal.Type, goal.Name)
	}

	goal.Inputs = s.inputs(r.properties, r.inputs, "")
	switch {
	case r.isStackReference():
		if goal.Get = goal.Inputs.Get("name"); goal.Get.IsNull() {
			goal.Get = value.String(ownName)
			goal.Inputs = goal.Inputs.With("name", goal.Get)
		}
	case r.getID != nil:
		goal.Get = s.text(r.getID, "get.id")
		sources = append(sources, goal.Get)
		if !goal.Get.IsUnknown() && goal.Get.Text() == "" {
			s.errorf(r.getID, "get.id is empty")
		}
	}
	goal.DependsOn = append(goal.DependsOn, value.List(sources...).Resources()...)
	slices.Sort(goal.DependsOn)
	goal.DependsOn = slices.Compact(goal.DependsOn)
	return goal, unknown
}

func (r *resource) locate(path value.Path) diag.Pos {
	return locate(r.properties.source(), r.inputs, path, r.owner.pos)
}
