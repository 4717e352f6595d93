package yaml

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// A setting is a config value that the program itself declares, or an input of a component.
type setting struct {
	site
	decl  project.ConfigDecl
	owner *declaration
	given value.Value      // by the stack; null if not
	input *schema.Property // if it is a component's
	// A default that is an expression is parsed once all names are known.
	fallbackNode *yamldoc.Node
	fallback     expr
}

func (c *setting) eval(s *scope) term {
	v := c.given
	if c.input != nil {
		passed, _ := partOf(s.within.inputs, value.Step{Key: c.decl.Name})
		if !passed.IsNull() {
			return c.passed(s, passed)
		}
	}
	if v.IsNull() && c.fallback != nil {
		t := s.bounded(c.fallback)
		if v = t.Value; c.decl.Type != nil && c.decl.Type.Kind == value.KindString {
			v = s.conform(t, c.fallback, stringType, "default")
		}
	} else if v.IsNull() {
		v = c.decl.Default
	}
	if v.IsNull() {
		flag := ""
		if c.decl.Secret {
			flag = "--secret "
		}
		s.report(diag.Errorf(c.pos(), "missing config %q: it has no default, and the stack does not set it", c.decl.Key).
			WithHint("Set it with `corbel config set %s%s VALUE`.", flag, c.decl.Key))
		return unknownTerm()
	}
	v, err := c.decl.Coerce(v)
	if err != nil {
		return s.errorf(c, "config %q: %v", c.decl.Key, err)
	}
	return term{Value: s.computed(v)}
}

// passed reads an input that has been checked. As under Pulumi, what stands for a string is not converted.
func (c *setting) passed(s *scope, v value.Value) term {
	if coerced, err := c.decl.Coerce(v); err == nil && c.decl.Type != nil && c.decl.Type.Kind != value.KindString {
		v = coerced
	}
	return typed(s.computed(v.SecretIf(c.decl.Secret)), c.input.Type)
}

// declareConfig declares every config value, and returns those whose default is an expression.
func (p *parser) declareConfig(document *yamldoc.Node, config value.Value) (computed []*setting) {
	shortName := func(key string) string { return strings.TrimPrefix(key, p.project.Name+":") }
	sections := []*yamldoc.Node{document.Get("configuration")}
	if document != p.project.Document {
		sections = append(sections, document.Get("config"))
	}
	for _, section := range sections {
		plain, expressions := p.withoutComputedDefaults(section)
		decls, problems := project.ParseConfigDecls(plain)
		p.report(problems...)
		for _, decl := range decls {
			key := decl.FullKey(p.project.Name)
			c := &setting{site: site{at: decl.Pos}, decl: decl, given: config.Get(key), fallbackNode: expressions[decl.Name]}
			c.owner = p.declare(configKind, shortName(decl.Name), decl.Pos)
			c.owner.value = c
			if c.fallbackNode != nil {
				computed = append(computed, c)
			}
			if shortName(key) == key && c.given.IsNull() && (c.fallbackNode != nil || decl.DefaultNode != nil) {
				p.report(diag.Errorf(decl.Pos, "a default for %q would not reach its provider from here", key).
					WithHint("Put it under config in the project file."))
			}
		}
	}
	for _, decl := range p.project.Config {
		if name := shortName(decl.Name); p.config[name] == nil {
			v, set := config.Lookup(decl.FullKey(p.project.Name))
			if !set {
				v = decl.Default
			}
			p.declare(configKind, name, decl.Pos).value = &constant{term: term{Value: v}}
		}
	}
	for _, field := range config.Fields() {
		if name := shortName(field.Key); p.config[name] == nil {
			p.declare(configKind, name, diag.Pos{}).value = &constant{term: guessType(field.Value)}
		}
	}
	return computed
}

// withoutComputedDefaults takes the defaults that are expressions out of a config section.
func (p *parser) withoutComputedDefaults(section *yamldoc.Node) (*yamldoc.Node, map[string]*yamldoc.Node) {
	if section == nil {
		return nil, nil
	}
	plain, expressions := *section, map[string]*yamldoc.Node{}
	plain.Fields = slices.Clone(section.Fields)
	for i, field := range plain.Fields {
		rest := *field.Value
		if rest.Kind != yamldoc.Map && p.isComputed(field.Value) {
			expressions[field.Key], rest = field.Value, yamldoc.Node{Kind: yamldoc.Map, Pos: rest.Pos}
		}
		rest.Fields = slices.DeleteFunc(slices.Clone(rest.Fields), func(attribute yamldoc.Field) bool {
			taken := (attribute.Key == "default" || attribute.Key == "value") && p.isComputed(attribute.Value)
			if taken {
				expressions[field.Key] = attribute.Value
			}
			return taken
		})
		plain.Fields[i].Value = &rest
	}
	return &plain, expressions
}

// isComputed also holds for a secret that a compiler printed, which only an expression can mark.
func (p *parser) isComputed(node *yamldoc.Node) bool {
	return strings.Contains(node.Text, "${") || strings.Contains(node.Text, "$$") || slices.ContainsFunc(node.Items, p.isComputed) ||
		p.holdsSecret(node.Text) ||
		slices.ContainsFunc(node.Fields, func(f yamldoc.Field) bool { return strings.HasPrefix(f.Key, functionPrefix) || p.isComputed(f.Value) })
}

// guessType reads undeclared config as Pulumi YAML does, but never loses its text: a number
// must print back the same, and JSON is still that text wherever a string is wanted.
func guessType(v value.Value) term {
	text := v.Text()
	if v.Kind() != value.KindString || v.IsSecret() {
		return term{Value: v}
	}
	if text == "true" || text == "false" {
		return term{Value: value.Bool(text == "true")}
	}
	if number, err := value.ParseNumber(text); err == nil && number.Text() == text {
		return term{Value: number}
	}
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		if parsed, err := value.ParseJSON([]byte(text)); err == nil && new(budget).admits(parsed, 0) {
			return term{parsed, &shape{written: text}}
		}
	}
	return term{Value: v}
}
