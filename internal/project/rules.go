package project

import (
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Rule is one guard rail, as it is written.
type Rule struct {
	Name string
	Pos  diag.Pos
	// Types are patterns; with none, the rule is for every type.
	Types []Text
	// Condition is CEL. If Required, it must hold; otherwise it must not.
	Condition Text
	Required  bool
	Message   string
	Warns     bool
}

// Text is a string and its place.
type Text struct {
	Text string
	Pos  diag.Pos
}

// rules reads the entries of `rules`, and those of the files that they name.
func (l *loader) rules(node *yamldoc.Node, shared bool) (rules []Rule) {
	if !l.Is(node, yamldoc.Map, "rules") {
		return nil
	}
	for _, field := range node.Fields {
		switch file := field.Value.Get("file"); {
		case file == nil:
			if rule, ok := l.rule(field); ok {
				rules = append(rules, rule)
			}
		case shared:
			l.Report(diag.Errorf(file.Pos, "a rules file cannot name another").WithHint("Name both in the project file."))
		case l.IsMapOf(field.Value, "an entry that names a rules file", "file"):
			for _, rule := range l.sharedRules(file) {
				rule.Name = field.Key + "/" + rule.Name
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

func (l *loader) sharedRules(file *yamldoc.Node) []Rule {
	if !file.IsScalar() || file.Text == "" {
		l.Report(diag.Errorf(file.Pos, "file must be the path of a rules file"))
		return nil
	}
	document, problems := yamldoc.Read(l.resolve(file.Text), filepath.ToSlash(file.Text))
	for _, problem := range problems {
		if problem.Pos.Line == 0 {
			problem.Pos, problem.Message = file.Pos, file.Text+": "+problem.Message
		}
		l.Report(problem)
	}
	if problems.Err() != nil {
		return nil
	}
	if document.Get("rules").IsNull() {
		l.Report(diag.Errorf(file.Pos, "%s has no rules", file.Text).WithHint("Put them under the key `rules`, as in a project file."))
		return nil
	}
	for _, field := range document.Fields {
		if field.Key != "rules" && !strings.HasPrefix(field.Key, "x-") {
			l.Report(diag.Errorf(field.KeyPos, "unknown key %q in a rules file", field.Key).WithHint("Check its indentation. A key of your own can start with x-."))
		}
	}
	return l.rules(document.Get("rules"), true)
}

func (r *reader) rule(field yamldoc.Field) (rule Rule, ok bool) {
	before, node := len(r.Found), field.Value
	r.IsMapOf(node, "a rule", "type", "forbid", "require", "message", "level")
	rule = Rule{Name: field.Key, Pos: field.KeyPos, Message: strings.TrimSpace(r.Text(node.Get("message"), "message"))}
	if filter := node.Get("type"); filter != nil {
		patterns := filter.Items
		if len(patterns) == 0 {
			patterns = []*yamldoc.Node{filter}
		}
		for _, pattern := range patterns {
			if !pattern.IsScalar() {
				r.Report(diag.Errorf(pattern.Pos, "type must be a type, or a list of types"))
			}
			rule.Types = append(rule.Types, Text{pattern.Text, pattern.Pos})
		}
	}
	switch level := node.Get("level"); r.Text(level, "level") {
	case "", "refuse":
	case "warn":
		rule.Warns = true
	default:
		r.Report(diag.Errorf(level.Pos, "level must be refuse or warn"))
	}
	condition, required := node.Get("forbid"), node.Get("require")
	if rule.Required = condition == nil; rule.Required {
		condition = required
	}
	switch {
	case len(r.Found) > before:
	case condition == nil || (!rule.Required && required != nil):
		r.Report(diag.Errorf(rule.Pos, "the rule %q needs either forbid or require", rule.Name))
	case !condition.IsScalar():
		r.Report(diag.Errorf(condition.Pos, "a condition is a CEL expression, written as one string").WithHint("Quote one that starts with [, { or !."))
	case rule.Message == "":
		r.Report(diag.Errorf(rule.Pos, "the rule %q needs a message", rule.Name).WithHint("Tell whoever breaks it what to do."))
	default:
		rule.Condition = Text{condition.Text, condition.Pos}
		return rule, true
	}
	return rule, false
}
