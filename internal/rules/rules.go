// Package rules holds a run's steps against the project's guard rails, which are conditions in
// CEL. docs/rules.md describes them.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"

	"github.com/corbel-iac/corbel/internal/celvalue"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
)

// Set is a project's compiled rules. Runs share it.
type Set struct{ rules []*rule }

type rule struct {
	project.Rule
	filters []filter
	program cel.Program
	uses
}

// Compile returns the rules that are sound, and what is wrong with the others.
func Compile(written []project.Rule) (*Set, diag.List) {
	set := &Set{}
	if len(written) == 0 {
		return set, nil
	}
	env, err := celvalue.NewEnv(declarations()...)
	if err != nil {
		return set, diag.From(err)
	}
	var problems diag.List
	for _, source := range written {
		r := &rule{Rule: source}
		if found := r.compile(env); len(found) > 0 {
			problems = append(problems, found...)
		} else {
			set.rules = append(set.rules, r)
		}
	}
	return set, problems
}

// ReadsConfig reports whether a rule may read the config value NAMESPACE:KEY.
func (s *Set) ReadsConfig(projectName, key string) bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool {
		return r.reads("run", "config", key) || r.reads("run", "config", strings.TrimPrefix(key, projectName+":"))
	})
}

func (r *rule) compile(env *cel.Env) (problems diag.List) {
	for _, pattern := range r.Types {
		f, err := newFilter(pattern)
		r.filters, problems = append(r.filters, f), append(problems, r.problems(pattern.Pos, err)...)
	}
	program, result, err := celvalue.Compile(env, r.Condition.Text, func(tree *ast.AST) { r.uses = rewrite(tree) })
	r.program = program
	switch {
	case err != nil && strings.Contains(r.Condition.Text, "${"):
		err = diag.Diagnostic{Message: err.Error(), Hint: "Write a name with no ${ } around it."}
	case err != nil && strings.HasPrefix(err.Error(), "undeclared reference"):
		err = diag.Diagnostic{Message: err.Error(), Hint: "A condition reads resource, step and run, as in resource.inputs.name."}
	case err != nil:
	case !result.IsAssignableType(cel.BoolType):
		err = fmt.Errorf("the condition must be true or false, not a %s", result)
	default:
		err = r.check()
	}
	return append(problems, r.problems(r.Condition.Pos, err)...)
}

// problems places what is wrong with the rule itself.
func (r *rule) problems(pos diag.Pos, err error) diag.List {
	problems := diag.From(err)
	for i := range problems {
		problems[i].Pos, problems[i].Message = pos, fmt.Sprintf("the rule %q: %s", r.Name, problems[i].Message)
	}
	return problems
}
