package yaml

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// An invoke calls a provider's function.
type invoke struct {
	site
	binding
	arguments expr
	returns   string // the one result to keep, or empty for all
}

func (p *parser) invoke(at site, node *yamldoc.Node) expr {
	keys := p.keys(node, invokeFunction, "function", "arguments", "options", "return")
	if keys["function"] == nil {
		return p.broken(node, diag.Errorf(at.pos(), "%s needs a function", invokeFunction))
	}
	n := &invoke{site: at, arguments: p.properties(keys["arguments"], at.pos()), returns: p.literal(keys["return"], "return")}
	n.binding = p.binding(keys["function"], keys["options"], invokeOptions)
	p.invokes = append(p.invokes, n)
	return n
}

// shortInvoke parses fn::TOKEN: ARGUMENTS.
func (p *parser) shortInvoke(at site, token string, arguments *yamldoc.Node) expr {
	n := &invoke{site: at, arguments: p.properties(arguments, at.pos())}
	n.binding = p.binding(&yamldoc.Node{Kind: yamldoc.String, Pos: at.pos(), Text: token}, nil, nil)
	p.invokes = append(p.invokes, n)
	return n
}

func (n *invoke) eval(s *scope) term {
	args := s.inputs(n.arguments, n.inputs, n.written)
	options := s.options(&n.binding)
	result := value.Unknown().MadeFrom(args).MadeFrom(options.sources...)
	call := program.Call{
		Token: n.token, Args: args, Parent: options.Parent, Provider: options.Provider,
		Version: options.Version, DownloadURL: options.DownloadURL, Plugin: options.Plugin, DependsOn: options.DependsOn,
	}
	switch {
	case s.checking || s.failed || (n.inputs == nil && s.flawed):
	case s.trial || options.unknown != nil:
		s.checkCall(n, call)
	default:
		var err error
		if result, err = s.monitor.Invoke(s.ctx, call); err != nil {
			return s.failAt(n.written, err, n.locate)
		}
	}
	if n.wrapped && result.Kind() == value.KindMap {
		if result.Len() > 1 {
			return s.errorf(n, "%s: the provider returned %d values instead of one", n.written, result.Len())
		}
		only := ownMarks(result)
		for _, field := range result.Fields() {
			only, _ = partOf(result, value.Step{Key: field.Key})
		}
		result = only
	}
	t := typed(result, n.outputs)
	if n.returns == "" {
		return t
	}
	t, err := s.descend(t, value.Step{Key: n.returns})
	if err != nil {
		return s.fail(n, "the result of "+n.written, err)
	}
	return t
}

func (n *invoke) locate(path value.Path) diag.Pos {
	return locate(n.arguments.source(), n.inputs, path, n.pos())
}

// The engine serves stack references itself, so they have no package to ask for a schema.
var (
	stackReferenceInputs  = &schema.Type{Kind: schema.Object, Properties: []*schema.Property{{Name: "name", Type: stringType}}}
	stackReferenceOutputs = &schema.Type{Kind: schema.Object, Properties: []*schema.Property{
		{Name: "name", Type: stringType}, {Name: "outputs", Type: mapType}, {Name: "secretOutputNames", Type: stringListType},
	}}
)

// stackOutput parses fn::stackReference. All uses of one stack share an implied resource,
// which is named after it.
func (p *parser) stackOutput(at site, node *yamldoc.Node) expr {
	if len(node.Items) != 2 {
		return p.broken(node, diag.Errorf(at.pos(), "%s takes a list of two: [STACK, OUTPUT]", stackReferenceFunction))
	}
	stack := p.literal(node.Items[0], "the stack's name")
	if stack == "" {
		return p.broken(node, diag.Errorf(at.pos(), "%s needs a stack's name", stackReferenceFunction))
	}
	target := p.stacks[stack]
	if target == nil {
		p.report(diag.Warningf(at.pos(), "%s is deprecated", stackReferenceFunction).
			WithHint("Declare a resource of type %s.", urn.StackReferenceType))
		target = p.add(resourceKind, stack, at.pos())
		target.resource = &resource{
			binding:    p.binding(&yamldoc.Node{Kind: yamldoc.String, Pos: at.pos(), Text: urn.StackReferenceType}, nil, nil),
			properties: p.properties(nil, at.pos()),
		}
		target.resource.owner = target
		p.stacks[stack] = target
	}
	p.current.needs = append(p.current.needs, target)
	outputs := &reference{site: at, name: stack, path: value.KeyPath("outputs"), target: target}
	return &call{site: at, name: stackReferenceFunction, args: []expr{outputs, p.expr(node.Items[1])}, apply: pickStackOutput}
}

func pickStackOutput(s *scope, c *call) term {
	outputs, name := c.args[0].eval(s), s.text(c.args[1], c.name)
	switch {
	case name.IsSecret():
		return s.errorf(c, "%s: the output's name cannot be a secret", c.name)
	case name.IsUnknown():
		return term{Value: value.Unknown().MadeFrom(outputs.Value, name)}
	}
	output, err := s.descend(outputs, value.Step{Key: name.Text()})
	if err != nil {
		return s.fail(c, c.name, err)
	}
	output.Value = output.MadeFrom(name)
	return output
}
